"""The options of a job. The API and the command line are both generated from these fields."""

from dataclasses import dataclass, field
from typing import Any, Literal

from novum.ml.methods import BASELINES, METHODS

DEFAULT_ENCODER = "timm/vit_small_patch14_dinov2.lvd142m"

HPDN = ("hpdn",)
FROZEN = ("noise-aware", *BASELINES)
END_TO_END = (*HPDN, *BASELINES)
TRAINED = tuple(name for name in BASELINES if name != "kmeans")
RANKING = ("autonovel", "dual-rs", "mm")


def option(default: Any, description: str, *, only: tuple[str, ...] | None = None, **bounds: int) -> Any:
    """Declare an option with its help and bounds, and the `only` methods that take it, unless all do."""
    if only:
        others = [name for name in METHODS if name not in only]
        description += f" Not for {', '.join(others)}." if len(others) < len(only) else f" Only for {', '.join(only)}."
    schema = {"x-methods": only and list(only)}
    return field(default=default, metadata={"description": description, "json_schema_extra": schema, **bounds})


def epochs(description: str, only: tuple[str, ...]) -> Any:
    return option(None, f"Epochs of {description}. Left out: chosen.", only=only, ge=0, le=10_000)


@dataclass(frozen=True, kw_only=True)
class Options:
    method: str = option("noise-aware", "The discovery method.")
    novel_classes: int | None = option(None, "How many novel classes there are. Left out: estimated.", ge=1, le=10_000)
    seed: int = option(0, "The same images, options and seed give the same result.", ge=0, le=2**32 - 1)
    image_size: int | None = option(None, "The side in pixels that the network sees. Left out: chosen.", ge=16, le=1024)

    cleaner: Literal["none", "co-teaching", "dividemix"] = option("none", "Corrects labels before the method runs.")
    estimator: Literal["auto", "overclustering", "accuracy", "probes"] = option(
        "auto", "Counts the novel classes before the method runs. `auto` leaves that to the method."
    )

    pile: str | None = option(None, "More folders or labels that are the pile, with commas between, or `none`.")
    image_column: str | None = option(None, "The table's column, or columns, of image names. Left out: found.")
    label_column: str | None = option(None, "The table's column of labels, or `none`. Left out: found.")
    site_column: str | None = option(None, "The table's column of sites, or `none`. Left out: found, or from EXIF.")
    event_column: str | None = option(None, "The table's column of events, or `none`. Left out: found, or from EXIF.")
    boxes: Literal["auto", "all", "none"] = option("auto", "Which boxes are cropped. `auto` ignores placeholders.")

    encoder: str = option(
        DEFAULT_ENCODER, "The frozen encoder: a name on the Hugging Face hub, or a folder.", only=FROZEN
    )

    end_to_end: bool = option(False, "Train a ResNet, in place of the frozen encoder. For a GPU.", only=BASELINES)
    preset: Literal["default", "paper"] = option(
        "default", "`default` starts from ImageNet weights and fits the machine; `paper` from none.", only=END_TO_END
    )
    backbone: Literal["resnet18", "resnet50"] = option("resnet18", "The network that is trained.", only=END_TO_END)
    pretraining: Literal["simclr", "rotnet"] = option("simclr", "How it learns without labels.", only=END_TO_END)
    pretrain_epochs: int | None = epochs("pretraining", END_TO_END)
    fit_epochs: int | None = epochs("learning the given labels", (*HPDN, *TRAINED))
    cluster_epochs: int | None = epochs("discovery", TRAINED)
    top_k: int | None = option(None, "How many features are ranked. Left out: chosen.", only=RANKING, ge=1, le=512)

    block: int = option(4, "The ResNet block whose output is clustered.", only=HPDN, ge=1, le=4)
    loss: Literal["reweighted", "corrected"] = option(
        "reweighted", "The loss of the noisy fit: equation 1, or the corrected loss of appendix E.", only=HPDN
    )
    rho: float | None = option(
        None, "The error rate of the corrected loss. Left out: estimated.", only=HPDN, ge=0, le=1
    )
    tau: float | None = option(
        None, "The cross rate of the corrected loss. Left out: estimated.", only=HPDN, ge=0, le=1
    )
