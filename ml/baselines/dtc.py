"""DTC: Han, Vedaldi and Zisserman, "Learning to discover novel visual categories via deep transfer clustering" (2019).

The pile passes a bottleneck that starts as its PCA, and K-means there gives the centres. Training then sharpens the
soft assignments. This is the variant DTC-Π, which also keeps two views consistent.
"""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import Generator, Tensor, nn
from torch.nn import functional as F

from novum.ml.baselines.baseline import Baseline
from novum.ml.baselines.kmeans import k_means
from novum.ml.baselines.learner import Learner
from novum.ml.baselines.losses import consistency, ramp_up

# The first three are shares of the training: of the paper's 110 epochs, 10, 5 and 5.
WARM_UP, RAMP, TARGET_LASTS = 10 / 110, 5 / 110, 5 / 110
CONSISTENCY = 10.0


def student_logits(z: Tensor, centres: Tensor) -> Tensor:
    """p(k|i) ∝ (1 + |z_i - μ_k|²)⁻¹, Student's t with α = 1. Return its log, before normalising."""
    return -(z.square().sum(dim=-1, keepdim=True) - 2 * z @ centres.T + centres.square().sum(dim=1)).relu().log1p()


def sharpened(p: Tensor) -> Tensor:
    """The target q(k|i) ∝ p(k|i)² / Σ_i p(k|i), for the whole pile's (n, K) assignments."""
    return F.normalize(p.square() / p.sum(dim=0), p=1)


def dtc_loss(logits: Tensor, q: Tensor, weight: float) -> Tensor:
    """KL(q ‖ p) + ω mean (p - p')², for (2, b, K) logits. As in the authors' code, both are means over i and k."""
    return F.kl_div(logits[0].log_softmax(dim=1), q, reduction="none").mean() + weight * consistency(logits)


class DTC(Learner):
    PUBLISHED: ClassVar[dict[str, Any]] = {
        "epochs": 110,
        "step_epochs": 110,
        "batch_size": 128,
        "backbone_rate": 0.05,
        "head_rate": 0.05,
    }
    targets: Tensor

    @torch.no_grad()
    def start(self, count: int) -> None:
        self.count, z = count, self.form.represent(self.network, self.pile)
        self.origin = z.mean(dim=0)
        axes = torch.linalg.eigh(z.T.cov()).eigenvectors.flip(1)[:, :count]
        self.bottleneck = nn.Parameter(axes.contiguous())
        self.centres = nn.Parameter(k_means((z - self.origin) @ axes, count, self.settings.seed)[1])
        self.register_buffer("targets", sharpened(self.logits(z).softmax(dim=1)))

    def logits(self, z: Tensor) -> Tensor:
        return student_logits((z - self.origin) @ self.bottleneck, self.centres)

    @torch.no_grad()
    def before_epoch(self, epoch: int) -> None:
        if self.done >= WARM_UP and epoch % max(round(TARGET_LASTS * self.settings.cluster.epochs), 1) == 0:
            self.targets = sharpened(self.logits(self.form.represent(self.network, self.pile)).softmax(dim=1))

    def loss(self, rows: np.ndarray, generator: Generator) -> Tensor:
        logits = self.logits(self.network(self.two_views(rows, generator))).unflatten(0, (2, -1))
        weight = CONSISTENCY * ramp_up((self.done - WARM_UP) / RAMP) * (self.done >= WARM_UP)
        return dtc_loss(logits, self.targets[self.in_pile(rows)], weight)

    def clusters(self, z: Tensor) -> Tensor:
        return self.logits(z).argmax(dim=1)


METHOD = Baseline(DTC)
