"""Li, Socher and Hoi, "DivideMix: learning with noisy labels as semi-supervised learning" (2020).

A mixture of two Gaussians on each network's losses says which labels the other network may trust. The other images
count as unlabelled, and MixMatch learns from both.
"""

import warnings
from itertools import product
from typing import Any, ClassVar

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from torch import Generator, Tensor
from torch.nn import functional as F

from novum.ml.baselines.cleaner import Cleaner, cross_entropies
from novum.ml.baselines.losses import mix, mixing_shares
from novum.ml.batches import on_device

WARM_UP, PUBLISHED_WARM_UP, RAMP = 0.25, 10 / 300, 16 / 300  # Shares of the training.
CLEAN, TEMPERATURE, ALPHA, UNLABELLED_WEIGHT = 0.5, 0.5, 4, 25.0


def chance_of_clean(losses: np.ndarray, seed: int) -> np.ndarray:
    """Return w, the posterior of the Gaussian with the smaller mean, for (n,) losses."""
    if len(np.unique(losses)) < 2:
        return np.ones_like(losses)
    scaled = (losses[:, None] - losses.min()) / np.ptp(losses)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mixture = GaussianMixture(2, max_iter=10, tol=1e-2, reg_covar=5e-4, random_state=seed).fit(scaled)
    return mixture.predict_proba(scaled)[:, mixture.means_.argmin()]


def targets(own: Tensor, other: Tensor, y: Tensor, w: Tensor) -> Tensor:
    """Co-refinement, w y + (1 - w) p, where w trusts the label; else co-guessing, the networks' mean. Then sharpen."""
    refined = mix(F.one_hot(y, own.shape[1]).float(), own, w)
    return F.normalize(torch.where(w[:, None] > CLEAN, refined, (own + other) / 2) ** (1 / TEMPERATURE), p=1)


def mixmatch_loss(logits: Tensor, mixed: Tensor, clean: Tensor, prior: Tensor, weight: float) -> Tensor:
    """L = L_X + λ_u L_U + L_reg: cross-entropy on the clean, squared error on the rest, and KL(π ‖ mean p)."""
    p = logits.softmax(dim=1)
    labelled = (F.cross_entropy(logits, mixed, reduction="none") * clean).sum() / clean.sum().clamp(min=1)
    unlabelled = ((p - mixed).square().mean(dim=1) * ~clean).sum() / (~clean).sum().clamp(min=1)
    return labelled + weight * unlabelled + F.kl_div(p.mean(dim=0).log(), prior, reduction="sum")


class DivideMix(Cleaner):
    PUBLISHED: ClassVar[dict[str, Any]] = {
        "epochs": 300,
        "step_epochs": 150,
        "batch_size": 128,
        "backbone_rate": 0.02,
        "head_rate": 0.02,
        "weight_decay": 5e-4,
    }

    def before_epoch(self, epoch: int) -> None:
        self.since_warm_up = self.done - (PUBLISHED_WARM_UP if self.settings.published else WARM_UP)
        if self.since_warm_up >= 0:
            y, (losses, _) = self.labels[self.rows], self.survey()
            w, pile = np.empty_like(losses), y == self.known_classes
            # Co-divide: each network goes by the other's losses. The pile is so large that all of its losses are
            # small, and in one mixture with the known classes its wrong labels would pass for right.
            for net, side in product((0, 1), (pile, ~pile)):
                w[net, side] = chance_of_clean(losses[1 - net, side], self.settings.seed)
            self.w = on_device(w)
            # The paper's prior is uniform, but the pile is many classes in one.
            self.prior = on_device(np.bincount(y, minlength=self.known_classes + 1) / len(y)).float()

    def loss(self, rows: np.ndarray, generator: Generator) -> Tensor:
        if self.since_warm_up < 0:
            views = self.form.views(rows, generator)
            return cross_entropies(self.logits(views, views), self.labels_of(rows)).mean(dim=1).sum()
        rows = np.tile(rows, 2)
        views, y = self.form.views(rows, generator), self.labels_of(rows)
        w = self.w[:, on_device(self.rows.searchsorted(rows))]
        with torch.no_grad():
            p = self.logits(views, views).softmax(dim=2).unflatten(1, (2, -1)).mean(dim=1).repeat(1, 2, 1)
        partners = on_device(torch.randperm(len(rows), generator=generator))
        shares = on_device(mixing_shares(len(rows), ALPHA, generator))
        mixed = mix(views, views[partners], shares)
        weight, total = UNLABELLED_WEIGHT * min(self.since_warm_up / RAMP, 1), []
        for net, logits in enumerate(self.logits(mixed, mixed)):
            q = targets(p[net], p[1 - net], y, w[net])
            total.append(mixmatch_loss(logits, mix(q, q[partners], shares), w[net] > CLEAN, self.prior, weight))
        return total[0] + total[1]
