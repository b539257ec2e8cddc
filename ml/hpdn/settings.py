"""The two presets, and the cost model that fits the default one to a machine."""

import math
from dataclasses import asdict, dataclass, replace
from itertools import product
from typing import Self

import torch

from novum.ml import machine
from novum.ml.methods import Plan
from novum.ml.monitor import Stage
from novum.ml.options import Options
from novum.ml.training import Precision, Recipe

FULL_SIZE = 224
SMALL_STEM_UP_TO = 64
# These images reach the last block as one pixel, where torch 2.16's strided bfloat16 convolution on the CPU
# returns a wrong gradient that differs from run to run.
FLOAT32_UP_TO = 16

# The cost model counts passes: one image, forward, through the network.
GFLOP_AT_FULL_SIZE = {"resnet18": 3.6, "resnet50": 8.2}
CORE_GFLOPS = {"float32": 50, "bfloat16": 200}
CUDA_GFLOPS = 5000  # A guess at a modest card.
PASSES_TO_EXTRACT = 2  # The image and its mirror.
PASSES_TO_LEARN = {0: 3.0, 3: 1.7}  # By the number of frozen blocks.
VIEWS = {"simclr": 2, "rotnet": 4}
BUDGET_SECONDS = 300

# What the default preset may choose from, best first.
SIZES = (224, 192, 160, 128, 96, 64)
EPOCHS = ((1, 3), (1, 2))  # SimCLR, noisy fit.
FEWEST_EPOCHS = (1, 1)
MAX_ENLARGEMENT = 4  # 32 px images cluster no better at 160 px than at 128.

# The head starts from nothing, so a small collection gets smaller batches, and a tiny one more epochs too.
BATCH_SIZES = (8, 64)
STEPS_AN_EPOCH = 16
MAX_REPEATS = 4


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A plan with types. Images are kept at `stored_size`, and enlarged to `image_size` a batch at a time."""

    preset: str
    seed: int
    novel_classes: int | None
    backbone: str
    pretraining: str
    loss: str
    rho: float | None
    tau: float | None
    block: int
    precision: Precision
    imagenet: bool
    small_stem: bool
    frozen_blocks: int
    stored_size: int
    image_size: int
    pretrain: Recipe
    fit: Recipe
    mirror: bool
    unit_length: bool
    cluster_batch_size: int = 128
    cluster_epochs: int = 100
    beta: float = 0.05
    beta_decays: bool = True

    def to_plan(self) -> Plan:
        return asdict(self)

    @classmethod
    def from_plan(cls, plan: Plan) -> Self:
        recipes: Plan = {stage: Recipe(**plan[stage]) for stage in ("pretrain", "fit")}
        return cls(**plan | recipes)

    def passes(self) -> dict[Stage, float]:
        """Count the passes that each of the network's stages spends on an image."""
        learn = PASSES_TO_LEARN[self.frozen_blocks]
        return {
            "pretrain": VIEWS[self.pretraining] * learn * self.pretrain.epochs,
            "fit": learn * self.fit.epochs,
            "extract": PASSES_TO_EXTRACT if self.mirror else 1,
        }

    def gflop_an_image(self) -> float:
        # The usual stem shrinks each side by four before the first block, and the small one does not.
        side = self.image_size * (4 if self.small_stem else 1)
        return sum(self.passes().values()) * GFLOP_AT_FULL_SIZE[self.backbone] * (side / FULL_SIZE) ** 2


def choose(options: Options, *, images: int, side: int) -> Settings:
    """Return the preset's best settings that fit the budget on this machine, or failing that its cheapest."""
    if options.preset == "paper":
        return _with_options(_paper(options, side), options)
    sizes = [size for size in SIZES if size <= MAX_ENLARGEMENT * side] or [SIZES[-1]]
    candidates = [
        _with_options(_default(options, images, side, options.image_size or size, *epochs), options)
        for size, epochs in [*product(sizes, EPOCHS), (sizes[-1], FEWEST_EPOCHS)]
    ]
    return next((each for each in candidates if seconds(each, images) <= BUDGET_SECONDS), candidates[-1])


def seconds(settings: Settings, images: int) -> float:
    """Estimate the time that the network takes on this machine."""
    on_cuda = machine.device().type == "cuda"
    gflops = CUDA_GFLOPS if on_cuda else machine.cores() * CORE_GFLOPS[settings.precision]
    return images * settings.gflop_an_image() / gflops


def _paper(options: Options, side: int) -> Settings:
    """Appendix G."""
    size = options.image_size or min(side, FULL_SIZE)
    epochs, batch_size = {"resnet18": (100, 256), "resnet50": (150, 1024)}[options.backbone]
    fit = Recipe(
        epochs=epochs,
        batch_size=batch_size,
        optimizer="sgd",
        backbone_rate=0.1,
        head_rate=0.1,
        weight_decay=1e-4,
        schedule="step",
        min_area=0.6,
    )
    return Settings(
        preset="paper",
        seed=options.seed,
        novel_classes=options.novel_classes,
        backbone=options.backbone,
        pretraining=options.pretraining,
        loss=options.loss,
        rho=options.rho,
        tau=options.tau,
        block=options.block,
        precision=_precision(size),
        imagenet=False,
        small_stem=size <= SMALL_STEM_UP_TO,
        frozen_blocks=0,
        stored_size=min(side, size),
        image_size=size,
        pretrain=replace(fit, epochs=300, backbone_rate=0.3, head_rate=0.3, schedule="cosine", min_area=0.08),
        fit=fit,
        mirror=False,
        unit_length=False,
    )


def _default(options: Options, images: int, side: int, size: int, pretrain_epochs: int, fit_epochs: int) -> Settings:
    """The paper's stages, as a gentle adaptation of the last block of a network that ImageNet has trained."""
    batch_size = min(max(images // STEPS_AN_EPOCH, BATCH_SIZES[0]), BATCH_SIZES[1])
    repeats = min(math.ceil(STEPS_AN_EPOCH * batch_size / images), MAX_REPEATS)
    fit = Recipe(
        epochs=fit_epochs * repeats,
        batch_size=batch_size,
        optimizer="adamw",
        backbone_rate=2e-4,
        head_rate=1e-2,
        weight_decay=1e-4,
        schedule="cosine",
        min_area=0.6,
    )
    return replace(
        _paper(options, side),
        preset="default",
        precision=_precision(size),
        imagenet=True,
        small_stem=False,
        frozen_blocks=3,
        stored_size=min(side, size),
        image_size=size,
        pretrain=replace(fit, epochs=pretrain_epochs, backbone_rate=1e-4, head_rate=1e-3, min_area=0.3),
        fit=fit,
        mirror=True,
        unit_length=True,
    )


def _with_options(settings: Settings, options: Options) -> Settings:
    if options.pretrain_epochs is not None:
        settings = replace(settings, pretrain=replace(settings.pretrain, epochs=options.pretrain_epochs))
    if options.fit_epochs is not None:
        settings = replace(settings, fit=replace(settings.fit, epochs=options.fit_epochs))
    return settings


def _precision(size: int) -> Precision:
    return "bfloat16" if machine.fast_dtype() == torch.bfloat16 and size > FLOAT32_UP_TO else "float32"
