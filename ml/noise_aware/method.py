"""Noise-aware discovery as a `Method`. Its pretraining is a frozen encoder's, done by that encoder's makers."""

from collections.abc import Callable
from dataclasses import asdict

import numpy as np
from scipy.sparse import csr_array

from novum.ml.encoders.choice import EncoderChoice, choose, load
from novum.ml.methods import Encoder, Plan, UnsuitableCollection
from novum.ml.monitor import Monitor, Stage
from novum.ml.noise_aware import discovery
from novum.ml.noise_aware.blanks import MarksBlanks, junk
from novum.ml.noise_aware.predictor import Predictor
from novum.ml.options import Options
from novum.ml.result import Discovery


def check(given: csr_array, options: Options) -> None:
    if options.novel_classes and options.novel_classes > given.shape[0]:
        raise UnsuitableCollection(
            f"novel_classes is {options.novel_classes}, more than the number of readable images ({given.shape[0]}). "
            "Lower novel_classes, or leave it out to have it estimated."
        )


def plan(options: Options, *, images: int, side: int) -> Plan:
    choice = choose(options.encoder, options.image_size)
    return {"encoder": asdict(choice), "novel_classes": options.novel_classes, "seed": options.seed}


def effort(plan: Plan) -> dict[Stage, float]:
    return {"read": 90, "fit": 2, "extract": 2, "cluster": 5, "report": 1}


def encoder(plan: Plan) -> Encoder:
    return MarksBlanks(load(EncoderChoice(**plan["encoder"])))


def discover(
    x: np.ndarray,
    given: csr_array,
    plan: Plan,
    monitor: Monitor,
    groups: np.ndarray | None = None,
    certain: np.ndarray | None = None,
) -> Discovery:
    return discovery.discover(
        x[:, :-1],
        given,
        novel_classes=plan["novel_classes"],
        seed=plan["seed"],
        groups=groups,
        junk=junk(x[:, -1] > 0, given),
        certain=certain,
        monitor=monitor,
    )


def embedder(predictor: dict[str, np.ndarray], plan: Plan) -> Callable[[np.ndarray], np.ndarray]:
    embed = Predictor.from_arrays(predictor).embed
    return lambda x: embed(x[:, :-1])
