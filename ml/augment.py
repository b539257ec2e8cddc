"""Augmentation of whole batches, with a separate draw for each image.

Images are (b, 3, side, side) floats in [0, 1]. Draws come from a generator on the CPU, whatever the images' device.
"""

import math

import numpy as np
import torch
from torch import Generator, Tensor
from torch.nn import functional as F

ASPECT = 4 / 3
# SimCLR's colour distortion, at the half strength that it uses on CIFAR-10.
JITTER, HUE, JITTER_CHANCE, GREY_CHANCE = 0.4, 0.1, 0.8, 0.2
# Luma and two axes of chroma. Turning the chroma plane shifts the hue.
RGB_TO_YIQ = ((0.299, 0.587, 0.114), (0.596, -0.274, -0.322), (0.211, -0.523, 0.312))


def as_images(pixels: np.ndarray, device: torch.device) -> Tensor:
    """Turn (b, side, side, 3) bytes into images, channels last in memory."""
    return torch.tensor(pixels).to(device, non_blocking=True).permute(0, 3, 1, 2) / 255


def resize(images: Tensor, size: int) -> Tensor:
    """Enlarge to `size`. Small images cluster better after bicubic interpolation than after bilinear."""
    return images if images.shape[-1] == size else F.interpolate(images, (size, size), mode="bicubic")


def crop_and_flip(images: Tensor, size: int, min_area: float, generator: Generator) -> Tensor:
    """Cut out at least the share `min_area` of each image, mirror half of them, and resize to `size`."""
    count = len(images)
    area = _uniform(min_area, 1, count, generator)
    aspect = _uniform(-math.log(ASPECT), math.log(ASPECT), count, generator).exp()
    width, height = (area * aspect).sqrt().clamp(max=1), (area / aspect).sqrt().clamp(max=1)

    affine = torch.zeros(count, 2, 3)
    affine[:, 0, 0] = torch.where(_happens(0.5, count, generator), -width, width)
    affine[:, 1, 1] = height
    affine[:, 0, 2] = (1 - width) * _uniform(-1, 1, count, generator)
    affine[:, 1, 2] = (1 - height) * _uniform(-1, 1, count, generator)
    grid = F.affine_grid(affine.to(images.device, non_blocking=True), [count, 3, size, size], align_corners=False)
    return F.grid_sample(resize(images, size), grid, padding_mode="border", align_corners=False)


def distort_colours(images: Tensor, generator: Generator) -> Tensor:
    """Jitter brightness, contrast, saturation and hue, and turn some images grey, in one affine map of each pixel."""
    count = len(images)
    jittered = _happens(JITTER_CHANCE, count, generator)
    brightness, contrast, saturation = (1 + jittered * _uniform(-JITTER, JITTER, count, generator) for _ in range(3))
    hue = jittered * _uniform(-HUE, HUE, count, generator) * math.tau
    saturation = saturation * ~_happens(GREY_CHANCE, count, generator)

    in_yiq = torch.eye(3).repeat(count, 1, 1)
    in_yiq[:, 1, 1] = in_yiq[:, 2, 2] = saturation * hue.cos()
    in_yiq[:, 2, 1] = saturation * hue.sin()
    in_yiq[:, 1, 2] = -in_yiq[:, 2, 1]
    to_yiq = torch.tensor(RGB_TO_YIQ)
    mix = (brightness * contrast).view(-1, 1, 1) * (to_yiq.inverse() @ in_yiq @ to_yiq)

    mean_luma = images.mean(dim=(2, 3)) @ to_yiq[0].to(images.device, non_blocking=True)
    lift = (brightness * (1 - contrast)).to(images.device, non_blocking=True) * mean_luma
    mixed = torch.einsum("boi,bihw->bohw", mix.to(images.device, non_blocking=True), images)
    return (mixed + lift.view(-1, 1, 1, 1)).clamp(0, 1)


def _uniform(low: float, high: float, count: int, generator: Generator) -> Tensor:
    return torch.empty(count).uniform_(low, high, generator=generator)


def _happens(chance: float, count: int, generator: Generator) -> Tensor:
    return torch.rand(count, generator=generator) < chance
