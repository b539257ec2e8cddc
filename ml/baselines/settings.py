"""Every setting of a baseline, a cleaner or an estimator, on frozen features or end to end."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from novum.ml.encoders import choice
from novum.ml.hpdn import settings as hpdn
from novum.ml.methods import Plan
from novum.ml.options import Options
from novum.ml.training import Recipe

# On frozen features an epoch is a fixed number of steps, so a run takes as long on a million rows as on fifty.
STEPS_AN_EPOCH = 20
ON_FEATURES = Recipe(
    epochs=15,
    batch_size=128,
    optimizer="adamw",
    backbone_rate=5e-4,
    head_rate=2e-2,
    weight_decay=1e-2,
    schedule="cosine",
    min_area=1,
)
FIT_EPOCHS = 5


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A plan with types. It has a frozen `encoder`, or else a `resnet` that is set up and pretrained like HPDN's."""

    seed: int
    novel_classes: int | None
    top_k: int | None
    encoder: choice.EncoderChoice | None
    resnet: hpdn.Settings | None
    fit: Recipe
    cluster: Recipe

    @property
    def published(self) -> bool:
        """Say whether the papers' own thresholds and weights apply, which suit only a network trained from nothing."""
        return self.resnet is not None and self.resnet.preset == "paper"

    def to_plan(self) -> Plan:
        return asdict(self)

    @classmethod
    def from_plan(cls, plan: Plan) -> Self:
        parts: Plan = {
            "encoder": plan["encoder"] and choice.EncoderChoice(**plan["encoder"]),
            "resnet": plan["resnet"] and hpdn.Settings.from_plan(plan["resnet"]),
            "fit": Recipe(**plan["fit"]),
            "cluster": Recipe(**plan["cluster"]),
        }
        return cls(**plan | parts)


def choose(options: Options, published: dict[str, Any], *, images: int, side: int) -> Settings:
    """`published` is how the paper's recipe for discovery differs from that of HPDN's noisy fit."""
    if options.end_to_end or options.method == "hpdn":
        encoder, resnet = None, hpdn.choose(options, images=images, side=side)
        adapting = {"epochs": ON_FEATURES.epochs, "batch_size": hpdn.BATCH_SIZES[1]}
        fit, cluster = resnet.fit, replace(resnet.fit, **published if options.preset == "paper" else adapting)
    else:
        encoder, resnet = choice.choose(options.encoder, options.image_size), None
        fit, cluster = replace(ON_FEATURES, epochs=FIT_EPOCHS), ON_FEATURES
    return Settings(
        seed=options.seed,
        novel_classes=options.novel_classes,
        top_k=options.top_k,
        encoder=encoder,
        resnet=resnet,
        fit=_lasting(fit, options.fit_epochs),
        cluster=_lasting(cluster, options.cluster_epochs),
    )


def for_cleaner(options: Options, published: dict[str, Any], *, images: int, side: int) -> Settings:
    """A cleaner trains by `fit`: on frozen features for as long as discovery does, and on a ResNet for `fit_epochs`."""
    chosen = choose(options, {}, images=images, side=side)
    if not chosen.resnet:
        return replace(chosen, fit=ON_FEATURES)
    fit = _lasting(replace(chosen.fit, **published), options.fit_epochs) if chosen.published else chosen.fit
    # The first epoch only warms up.
    return replace(chosen, fit=_lasting(fit, max(fit.epochs, 2)))


def _lasting(recipe: Recipe, epochs: int | None) -> Recipe:
    return recipe if epochs is None else replace(recipe, epochs=epochs)
