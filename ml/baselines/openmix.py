"""OpenMix: Zhong et al., "OpenMix: reviving known knowledge for discovering novel visual categories in an open world"
(2021).

Pseudo-pairs and confident pseudo-labels cluster the pile. Its images are also mixed with known ones, and with
confident anchors from the pile, whose labels make the mixture's target more reliable than a pseudo-label alone.
"""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import Generator, Tensor
from torch.nn import functional as F

from novum.ml.baselines.baseline import Baseline
from novum.ml.baselines.learner import Learner
from novum.ml.baselines.losses import mix, mixing_shares, pairwise_bce
from novum.ml.batches import on_device

SIMILAR, CONFIDENT = 0.95, 0.9
PSEUDO_LABELS_WEIGHT, MIX_WEIGHT = 5.0, 1000.0
WARM_UP = 0.3  # The share of the training with pairs alone, since early pseudo-labels would set a poor start in stone.


def clustering_loss(logits: Tensor, s: Tensor) -> Tensor:
    """L_ppl + λ₁ L_pll: the pairs' cross-entropy, and that of each image whose likeliest cluster is above θ₂."""
    p = logits.softmax(dim=1)
    pseudo_labels = (p >= CONFIDENT).float()
    return pairwise_bce(p, p, s) + PSEUDO_LABELS_WEIGHT * F.cross_entropy(logits, pseudo_labels)


def mix_loss(logits: Tensor, reliable: Tensor, guessed: Tensor, shares: Tensor) -> Tensor:
    """L_opm = |softmax(z^m) - v|² / (L + K) for each of b mixtures, where v = η* reliable + (1 - η*) guessed."""
    return (logits.softmax(dim=1) - mix(reliable, guessed, shares)).square().mean(dim=1)


class OpenMix(Learner):
    PUBLISHED: ClassVar[dict[str, Any]] = {
        "epochs": 200,
        "step_epochs": 200,
        "batch_size": 64,
        "optimizer": "adamw",
        "backbone_rate": 1e-4,
        "head_rate": 1e-4,
    }

    def start(self, count: int) -> None:
        super().start(count)
        self.network.freeze_early_blocks()

    def loss(self, rows: np.ndarray, generator: Generator) -> Tensor:
        both, y = self.with_known(rows, generator)
        pile, known = self.form.views(both, generator).chunk(2)
        z = self.network(pile)
        logits = self.novel_head(z)
        s = self.pairs_by_cosine(z, SIMILAR)
        if self.done < WARM_UP:
            return pairwise_bce(logits.softmax(dim=1), logits.softmax(dim=1), s)

        guessed = F.pad(logits.detach().softmax(dim=1), (self.known_classes, 0))
        confident = guessed.amax(dim=1) >= CONFIDENT
        anchors = (on_device(torch.rand(len(y), len(y), generator=generator)) + confident).argmax(dim=1)
        reliable = F.one_hot(torch.cat([y, guessed[anchors].argmax(dim=1)]), guessed.shape[1]).float()
        shares = on_device(mixing_shares(len(reliable), 1, generator))
        z = self.network(mix(torch.cat([known, pile[anchors]]), torch.cat([pile, pile]), shares))
        joint = torch.cat([self.known_head(z), self.novel_head(z)], dim=1)
        with_known, with_anchors = mix_loss(joint, reliable, guessed.repeat(2, 1), shares).view(2, -1).mean(dim=1)
        return clustering_loss(logits, s) + MIX_WEIGHT * (with_known + confident.any() * with_anchors)


METHOD = Baseline(OpenMix)
