"""CD-KNet-Exp: Wang et al., "Open-world class discovery with kernel networks" (2020).

The representation is tuned to depend on its own spectral embedding and on the given labels, and K-means clusters the
pile there. The network is then widened, and learns the known classes and these clusters together.
"""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import Generator, Tensor, nn
from torch.nn import functional as F

from novum.ml.baselines.baseline import Baseline
from novum.ml.baselines.kmeans import k_means
from novum.ml.baselines.learner import Learner
from novum.ml.baselines.part import Part

LABELS_WEIGHT = 10.0
WIDENING = 0.25


def centred_kernel(z: Tensor) -> Tensor:
    """H D^-½ K D^-½ H for the Gaussian kernel K of (b, d) rows, whose width σ is their median distance."""
    gram = z @ z.T
    squared = (gram.diagonal()[:, None] + gram.diagonal() - 2 * gram).relu()
    kernel = (-squared / (2 * squared.detach().median().clamp(min=1e-6))).exp()
    scale = kernel.sum(dim=1).rsqrt()
    kernel = scale[:, None] * kernel * scale
    return kernel - kernel.mean(dim=0) - kernel.mean(dim=1, keepdim=True) + kernel.mean()


def hsic(kernel: Tensor, q: Tensor) -> Tensor:
    """ℍ(Z, Q) = tr(K_Z H Q Qᵀ H), from the centred kernel. The constant 1 / (b - 1)² is left out."""
    return (kernel @ q * q).sum()


def knet_loss(z: Tensor, y: Tensor, known_classes: int, count: int) -> Tensor:
    """-[ℍ(f(X), U) + λ ℍ(f(X^l), Y^l)], as the survey gives it. The last rows of `z` are the ones that `y` labels."""
    kernel = centred_kernel(z)
    # For a fixed network the best U is the kernel's leading eigenvectors.
    u = torch.linalg.eigh(kernel.detach()).eigenvectors[:, -(known_classes + count) :]
    # With columns of unit length, as U has.
    labels = F.normalize(F.one_hot(y, known_classes).float(), dim=0)
    return -(hsic(kernel, u) + LABELS_WEIGHT * hsic(centred_kernel(z[-len(y) :]), labels))


class KernelNetwork(Learner):
    PUBLISHED: ClassVar[dict[str, Any]] = {"epochs": 40, "optimizer": "adamw", "backbone_rate": 1e-3, "head_rate": 1e-3}

    def discover(self, count: int) -> list[float]:
        self.count, self.expanded = count, False
        tuning = self.train_on_pile(self.loss, Part(self.task.monitor, "kernel", end=0.7), 0.5)
        self.pseudo_labels = self.clusters(self.form.represent(self.network, self.pile))
        added = int(WIDENING * self.width)
        self.added, self.head = nn.Linear(self.width, added), nn.Linear(self.width + added, self.known_classes + count)
        self.expanded = self.settings.cluster.epochs > 0
        return tuning + self.train_on_pile(self.expansion_loss, Part(self.task.monitor, "expansion", start=0.7), 0.5)

    def loss(self, rows: np.ndarray, generator: Generator) -> Tensor:
        both, y = self.with_known(rows, generator)
        return knet_loss(self.network(self.form.views(both, generator)), y, self.known_classes, self.count)

    def logits(self, z: Tensor) -> Tensor:
        return self.head(torch.cat([z, self.added(z).relu()], dim=1))

    def expansion_loss(self, rows: np.ndarray, generator: Generator) -> Tensor:
        both, y = self.with_known(rows, generator)
        targets = torch.cat([self.known_classes + self.pseudo_labels[self.in_pile(rows)], y])
        return F.cross_entropy(self.logits(self.network(self.form.views(both, generator))), targets)

    def clusters(self, z: Tensor) -> Tensor:
        if self.expanded:
            return self.logits(z)[:, self.known_classes :].argmax(dim=1)
        return k_means(z, self.count, self.settings.seed)[0]


METHOD = Baseline(KernelNetwork)
