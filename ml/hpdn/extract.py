"""The hidden representation ψ_z (section 4.1): the average-pooled output of one block."""

import numpy as np
import torch
from sklearn.preprocessing import normalize
from torch import Tensor

from novum.ml import checkpoint
from novum.ml.augment import as_images, resize
from novum.ml.hpdn.settings import Settings
from novum.ml.machine import device
from novum.ml.monitor import Monitor
from novum.ml.resnet import ResNet
from novum.ml.training import autocast

BATCH_SIZE = 32
IMAGES_A_CHECKPOINT = 64 * BATCH_SIZE


@torch.no_grad()
def extract(
    backbone: ResNet, head: torch.nn.Module, pixels: np.ndarray, settings: Settings, monitor: Monitor
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (n, d) hidden features of (n, side, side, 3) bytes, and the head's (n, C + 1) logits."""
    backbone.eval()
    parts = []
    for first in range(0, len(pixels), IMAGES_A_CHECKPOINT):
        name = f"extract-{first}"
        if not (part := checkpoint.load(monitor, name)):
            features, logits = [], []
            for start in range(first, min(first + IMAGES_A_CHECKPOINT, len(pixels)), BATCH_SIZE):
                monitor.progress("extract", start / len(pixels))
                hidden, last = _pooled(backbone, pixels[start : start + BATCH_SIZE], settings)
                features.append(hidden.cpu())
                logits.append(head(last).cpu())
            part = {"features": torch.cat(features), "logits": torch.cat(logits)}
            checkpoint.save(monitor, name, **part)
        parts.append(part)
    monitor.progress("extract", 1)
    return np.concatenate([part["features"] for part in parts]), np.concatenate([part["logits"] for part in parts])


def embed(features: np.ndarray, origin: np.ndarray, settings: Settings) -> np.ndarray:
    """Place (n, d) features in the space where they are clustered, around the (d,) `origin`."""
    return normalize(features - origin, copy=False) if settings.unit_length else features - origin


def _pooled(backbone: ResNet, pixels: np.ndarray, settings: Settings) -> list[Tensor]:
    """Return the outputs of the chosen block and of the last, each averaged over the views."""
    images = resize(as_images(pixels, device()), settings.image_size)
    views = [images, images.flip(3)] if settings.mirror else [images]
    with autocast(settings.precision):
        outputs = backbone.pooled(torch.cat(views), [settings.block, 4])
    return [output.unflatten(0, (len(views), -1)).mean(dim=0) for output in outputs]
