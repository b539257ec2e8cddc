"""NCL: Zhong et al., "Neighborhood contrastive learning for novel class discovery" (2021).

AutoNovel with pairs by cosine, and two contrastive terms over queues of recent images: for the known classes by their
labels, and for the pile by its nearest neighbours, against hard negatives that are mixed from the two queues.
"""

import numpy as np
import torch
from torch import Generator, Tensor
from torch.nn import functional as F

from novum.ml.baselines.autonovel import AutoNovel, autonovel_loss
from novum.ml.baselines.baseline import Baseline
from novum.ml.baselines.memory import Queue
from novum.ml.batches import on_device

SIMILAR, TEMPERATURE = 0.95, 0.05
OWN_VIEW_WEIGHT, KNOWN_WEIGHT = 0.2, 0.1
MIXINGS, MIXING_SHARES = 5, (1 / 3, 2 / 3)
HARD_SHARE = 0.2  # Of the queue's length: 400 of 2,000.


def log_chances(z: Tensor, other_view: Tensor, to_others: Tensor) -> Tensor:
    """Return (b, 1 + m) log e^{δ/τ} / Σ e^{δ/τ}: first of each image's other view, and then of m others."""
    return (torch.cat([(z * other_view).sum(dim=1, keepdim=True), to_others], dim=1) / TEMPERATURE).log_softmax(dim=1)


def neighbourhood_loss(z: Tensor, other_view: Tensor, queue: Tensor, k: int, to_hard: Tensor) -> Tensor:
    """α l(z, ẑ) + (1 - α) l(z, ρ_k), where ρ_k are the k nearest in the queue. All rows are of unit length."""
    log_p = log_chances(z, other_view, torch.cat([z @ queue.T, to_hard], dim=1))
    neighbours = log_p[:, 1 : 1 + len(queue)].topk(k, sorted=False).values
    return -(OWN_VIEW_WEIGHT * log_p[:, 0].mean() + (1 - OWN_VIEW_WEIGHT) * neighbours.mean())


def supervised_loss(z: Tensor, other_view: Tensor, y: Tensor, queue: Tensor, queue_labels: Tensor) -> Tensor:
    """l_scl: the positives are the other view, and the queue's images of the same class."""
    positive = F.pad((y[:, None] == queue_labels).float(), (1, 0), value=1)
    return -(F.normalize(positive, p=1) * log_chances(z, other_view, z @ queue.T)).sum(dim=1).mean()


def hard_negatives(z: Tensor, queue: Tensor, known: Tensor, count: int) -> Tensor:
    """Return (b, count) cosines to the hardest mixtures of an image's `count` easiest negatives with known images.

    Slot m of the (m, d) queue is mixed with slot m of each of the (mixings, m, d) `known`. No mixture is ever formed.
    """
    to_easy, easy = (z @ queue.T).topk(count, largest=False, sorted=False)
    to_known = (z @ known.mT).gather(2, easy.expand(len(known), -1, -1))
    between = (queue * known).sum(dim=2)[:, easy]
    cosines = [
        (mu * to_easy + (1 - mu) * to_known) / (mu**2 + (1 - mu) ** 2 + 2 * mu * (1 - mu) * between).sqrt()
        for mu in MIXING_SHARES
    ]
    return torch.cat(cosines).transpose(0, 1).flatten(1).topk(count, sorted=False).values


class NCL(AutoNovel):
    def start(self, count: int) -> None:
        super().start(count)
        self.pile_queue, self.known_queue = Queue(self, self.pile), Queue(self, self.known)

    def loss(self, rows: np.ndarray, generator: Generator) -> Tensor:
        both, y = self.with_known(rows, generator)
        z = self.network(self.two_views(both, generator)).unflatten(0, (2, -1))
        s = self.pairs_by_cosine(z[0, : len(y)], SIMILAR)
        loss = autonovel_loss(self.known_head(z), self.novel_head(z), y, s, self.ramp())

        (pile, known), (other_pile, other_known) = (view.chunk(2) for view in F.normalize(z, dim=2))
        queue, known_queue = self.pile_queue.vectors, self.known_queue.vectors
        partners = on_device(torch.randint(len(known_queue), (MIXINGS, len(queue)), generator=generator))
        to_hard = hard_negatives(pile, queue, known_queue[partners], int(HARD_SHARE * len(queue)))
        k = max(len(queue) // self.count // 2, 1)
        loss += neighbourhood_loss(pile, other_pile.detach(), queue, k, to_hard)
        loss += KNOWN_WEIGHT * supervised_loss(known, other_known.detach(), y, known_queue, self.known_queue.labels)
        self.pile_queue.push(pile, self.labels_of(rows))
        self.known_queue.push(known, y)
        return loss


METHOD = Baseline(NCL)
