"""CCN with its loss KCL: Hsu, Lv and Kira, "Learning to cluster in order to transfer across domains and tasks" (2018).

A similarity network learns from the known classes whether two images are of one class. Its answers on the pile are
the constraints that a clustering network is trained to meet.
"""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import Generator, Tensor, nn
from torch.nn import functional as F

from novum.ml.baselines.baseline import Baseline
from novum.ml.baselines.learner import Learner, Task
from novum.ml.baselines.losses import cosines
from novum.ml.baselines.networks import Network

MARGIN = 2.0
COSINE_TO_LOGIT = 10.0


def kcl(logits: Tensor, s: Tensor) -> Tensor:
    """mean_ij [s_ij KL(P_i* ‖ P_j) + (1 - s_ij) max(0, σ - KL(P_i* ‖ P_j))], where P* is held constant."""
    log_p = logits.log_softmax(dim=1)
    fixed = log_p.detach()
    kl = (fixed.exp() * fixed).sum(dim=1, keepdim=True) - fixed.exp() @ log_p.T
    return (s * kl + (1 - s) * (MARGIN - kl).relu()).mean()


class CCN(Learner):
    PUBLISHED: ClassVar[dict[str, Any]] = {
        "epochs": 150,
        "step_epochs": 100,
        "batch_size": 100,
        "optimizer": "adamw",
        "backbone_rate": 1e-3,
        "head_rate": 1e-3,
    }

    def __init__(self, task: Task, network: Network) -> None:
        super().__init__(task, network)
        self.threshold = nn.Parameter(torch.tensor(0.2))

    def fit_loss(self, rows: np.ndarray, generator: Generator) -> Tensor:
        """Both kinds of pair weigh the same, or among many classes the answer would always be no."""
        y = self.labels_of(rows)
        same = (y[:, None] == y).float()
        log_odds = COSINE_TO_LOGIT * (cosines(self.network(self.form.views(rows, generator))) - self.threshold)
        errors = F.binary_cross_entropy_with_logits(log_odds, same, reduction="none")
        kinds = same * (1 - torch.eye(len(y), device=y.device)), 1 - same
        return torch.stack([(errors * kind).sum() / kind.sum().clamp(min=1) for kind in kinds]).mean()

    def constraints(self, rows: np.ndarray) -> Tensor:
        return self.pairs_by_cosine(self.compared[self.in_pile(rows)], self.threshold)

    def loss(self, rows: np.ndarray, generator: Generator) -> Tensor:
        return kcl(self.novel_head(self.network(self.form.views(rows, generator))), self.constraints(rows))


METHOD = Baseline(CCN)
