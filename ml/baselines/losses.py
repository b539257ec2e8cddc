"""The losses and pseudo-labels that several papers share."""

import math

import torch
from torch import Generator, Tensor
from torch.nn import functional as F

TINY = 1e-7


def pairwise_bce(p: Tensor, q: Tensor, s: Tensor) -> Tensor:
    """MCL's loss, as the survey gives it: -mean_ij [s_ij log(p_i · q_j) + (1 - s_ij) log(1 - p_i · q_j)].

    `p` and `q` are (b, K) probabilities, and the (b, b) `s` says from 0 to 1 which pairs are of one class.
    """
    together = (p @ q.T).clamp(TINY, 1 - TINY)
    return -(s * together.log() + (1 - s) * (1 - together).log()).mean()


def consistency(logits: Tensor) -> Tensor:
    """The mean squared difference between the probabilities of two views, from (2, b, classes) logits."""
    return F.mse_loss(*logits.softmax(dim=2))


def ramp_up(t: float) -> float:
    """Laine and Aila's exp(-5 (1 - t)²), which reaches 1 at t = 1 and stays there."""
    return math.exp(-5 * (1 - min(t, 1)) ** 2)


def shared_ranks(z: Tensor, k: int) -> Tensor:
    """Ranking statistics: (b, b) the share of their k largest coordinates that two (b, d) rows have in common."""
    k = min(k, z.shape[1])
    top = torch.zeros_like(z).scatter_(1, z.topk(k).indices, 1)
    return top @ top.T / k


def cosines(z: Tensor) -> Tensor:
    unit = F.normalize(z)
    return unit @ unit.T


def likeliest_pairs(likeness: Tensor, classes: int) -> Tensor:
    """Mark as many of the (b, b) pairs as that many classes of one size would hold, the most alike first."""
    each = max(len(likeness) // classes, 1)
    near = likeness >= likeness.topk(each).values[:, -1:]
    return (near.float() + near.T) / 2


def mixing_shares(count: int, alpha: int, generator: Generator) -> Tensor:
    """Draw max(λ, 1 - λ) for λ ~ Beta(α, α), which is how the median of 2α - 1 uniform draws is distributed."""
    share = torch.rand(count, 2 * alpha - 1, generator=generator).median(dim=1).values
    return torch.maximum(share, 1 - share)


def mix(a: Tensor, b: Tensor, shares: Tensor) -> Tensor:
    """MixUp: take the (b,) `shares` of each row of `a`, and the rest from `b`."""
    return torch.lerp(b, a, shares.view(-1, *[1] * (a.ndim - 1)))
