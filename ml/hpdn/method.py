"""HPDN, the hidden-prototype-based discovery network: algorithm 1 of its paper, as a `Method`.

Equation 1 is in `noisy_fit.py`, and equations 2 and 3 are in `kmeans.py`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import nn

from novum.ml import machine, rotnet, simclr
from novum.ml.hpdn import verdicts
from novum.ml.hpdn.corrected import estimate_rates
from novum.ml.hpdn.count import silhouettes
from novum.ml.hpdn.extract import embed, extract
from novum.ml.hpdn.kmeans import prototypical_kmeans
from novum.ml.hpdn.noisy_fit import noisy_fit
from novum.ml.hpdn.settings import Settings, choose, seconds
from novum.ml.labels import in_pile, unlabelled
from novum.ml.methods import Plan, UnsuitableCollection
from novum.ml.monitor import Monitor, Stage
from novum.ml.options import Options
from novum.ml.resnet import ResNet
from novum.ml.result import Discovery
from novum.ml.training import seeded

PREDICTOR_VERSION = 1
PRETRAINING = {"simclr": simclr.pretrain, "rotnet": rotnet.pretrain}
SLOW_HOURS = 1
# The stages that do not use the network, in passes of an image through it.
OTHER_EFFORT = 0.3


@dataclass(frozen=True)
class Pixels:
    """HPDN trains its own network, so its encoder leaves the pixels as they are."""

    size: int

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        return pixels


def check(given: csr_array, options: Options) -> None:
    if options.loss != "corrected" and (options.rho, options.tau) != (None, None):
        raise UnsuitableCollection("rho and tau serve the corrected loss. Set loss to corrected, or leave them out.")
    pile = int(in_pile(given).sum())
    if not given[:, :-1].count_nonzero():
        raise UnsuitableCollection(
            "HPDN learns from known classes, and no readable image is filed under one. "
            "Put the images that you can name in known/<class>/, one folder for each class."
        )
    if not pile:
        raise UnsuitableCollection(
            "HPDN looks for new classes in the pile, and the pile has no readable image. "
            "Put the images that you could not name in novel/."
        )
    if options.novel_classes is not None and pile < options.novel_classes:
        raise UnsuitableCollection(
            f"novel_classes is {options.novel_classes}, more than the number of readable images in novel/ ({pile}). "
            "Lower novel_classes, leave it out to have it estimated, or add images to novel/."
        )


def plan(options: Options, *, images: int, side: int) -> Plan:
    return choose(options, images=images, side=side).to_plan()


def effort(plan: Plan) -> dict[Stage, float]:
    return {"read": OTHER_EFFORT, **Settings.from_plan(plan).passes(), "cluster": OTHER_EFFORT, "report": OTHER_EFFORT}


def encoder(plan: Plan) -> Pixels:
    return Pixels(Settings.from_plan(plan).stored_size)


def discover(
    x: np.ndarray,
    given: csr_array,
    plan: Plan,
    monitor: Monitor,
    groups: np.ndarray | None = None,
    certain: np.ndarray | None = None,
) -> Discovery:
    """As in the paper, every image counts, whatever its event in `groups`."""
    settings = Settings.from_plan(plan)
    known_classes, pile = given.shape[1] - 1, in_pile(given)
    _warn_of_poor_settings(settings, given, monitor)
    machine.limit_threads()

    monitor.progress("pretrain", 0)
    backbone = new_backbone(settings)
    with torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True):
        pretrain_loss = pretrain(backbone, x, settings, monitor)
        settings = _with_rates(settings, backbone, x, given)
        head, fit_loss = noisy_fit(backbone, x, given, settings, monitor)
        features, logits = extract(backbone, head, x, settings, monitor)
    origin = features[pile].mean(axis=0)
    embedding = embed(features, origin, settings)

    def watch(prototypes: np.ndarray) -> None:
        monitor.epoch(lambda: verdicts.assign(embedding, logits, given, prototypes))

    found, metrics = cluster(embedding[pile], settings, monitor, watch)
    if settings.loss == "corrected":
        metrics |= {"rho": settings.rho, "tau": settings.tau}

    labels = verdicts.assign(embedding, logits, given, found)
    labels, prototypes = verdicts.largest_first(labels, known_classes, found)
    if len(prototypes) < len(found):
        monitor.warn(
            f"Only {len(prototypes)} of {len(found)} clusters got any image, and the rest were dropped. "
            "The pile may hold fewer classes than that, or many copies of the same images."
        )
    variance = verdicts.cluster_variance(embedding[pile], prototypes)
    confidence, runner_up, runner_up_confidence = verdicts.weigh(labels, embedding, logits, prototypes, variance)
    monitor.progress("cluster", 1)

    return Discovery(
        known_classes=known_classes,
        labels=labels,
        confidence=confidence,
        runner_up=runner_up,
        runner_up_confidence=runner_up_confidence,
        embedding=embedding,
        prototypes=np.vstack([verdicts.class_means(embedding, given), prototypes]),
        predictor={
            "version": np.array(PREDICTOR_VERSION),
            "origin": origin,
            "prototypes": prototypes,
            "variance": np.array(variance),
            **_weights(nn.ModuleDict({"backbone": backbone, "head": head})),
        },
        metrics=metrics | {"pretrain_loss": pretrain_loss, "fit_loss": fit_loss},
    )


def embedder(predictor: dict[str, np.ndarray], plan: Plan) -> Callable[[np.ndarray], np.ndarray]:
    settings = Settings.from_plan(plan)
    backbone = new_backbone(replace(settings, imagenet=False))
    head = nn.Linear(*reversed(predictor["head.weight"].shape)).to(machine.device())
    network = nn.ModuleDict({"backbone": backbone, "head": head})
    network.load_state_dict({name: torch.tensor(predictor[name]) for name in network.state_dict()})
    return lambda x: embed(extract(backbone, head, x, settings, Monitor())[0], predictor["origin"], settings)


def new_backbone(settings: Settings) -> ResNet:
    with seeded(settings.seed):
        backbone = ResNet(
            settings.backbone,
            imagenet=settings.imagenet,
            small_stem=settings.small_stem,
            frozen_blocks=settings.frozen_blocks,
        )
    return backbone.to(machine.device(), memory_format=torch.channels_last)  # type: ignore[call-overload]


def pretrain(backbone: ResNet, pixels: np.ndarray, settings: Settings, monitor: Monitor) -> list[float]:
    return PRETRAINING[settings.pretraining](
        backbone,
        pixels,
        settings.pretrain,
        size=settings.image_size,
        precision=settings.precision,
        seed=settings.seed,
        monitor=monitor,
    )


def cluster(
    pile: np.ndarray, settings: Settings, monitor: Monitor, watch: Callable[[np.ndarray], None] = lambda _: None
) -> tuple[np.ndarray, dict[str, Any]]:
    """Return (K, d) prototypes for the pile's (n, d) embedding, and figures on how they were found."""
    count = settings.novel_classes
    metrics: dict[str, Any] = {"count_method": "given"}
    if count is None:
        scores = silhouettes(pile, settings.seed, monitor)
        count = max(scores, key=scores.__getitem__, default=1)
        metrics = {"count_method": "silhouette", "silhouette_by_count": {str(k): score for k, score in scores.items()}}
    prototypes, movement = prototypical_kmeans(
        pile,
        count,
        batch_size=settings.cluster_batch_size,
        epochs=settings.cluster_epochs,
        beta=settings.beta,
        beta_decays=settings.beta_decays,
        seed=settings.seed,
        monitor=monitor,
        watch=watch,
    )
    return prototypes, metrics | {"count": count, "prototype_movement": movement}


def _with_rates(settings: Settings, backbone: ResNet, pixels: np.ndarray, given: csr_array) -> Settings:
    """Fill in the rates that the corrected loss needs, and that the job left out."""
    if settings.loss != "corrected" or None not in (settings.rho, settings.tau):
        return settings
    features, _ = extract(backbone, nn.Identity(), pixels, replace(settings, block=4), Monitor())
    rho, tau = estimate_rates(features, given, settings.seed)
    return replace(
        settings, rho=rho if settings.rho is None else settings.rho, tau=tau if settings.tau is None else settings.tau
    )


def _warn_of_poor_settings(settings: Settings, given: csr_array, monitor: Monitor) -> None:
    hours = seconds(settings, given.shape[0]) / 3600
    if hours > SLOW_HOURS:
        monitor.warn(
            f"Training may take about {hours:.0f} h on this machine. "
            "A lower image_size, pretrain_epochs or fit_epochs would shorten it."
        )
    if not settings.fit.epochs:
        consequence = ", and unlabelled images all go to the commonest label" if unlabelled(given).any() else ""
        monitor.warn(f"With fit_epochs at 0 the network learns no class, so confidences mean little{consequence}.")


def _weights(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: weight.cpu().contiguous().numpy() for name, weight in network.state_dict().items()}
