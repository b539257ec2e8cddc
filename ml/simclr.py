"""SimCLR (Chen et al., 2020): two views of an image should lie closer than views of different images."""

import numpy as np
import torch
from torch import Generator, Tensor, nn
from torch.nn import functional as F

from novum.ml.augment import as_images, crop_and_flip, distort_colours
from novum.ml.machine import device
from novum.ml.monitor import Monitor
from novum.ml.resnet import ResNet
from novum.ml.training import Precision, Recipe, autocast, seeded, train

TEMPERATURE = 0.5
PROJECTION_WIDTH = 128


def nt_xent(projections: Tensor) -> Tensor:
    """Return SimCLR's loss for (2b, d) projections, where rows i and b + i are views of one image."""
    z = F.normalize(projections, dim=1)
    views = torch.arange(len(z), device=z.device)
    similarity = (z @ z.T / TEMPERATURE).masked_fill(views[:, None] == views, -torch.inf)
    return F.cross_entropy(similarity, views.roll(len(z) // 2))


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
    width = backbone.width
    with seeded(seed):
        head = nn.Sequential(
            nn.Linear(width, width, bias=False), nn.BatchNorm1d(width), nn.ReLU(), nn.Linear(width, PROJECTION_WIDTH)
        ).to(device())

    def batch_loss(batch: np.ndarray, generator: Generator) -> Tensor:
        twice = as_images(pixels[np.tile(batch, 2)], device())
        views = crop_and_flip(distort_colours(twice, generator), size, recipe.min_area, generator)
        with autocast(precision):
            features = backbone(views)
        return nt_xent(head(features))

    return train(
        backbone, head, batch_loss, rows=len(pixels), recipe=recipe, stage="pretrain", seed=seed, monitor=monitor
    )
