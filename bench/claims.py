"""The HPDN paper's table 1, its ablations and its sweeps. Needs only Python 3.12 and ml/'s libraries.

PYTHONPATH=.typing python -m bench.claims SOURCE --size cpu --out DIR [--known 5] [--minutes 9] [--workers 1]

SOURCE has a folder for each class, or CIFAR's sheets `train-<class>.jpg`. The first classes by name are the known ones.
"""

import argparse
import math
import time
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps
from scipy.sparse import csr_array
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin

from bench.pieces import run_all
from novum.ml.comparison import Trial, table
from novum.ml.hpdn import method as hpdn
from novum.ml.hpdn.extract import embed, extract
from novum.ml.hpdn.noisy_fit import noisy_fit
from novum.ml.hpdn.settings import Settings, choose
from novum.ml.labels import given_matrix, in_pile
from novum.ml.methods import load_method
from novum.ml.metrics import against_truth, novel_hits
from novum.ml.monitor import Monitor
from novum.ml.noise import misfile
from novum.ml.options import Options

TILE = 32
RHO, TAU = 0.4, 0.5
BASELINES = [c + m for c in ("", "co-teaching+", "dividemix+") for m in ("dtc", "autonovel", "ncl", "uno")]
BATCH_SIZES = (64, 128, 256, 512, 1024)
BETAS = (0.01, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.5)

type Row = dict[str, Any]


@dataclass(frozen=True)
class Size:
    images: int | None
    seeds: int
    options: Options
    discovery_epochs: int | None = None


SIZES = {
    "cpu": Size(2000, 1, Options(method="hpdn", image_size=64, pretrain_epochs=1, fit_epochs=3), 2),
    "short": Size(20_000, 1, Options(method="hpdn", preset="paper", pretrain_epochs=100, fit_epochs=50), 15),
    "paper": Size(None, 3, Options(method="hpdn", preset="paper")),
}


@dataclass(frozen=True)
class Study:
    source: Path
    side: int
    known: int
    size: Size

    def survey(self, trial: Trial, novel: int) -> tuple[np.ndarray, np.ndarray, csr_array, Options]:
        """Return the pixels, true classes and given labels of the known classes and the first `novel` others."""
        pixels, truth = load(self.source, self.side, self.size.images)
        keep = truth < self.known + novel
        filed = misfile(truth[keep], self.known, self.known + novel, trial.rho, trial.tau, trial.seed)
        options = replace(self.size.options, novel_classes=novel, **trial.options)
        return pixels[keep], truth[keep], given_matrix([[label] for label in filed], self.known), options

    @property
    def novel(self) -> int:
        return int(load(self.source, self.side, self.size.images)[1].max()) + 1 - self.known


@cache
def load(source: Path, side: int, images: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Return (n, side, side, 3) bytes and their (n,) classes, equally many of each class where `images` is a limit."""
    if sheets := sorted(source.glob("train-*.jpg")):
        grids = (np.asarray(Image.open(sheet)) for sheet in sheets)
        classes = [
            g.reshape(len(g) // TILE, TILE, -1, TILE, 3).swapaxes(1, 2).reshape(-1, TILE, TILE, 3) for g in grids
        ]
    else:
        classes = [
            np.stack([ImageOps.fit(Image.open(file).convert("RGB"), (side, side)) for file in sorted(folder.iterdir())])
            for folder in sorted(source.glob("*/"))
        ]
    classes = [pixels[: images and images // len(classes)] for pixels in classes]
    return np.concatenate(classes), np.arange(len(classes)).repeat([len(pixels) for pixels in classes])


def pretraining(study: Study, monitor: Monitor) -> list[Row]:
    """Once for all experiments, since it sees no label."""
    pixels, _ = load(study.source, study.side, study.size.images)
    settings = choose(study.size.options, images=len(pixels), side=study.side)
    hpdn.pretrain(hpdn.new_backbone(settings), pixels, settings, monitor)
    return []


def baseline(study: Study, trial: Trial, monitor: Monitor) -> list[Row]:
    pixels, truth, given, options = study.survey(trial, study.novel)
    options = replace(options, end_to_end=True, cluster_epochs=study.size.discovery_epochs)
    method = load_method(options.method)
    found = method.discover(pixels, given, method.plan(options, images=len(pixels), side=study.side), monitor)
    return [{"table": "Table 1", "case": trial.method, **vars(trial), **against_truth(found.labels, truth, given)}]


def one_fit(study: Study, trial: Trial, novel: int, changes: Row, cases: dict[str, str], monitor: Monitor) -> list[Row]:
    """Fit HPDN's network, and score it under each table's name in `cases`. Table 1's fit serves the sweeps too."""
    pixels, truth, given, options = study.survey(trial, novel)
    settings = choose(replace(options, **changes), images=len(pixels), side=study.side)
    backbone, pile = hpdn.new_backbone(settings), in_pile(given)
    if settings.pretrain.epochs:
        hpdn.pretrain(backbone, pixels, settings, monitor)

    def hidden(block: int) -> np.ndarray:
        return extract(backbone, head, pixels[pile], replace(settings, block=block), Monitor())[0]

    def acc(features: np.ndarray, settings: Settings = settings, *, plain: bool = False) -> float:
        points = embed(features, features.mean(axis=0), settings)
        if plain:
            prototypes = KMeans(novel, random_state=trial.seed).fit(points).cluster_centers_
        else:
            prototypes = hpdn.cluster(points, settings, Monitor())[0]
        labels = study.known + pairwise_distances_argmin(points, prototypes)
        return float(novel_hits(labels, truth[pile], study.known).mean())

    head, _ = noisy_fit(backbone, pixels, given, settings, monitor)
    features, logits = extract(backbone, head, pixels[pile], settings, Monitor())
    scores = dict.fromkeys(cases.items(), acc(features))
    if cases.get("Table 2") == "HPDN":
        scores["Table 2", "no hidden layer"] = acc(logits)
        scores["Table 2", "no prototypes"] = acc(features, plain=True)
        scores["Table 2", "no β"] = acc(features, replace(settings, beta=1, beta_decays=False))
    if "Table 1" in cases:
        scores |= {("Batch size", str(b)): acc(features, replace(settings, cluster_batch_size=b)) for b in BATCH_SIZES}
        scores["Batch size", "all"] = acc(features, replace(settings, cluster_batch_size=len(features)))
        scores |= {("β", str(beta)): acc(features, replace(settings, beta=beta)) for beta in BETAS}
        scores |= {("Layer", f"block {block}"): acc(hidden(block)) for block in (1, 2, 3, 4)}
        scores["Layer", "last"] = scores["Table 2", "no hidden layer"]
    return [{"table": name, "case": case, **vars(trial), "acc": score} for (name, case), score in scores.items()]


def experiments(study: Study, seed: int) -> dict[str, partial]:
    def fit(rho: float, tau: float, cases: dict[str, str], novel: int = study.novel, /, **changes: Any) -> partial:
        return partial(one_fit, study, Trial(method="hpdn", rho=rho, tau=tau, seed=seed), novel, changes, cases)

    works = {}
    for tau, rho in product((TAU, 0.3), (RHO, 0.2, 0.3, 0.5, 0.6)):
        cases = {"ρ and τ": "HPDN"}
        if tau == TAU and rho in (0.2, RHO):
            cases["Table 2"] = "HPDN"
            works[f"no-pretraining-{rho}"] = fit(rho, tau, {"Table 2": "no pretraining"}, pretrain_epochs=0)
        if (rho, tau) == (RHO, TAU):
            cases |= {"Table 1": "HPDN", "Novel classes": str(study.novel)}
        works[f"hpdn-{rho}-{tau}"] = fit(rho, tau, cases)
    for novel in sorted({max(2, study.novel // 4), math.ceil(study.novel / 2)} - {study.novel}):
        works[f"novel-{novel}"] = fit(RHO, TAU, {"Novel classes": str(novel)}, novel)
    works["corrected"] = fit(RHO, TAU, {"Table 2": "corrected loss"}, loss="corrected", rho=RHO, tau=TAU)
    works |= {name: partial(baseline, study, Trial(method=name, rho=RHO, tau=TAU, seed=seed)) for name in BASELINES}
    return {f"{name}-seed{seed}": work for name, work in works.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("source", type=Path)
    parser.add_argument("--size", choices=SIZES, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--known", type=int, default=5, help="how many classes are known")
    parser.add_argument("--side", type=int, default=TILE, help="in pixels, for images in folders")
    parser.add_argument("--minutes", type=float, default=math.inf, help="pause after this long")
    parser.add_argument("--workers", type=int, default=1, help="experiments at once; a large GPU takes a dozen")
    given = parser.parse_args()
    study, deadline = Study(given.source, given.side, given.known, SIZES[given.size]), time.time() + 60 * given.minutes
    out = given.out / f"{given.source.name}-{given.known}-{given.side}-{given.size}"
    shared = {"pretrain": out / "pretrained"}
    if run_all({"pretraining": (partial(pretraining, study), shared)}, out, deadline, 1) is None:
        return
    works = {name: work for seed in range(study.size.seeds) for name, work in experiments(study, seed).items()}
    if rows := run_all({name: (work, shared) for name, work in works.items()}, out, deadline, given.workers):
        for name in dict.fromkeys(row["table"] for row in rows):
            own = [row for row in rows if row["table"] == name]
            print("", name, *table(own, "acc", "case", ["rho", "tau"]), sep="\n")


if __name__ == "__main__":
    main()
