"""Zhao and Han, "Novel visual category discovery with dual ranking statistics and mutual knowledge distillation"
(2021).

Two branches are trained like AutoNovel. The global one ranks an image's features, and the local one ranks the entries
of a dictionary of parts by how like the image's own parts they are. Each branch teaches the other its similarities.
"""

from copy import deepcopy

import numpy as np
import torch
from torch import Generator, Tensor
from torch.nn import functional as F

from novum.ml.baselines.autonovel import AutoNovel, autonovel_loss
from novum.ml.baselines.baseline import Baseline
from novum.ml.baselines.losses import likeliest_pairs, shared_ranks
from novum.ml.baselines.memory import Queue
from novum.ml.batches import on_device

TEMPERATURE = 0.07
LOCAL_TOP_K = 30


def part_likeness(parts: Tensor, dictionary: Tensor) -> Tensor:
    """Return (b, e) the mean cosine of each image's (b, places, d) parts with each of e unit entries."""
    return F.normalize(parts, dim=2).mean(dim=1) @ dictionary.T


def mutual_loss(to_global_bank: Tensor, to_local_bank: Tensor) -> Tensor:
    """L_sKLD = (KL(p^g ‖ p^p) + KL(p^p ‖ p^g)) / 2, for the softmaxes of each branch's (b, m) cosines to its bank."""
    log_g, log_p = ((cosines / TEMPERATURE).log_softmax(dim=1) for cosines in (to_global_bank, to_local_bank))
    return ((log_g.exp() - log_p.exp()) * (log_g - log_p)).sum(dim=1).mean() / 2


class DualRanking(AutoNovel):
    def start(self, count: int) -> None:
        super().start(count)
        self.local = deepcopy(self.network)
        self.local_known_head, self.local_novel_head = deepcopy(self.known_head), deepcopy(self.novel_head)
        self.networks.append(self.local)
        self.dictionary, self.global_bank = Queue(self, np.concatenate([self.pile, self.known])), Queue(self, self.pile)
        self.local_bank = deepcopy(self.global_bank)

    def loss(self, rows: np.ndarray, generator: Generator) -> Tensor:
        both, y = self.with_known(rows, generator)
        views, b = self.two_views(both, generator), len(y)
        z, parts = self.network(views).unflatten(0, (2, -1)), self.local.parts(views).unflatten(0, (2, -1))
        local = parts.mean(dim=2)

        local_pairs = shared_ranks(part_likeness(parts[0, :b].detach(), self.dictionary.vectors), LOCAL_TOP_K)
        if not self.settings.published:
            local_pairs = likeliest_pairs(local_pairs, self.count) * (local_pairs > 0)
        pairs = self.pairs_by_rank(z[0, :b], soft=True)
        loss = autonovel_loss(self.known_head(z), self.novel_head(z), y, pairs, self.ramp())
        loss += autonovel_loss(self.local_known_head(local), self.local_novel_head(local), y, local_pairs, self.ramp())

        z, local = F.normalize(z[:, :b], dim=2), F.normalize(local[:, :b], dim=2)
        loss += mutual_loss(z[0] @ self.global_bank.vectors.T, local[0] @ self.local_bank.vectors.T)
        self.global_bank.push(z[1], self.labels_of(rows))
        self.local_bank.push(local[1], self.labels_of(rows))
        places = on_device(torch.randint(parts.shape[2], (2 * b, 1, 1), generator=generator))
        self.dictionary.push(F.normalize(parts[1].take_along_dim(places, dim=1)[:, 0]), self.labels_of(both))
        return loss


METHOD = Baseline(DualRanking)
