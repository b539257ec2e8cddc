"""The ResNet that methods train end to end."""

from typing import Self

import timm
import torch
from safetensors.torch import load_file
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from novum.ml.encoders.weights import WEIGHTS, fetch

IMAGENET_WEIGHTS = {
    "resnet18": ("timm/resnet18.a1_in1k", "491b427b45c94c7fb0e78b5474cc919aff584bbf"),
    "resnet50": ("timm/resnet50.a1_in1k", "767268603ca0cb0bfe326fa87277f19c419566ef"),
}


class ResNet(nn.Module):
    """A stem and four blocks, with no head.

    Args:
        name: `resnet18` or `resnet50`.
        imagenet: Start from ImageNet's weights, and keep its BatchNorm statistics while training.
        small_stem: Use the CIFAR stem, one 3 x 3 convolution that keeps the resolution. It has no ImageNet weights.
        frozen_blocks: How many blocks, from the first, do not learn. The stem goes with the first.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, name: str, *, imagenet: bool = False, small_stem: bool = False, frozen_blocks: int = 0) -> None:
        super().__init__()
        net = timm.create_model(name)
        if imagenet:
            net.load_state_dict(load_file(fetch(*IMAGENET_WEIGHTS[name]) / WEIGHTS))
        if small_stem:
            net.conv1, net.maxpool = nn.Conv2d(3, 64, 3, padding=1, bias=False), nn.Identity()

        stem = [net.get_submodule(part) for part in ("conv1", "bn1", "act1", "maxpool")]
        first, *rest = (net.get_submodule(f"layer{block}") for block in (1, 2, 3, 4))
        self.blocks = nn.ModuleList([nn.Sequential(*stem, first), *rest])
        self.blocks[:frozen_blocks].requires_grad_(False)
        self.width = net.get_parameter("fc.weight").shape[1]
        self.keeps_statistics = imagenet
        self.register_buffer("mean", torch.tensor(IMAGENET_DEFAULT_MEAN).view(3, 1, 1))
        self.register_buffer("deviation", torch.tensor(IMAGENET_DEFAULT_STD).view(3, 1, 1))

    def train(self, mode: bool = True) -> Self:
        return super().train(mode and not self.keeps_statistics)

    def forward(self, images: Tensor) -> Tensor:
        """Map (b, 3, side, side) images in [0, 1] to the last block's (b, width) average."""
        return self.pooled(images, [4])[0]

    def pooled(self, images: Tensor, blocks: list[int]) -> list[Tensor]:
        """Return the average-pooled output of each of these blocks, which count from 1."""
        maps = self.maps(images)
        return [maps[block].float().mean(dim=(2, 3)) for block in blocks]

    def maps(self, images: Tensor) -> list[Tensor]:
        """Return the normalised images, and then each block's feature map."""
        maps = [((images - self.mean) / self.deviation).contiguous(memory_format=torch.channels_last)]
        for block in self.blocks:
            maps.append(block(maps[-1]))
        return maps
