"""RotNet (Gidaris et al., 2018): to tell how an image was turned, a network has to learn what it shows."""

import numpy as np
import torch
from torch import Generator, Tensor, nn
from torch.nn import functional as F

from novum.ml.augment import as_images, crop_and_flip
from novum.ml.machine import device
from novum.ml.monitor import Monitor
from novum.ml.resnet import ResNet
from novum.ml.training import Precision, Recipe, autocast, seeded, train

TURNS = 4
MIN_AREA = 0.6  # SimCLR's small crops would often show nothing that has an upright.


def turned(images: Tensor) -> tuple[Tensor, Tensor]:
    """Return all four quarter turns of (b, 3, side, side) images, and the (4b,) number of turns in each."""
    turns = torch.arange(TURNS, device=images.device).repeat_interleave(len(images))
    return torch.cat([images.rot90(turn, (2, 3)) for turn in range(TURNS)]), turns


def pretrain(
    backbone: ResNet,
    pixels: np.ndarray,
    recipe: Recipe,
    *,
    size: int,
    precision: Precision,
    seed: int,
    monitor: Monitor,
) -> list[float]:
    """Train the backbone in place on (n, side, side, 3) bytes, and return each epoch's loss."""
    with seeded(seed):
        head = nn.Linear(backbone.width, TURNS).to(device())

    def batch_loss(batch: np.ndarray, generator: Generator) -> Tensor:
        views, turns = turned(crop_and_flip(as_images(pixels[batch], device()), size, MIN_AREA, generator))
        with autocast(precision):
            features = backbone(views)
        return F.cross_entropy(head(features), turns)

    return train(
        backbone, head, batch_loss, rows=len(pixels), recipe=recipe, stage="pretrain", seed=seed, monitor=monitor
    )
