"""What an encoder computes: a global vector, and the middle of the picture as three depths of the network see it."""

import json
import math
from pathlib import Path
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from novum.ml.encoders.weights import CONFIG, PREPROCESSOR, is_timm

# Shallower layers keep the colour and texture that tell close species apart.
DEPTHS = (1.0, 0.75, 0.5)
PATCH_WEIGHT = 2.0  # Of each depth, beside the global vector's 1.
FOCUS = 0.45  # The deviation of the Gaussian over the patches, in half sides.


class Network(nn.Module):
    """Maps (b, size, size, 3) bytes to (b, d) features."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, folder: Path, size: int) -> None:
        super().__init__()
        self.backbone = TimmBackbone(folder, size) if is_timm(folder) else TransformersBackbone(folder)
        self.register_buffer("mean", 255 * torch.tensor(self.backbone.mean).view(3, 1, 1))
        self.register_buffer("deviation", 255 * torch.tensor(self.backbone.deviation).view(3, 1, 1))
        self.eval().requires_grad_(False)

    def forward(self, pixels: Tensor) -> Tensor:
        summary, layers = self.backbone((pixels.permute(0, 3, 1, 2).float() - self.mean) / self.deviation)
        middles = [(patches.float() * centre_weights(patches.shape[1], pixels.device)).sum(1) for patches in layers]
        return torch.cat([normalize(summary.float()), *(PATCH_WEIGHT * normalize(middle) for middle in middles)], 1)


def centre_weights(patches: int, device: torch.device) -> Tensor:
    """Return (patches, 1) weights for a square grid, which sum to 1."""
    along = torch.linspace(-1, 1, math.isqrt(patches), device=device).square().div(-2 * FOCUS**2).softmax(0)
    return (along[:, None] * along).view(-1, 1)


def at_depths(layers: list[Tensor]) -> list[Tensor]:
    return [layers[max(round(depth * len(layers)), 1) - 1] for depth in DEPTHS]


class TimmBackbone(nn.Module):
    """Returns the (b, d) global vector, and (b, patches, d) for each of `DEPTHS`."""

    def __init__(self, folder: Path, size: int) -> None:
        super().__init__()
        card = json.loads((folder / CONFIG).read_bytes())["pretrained_cfg"]
        shape: dict[str, Any] = {"img_size": size} if card.get("fixed_input_size") else {}
        self.model: Any = timm.create_model(f"local-dir:{folder}", pretrained=True, num_classes=0, **shape)
        self.mean, self.deviation = card["mean"], card["std"]

    def forward(self, images: Tensor) -> tuple[Tensor, list[Tensor]]:
        last, maps = self.model.forward_intermediates(images, norm=True)
        return self.model.forward_head(last, pre_logits=True), [
            grid.flatten(2).transpose(1, 2) for grid in at_depths(maps)
        ]


class TransformersBackbone(nn.Module):
    def __init__(self, folder: Path) -> None:
        from transformers import AutoModel

        super().__init__()
        self.model = AutoModel.from_pretrained(folder, use_safetensors=True, trust_remote_code=False)
        preprocessor = json.loads((folder / PREPROCESSOR).read_bytes())
        self.mean, self.deviation = preprocessor["image_mean"], preprocessor["image_std"]

    def forward(self, images: Tensor) -> tuple[Tensor, list[Tensor]]:
        patch = getattr(self.model.config, "patch_size", None)
        resized = {"interpolate_pos_encoding": True} if self.model.config.model_type == "vit" else {}
        layers = at_depths(list(self.model(images, output_hidden_states=True, **resized).hidden_states[1:]))
        if patch is None:
            return layers[0].mean((2, 3)), [grid.flatten(2).transpose(1, 2) for grid in layers]
        layers = [self.model.layernorm(tokens) for tokens in layers]
        return layers[0][:, 0], [tokens[:, -((images.shape[-1] // patch) ** 2) :] for tokens in layers]
