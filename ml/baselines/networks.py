"""The part of a baseline that learns a representation: an adapter on frozen features, or a ResNet."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from novum.ml.hpdn import settings as hpdn
from novum.ml.hpdn.method import new_backbone
from novum.ml.machine import device
from novum.ml.training import autocast

LENGTH = 4.0
"""Of a representation, unless it is as published. It is the same in both forms, so that one tuning serves both."""


class Adapter(nn.Module):
    """A linear map of (b, width) features, which starts as the identity."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.change = nn.Parameter(torch.zeros(width, width, device=device()))

    def forward(self, x: Tensor) -> Tensor:
        return LENGTH * F.normalize(torch.addmm(x, x, self.change))

    def parts(self, x: Tensor) -> Tensor:
        """Stored features have no map, so each image is one part: (b, 1, width)."""
        return self(x)[:, None]

    def freeze_early_blocks(self) -> None:
        """The encoder is frozen already."""


class Convolutional(nn.Module):
    """A ResNet's last block, for (b, 3, side, side) images."""

    centre: Tensor

    def __init__(self, settings: hpdn.Settings) -> None:
        super().__init__()
        self.settings, self.resnet = settings, new_backbone(settings)
        self.width = self.resnet.width
        self.register_buffer("centre", torch.zeros(self.width, device=device()))

    def forward(self, images: Tensor) -> Tensor:
        return self.parts(images).mean(dim=1)

    def parts(self, images: Tensor) -> Tensor:
        """Return (b, places, width) a vector for each place on the map, whose mean is the representation."""
        parts = self._map(images) - self.centre
        if self.settings.preset == "paper":
            return parts
        return LENGTH * parts / parts.mean(dim=1, keepdim=True).norm(dim=2, keepdim=True).clamp(min=1e-6)

    @torch.no_grad()
    def centre_on(self, images: Tensor) -> None:
        """ImageNet's features share a large mean, which would make any two images look alike."""
        if self.settings.preset != "paper":
            self.centre = self.eval()._map(images).mean(dim=(0, 1))

    def freeze_early_blocks(self) -> None:
        self.resnet.blocks[:3].requires_grad_(False)

    def _map(self, images: Tensor) -> Tensor:
        with autocast(self.settings.precision):
            return self.resnet.maps(images)[-1].float().flatten(2).mT


class ClusterHead(nn.Module):
    """A linear head around the mean of the pile's (n, width) representations.

    With the usual bias, the clusters that lead after a few steps take every image, and the rest never get one back.
    """

    def __init__(self, pile: Tensor, count: int) -> None:
        super().__init__()
        self.origin = pile.mean(dim=0)
        self.weight = nn.Parameter(torch.randn(count, pile.shape[1]).to(device()) / (2 * pile.shape[1] ** 0.5))

    def forward(self, z: Tensor) -> Tensor:
        return (z - self.origin) @ self.weight.T


type Network = Adapter | Convolutional
