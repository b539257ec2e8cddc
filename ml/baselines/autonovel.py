"""AutoNovel, or RS: Han et al., "Automatically discovering and learning new visual categories with ranking statistics"
(2020).

One head learns the known classes while another learns which images of the pile have the same largest features.
"""

from typing import Any, ClassVar

import numpy as np
from torch import Generator, Tensor
from torch.nn import functional as F

from novum.ml.baselines.baseline import Baseline
from novum.ml.baselines.learner import Learner
from novum.ml.baselines.losses import consistency, pairwise_bce, ramp_up

CONSISTENCY, RAMP = 50.0, 0.75


def autonovel_loss(known: Tensor, novel: Tensor, y: Tensor, s: Tensor, weight: float) -> Tensor:
    """L = L_CE + L_BCE + ω(t) L_MSE, from each head's (2, 2b, classes) logits: two views, the pile first."""
    b = len(y)
    p = novel[:, :b].softmax(dim=2)
    return (
        F.cross_entropy(known[0, b:], y)
        + pairwise_bce(p[0], p[1], s)
        + weight * (consistency(known) + consistency(novel))
    )


class AutoNovel(Learner):
    PUBLISHED: ClassVar[dict[str, Any]] = {"epochs": 200, "step_epochs": 170, "batch_size": 64}

    def start(self, count: int) -> None:
        super().start(count)
        self.network.freeze_early_blocks()

    def ramp(self) -> float:
        return CONSISTENCY * ramp_up(self.done / RAMP)

    def loss(self, rows: np.ndarray, generator: Generator) -> Tensor:
        both, y = self.with_known(rows, generator)
        z = self.network(self.two_views(both, generator)).unflatten(0, (2, -1))
        s = self.pairs_by_rank(z[0, : len(y)])
        return autonovel_loss(self.known_head(z), self.novel_head(z), y, s, self.ramp())


METHOD = Baseline(AutoNovel)
