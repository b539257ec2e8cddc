"""The options of a job. The API and the command line are both generated from these fields."""

from dataclasses import dataclass, field
from typing import Any, Literal

DEFAULT_ENCODER = "timm/vit_small_patch14_dinov2.lvd142m"


def option(default: Any, description: str, *, only: str | None = None, **bounds: int) -> Any:
    """Declare an option with its help and bounds, and the `only` method that takes it if there is just one."""
    text = f"{only} only. {description}" if only else description
    return field(default=default, metadata={"description": text, "json_schema_extra": {"x-method": only}, **bounds})


@dataclass(frozen=True, kw_only=True)
class Options:
    method: str = option("noise-aware", "The discovery method.")
    novel_classes: int | None = option(None, "How many novel classes there are. Left out: estimated.", ge=1, le=10_000)
    seed: int = option(0, "The same images, options and seed give the same result.", ge=0, le=2**32 - 1)
    image_size: int | None = option(None, "The side in pixels that the network sees. Left out: chosen.", ge=16, le=1024)

    pile: str | None = option(None, "More folders or labels that are the pile, with commas between, or `none`.")
    image_column: str | None = option(None, "The table's column, or columns, of image names. Left out: found.")
    label_column: str | None = option(None, "The table's column of labels, or `none`. Left out: found.")
    site_column: str | None = option(None, "The table's column of sites, or `none`. Left out: found, or from EXIF.")
    event_column: str | None = option(None, "The table's column of events, or `none`. Left out: found, or from EXIF.")
    boxes: Literal["auto", "all", "none"] = option("auto", "Which boxes are cropped. `auto` ignores placeholders.")

    encoder: str = option(DEFAULT_ENCODER, "A model's name on the Hugging Face hub, or its folder.", only="noise-aware")

    preset: Literal["default", "paper"] = option(
        "default", "`default` starts from ImageNet weights and fits the machine; `paper` is appendix G.", only="hpdn"
    )
    backbone: Literal["resnet18", "resnet50"] = option("resnet18", "The network.", only="hpdn")
    block: int = option(4, "The ResNet block whose output is clustered.", only="hpdn", ge=1, le=4)
    pretrain_epochs: int | None = option(
        None, "Epochs of SimCLR. Left out: the preset's.", only="hpdn", ge=0, le=10_000
    )
    fit_epochs: int | None = option(
        None, "Epochs of the noisy fit. Left out: the preset's.", only="hpdn", ge=0, le=10_000
    )
