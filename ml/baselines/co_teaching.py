"""Han et al., "Co-teaching: robust training of deep neural networks with extremely noisy labels" (2018).

A network learns the right labels before the wrong ones. Each of two picks the images that it finds easiest in a batch,
and the other one learns from those.
"""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import Generator, Tensor

from novum.ml.baselines.cleaner import Cleaner, cross_entropies
from novum.ml.baselines.learner import Task

# Shares of the training: until the error rate τ is estimated, and from there until that share is dropped.
WARM_UP, RAMP = 0.25, 0.05
MOST_DROPPED = 0.8


def co_teaching_loss(logits: Tensor, y: Tensor, kept: int) -> Tensor:
    """ℓ(f, D_g) + ℓ(g, D_f), where D_f are the `kept` images of least loss under f. `logits` is (2, b, classes)."""
    losses = cross_entropies(logits, y)
    easiest = losses.topk(kept, largest=False, sorted=False).indices
    return losses.gather(1, easiest.flip(0)).mean(dim=1).sum()


class CoTeaching(Cleaner):
    PUBLISHED: ClassVar[dict[str, Any]] = {
        "epochs": 200,
        "batch_size": 128,
        "optimizer": "adamw",
        "backbone_rate": 1e-3,
        "head_rate": 1e-3,
        "schedule": "cosine",
    }
    error_rate: Tensor

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.register_buffer("error_rate", torch.tensor(-1.0))

    def before_epoch(self, epoch: int) -> None:
        """The paper is told the error rate. Here it is the share of labels that the warmed-up networks doubt."""
        warm_up = RAMP if self.settings.published else WARM_UP
        if self.done >= warm_up and self.error_rate < 0:
            self.error_rate.fill_(np.mean(self.survey()[1] != self.labels[self.rows]))
        # R(T) = 1 - τ min(T / T_k, 1)
        self.kept = 1 - np.clip(self.error_rate.item(), 0, MOST_DROPPED) * np.clip((self.done - warm_up) / RAMP, 0, 1)

    def loss(self, rows: np.ndarray, generator: Generator) -> Tensor:
        views = self.form.views(rows, generator)
        return co_teaching_loss(self.logits(views, views), self.labels_of(rows), max(round(self.kept * len(rows)), 1))
