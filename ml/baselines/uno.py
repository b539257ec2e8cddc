"""UNO: Fini et al., "A unified objective for novel class discovery" (2021).

One cross-entropy over the known and the novel classes together. Each view of a pile image is trained toward the other
view's pseudo-label, which Sinkhorn-Knopp spreads evenly over the clusters. Several heads try, and the best one counts.
"""

import math
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Generator, Tensor, nn
from torch.nn import functional as F

from novum.ml.baselines.baseline import Baseline
from novum.ml.baselines.learner import Learner, Task
from novum.ml.baselines.networks import Network

TEMPERATURE, EPSILON, SINKHORN_STEPS = 0.1, 0.05, 3
HEADS, OVERCLUSTERING = 5, 3
HIDDEN, PROJECTED = 2048, 256


@torch.no_grad()
def sinkhorn(cosines: Tensor) -> Tensor:
    """Approach argmax_Y tr(Yᵀ L) + ε H(Y), where all clusters get one share, for (..., b, K) cosines L."""
    y = (cosines / EPSILON).exp()
    for _ in range(SINKHORN_STEPS):
        y = y / y.sum(dim=-2, keepdim=True)
        y = y / y.sum(dim=-1, keepdim=True)
    return y


def swapped_loss(known: Tensor, novel: Tensor, y: Tensor) -> Tensor:
    """Return each head's mean of ℓ(v₁, ŷ₂) and ℓ(v₂, ŷ₁), where ℓ = -Σ_c y_c log softmax([l_h, l_g] / τ)_c.

    `known` holds (2, 2b, L) cosines and `novel` (heads, 2, 2b, K): two views, the pile first. A label is padded with
    zeros for the clusters, and a pseudo-label with zeros for the known classes.
    """
    b = len(y)
    normaliser = torch.logaddexp((known / TEMPERATURE).logsumexp(dim=-1), (novel / TEMPERATURE).logsumexp(dim=-1))
    of_pile = (sinkhorn(novel[:, :, :b]).flip(1) * novel[:, :, :b]).sum(dim=-1).mean(dim=(1, 2))
    of_known = known[:, b:].gather(2, y.expand(2, b)[..., None]).mean()
    return normaliser.mean(dim=(1, 2)) - (of_pile + of_known) / (2 * TEMPERATURE)


class Heads(nn.Module):
    """Maps (..., width) to (heads, ..., classes) cosines with prototypes, if `projected` behind an MLP each."""

    def __init__(self, heads: int, width: int, classes: int, *, projected: bool) -> None:
        super().__init__()
        self.projectors = nn.ModuleList(
            nn.Sequential(nn.Linear(width, HIDDEN), nn.BatchNorm1d(HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, PROJECTED))
            for _ in range(heads if projected else 0)
        )
        width = PROJECTED if projected else width
        self.prototypes = nn.Parameter(torch.randn(heads, classes, width) / math.sqrt(width))

    def forward(self, z: Tensor) -> Tensor:
        rows = z.flatten(0, -2)
        if self.projectors:
            rows = torch.stack([projector(rows) for projector in self.projectors])
        cosines = F.normalize(self.prototypes, dim=2) @ F.normalize(rows, dim=-1).mT
        return cosines.mT.unflatten(1, z.shape[:-1])


class UNO(Learner):
    PUBLISHED: ClassVar[dict[str, Any]] = {"epochs": 200, "schedule": "cosine", "batch_size": 128}
    head_losses: Tensor

    def __init__(self, task: Task, network: Network) -> None:
        super().__init__(task, network)
        self.known_head = Heads(1, self.width, self.known_classes, projected=False)

    def fit_loss(self, rows: np.ndarray, generator: Generator) -> Tensor:
        [cosines] = self.known_head(self.network(self.form.views(rows, generator)))
        return F.cross_entropy(cosines / TEMPERATURE, self.labels_of(rows))

    def start(self, count: int) -> None:
        self.count = count
        self.novel_head, self.finer_head = (
            Heads(HEADS, self.width, classes, projected=self.settings.published)
            for classes in (count, OVERCLUSTERING * count)
        )
        self.register_buffer("head_losses", torch.zeros(HEADS))

    def before_epoch(self, epoch: int) -> None:
        self.head_losses.zero_()

    def loss(self, rows: np.ndarray, generator: Generator) -> Tensor:
        both, y = self.with_known(rows, generator)
        z = self.network(self.two_views(both, generator)).unflatten(0, (2, -1))
        [known] = self.known_head(z)
        clustering, finer = (swapped_loss(known, head(z), y) for head in (self.novel_head, self.finer_head))
        self.head_losses += clustering.detach()
        return (clustering + finer).mean() / 2

    def clusters(self, z: Tensor) -> Tensor:
        training = self.novel_head.training
        best = self.head_losses.argmin()
        clusters = torch.cat([self.novel_head.eval()(block)[best].argmax(dim=1) for block in z.split(4096)])
        self.novel_head.train(training)
        return clusters


METHOD = Baseline(UNO)
