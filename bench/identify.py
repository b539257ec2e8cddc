"""The accuracy figures of docs/identify.md, from cached features.

python -m bench.identify [--seeds 20 30] [--sets produce eurosat]
"""

import argparse
from functools import cache

import numpy as np

from bench.features import features
from bench.surveys import SETS, UNLABELLED, Draw
from novum.ml.identify.gallery import Gallery
from novum.ml.identify.territory import Territory, sample
from novum.ml.noise_aware.discovery import discover
from novum.ml.noise_aware.predictor import Predictor

LEFT_OUT, FOREIGN_IMAGES = 0.2, 300
COLUMNS = ("Job's unlabelled", "Left out", "Their confidence", "Unassigned", *SETS)


def measure(draw: Draw) -> list[float]:
    """Run a job on four fifths of a survey. Identify the rest, and photos of each other set."""
    survey, rng = draw.third_unlabelled(), np.random.default_rng([draw.seed, 2])
    out = rng.random(len(survey.x)) < LEFT_OUT
    job = survey.only(~out)
    found = discover(job.x, job.marks)
    rows, classes = sample(found.labels, np.arange(len(job.x))), len(found.prototypes)
    territory = Territory.fit(job.x[rows], found.labels[rows], classes)
    gallery = Gallery.fit(found.embedding.astype(np.float16), found.labels, np.zeros(len(job.x), bool), territory)

    def identify(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        embedding = Predictor.from_arrays(found.predictor).embed(x)
        chances = gallery.chances(x, embedding, gallery.distances(embedding))
        return np.where(chances.argmax(axis=1) == classes, -1, chances.argmax(axis=1)), chances.max(axis=1)

    labels = np.empty(len(out), int)
    labels[~out], (labels[out], confidence) = found.labels, identify(survey.x[out])
    hits = survey.right(labels)
    foreign = [
        (identify(rng.choice(draw.features(name)[0], FOREIGN_IMAGES, replace=False))[0] < 0).mean()
        if name != draw.name
        else np.nan
        for name in SETS
    ]
    unlabelled = ~out & (survey.given == UNLABELLED)
    return [hits[unlabelled].mean(), hits[out].mean(), confidence.mean(), (labels[out] < 0).mean(), *foreign]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--seeds", type=int, nargs=2, default=(20, 30), help="From, and up to.")
    parser.add_argument("--sets", nargs="+", default=SETS)
    given, cached = parser.parse_args(), cache(features)
    print("| Job on |", " | ".join(COLUMNS), "|\n" + "|---" * (len(COLUMNS) + 1) + "|")
    for name in given.sets:
        means = 100 * np.mean([measure(Draw(cached, name, seed)) for seed in range(*given.seeds)], axis=0)
        print(f"| {name} |", " | ".join("" if np.isnan(mean) else f"{mean:.1f}" for mean in means), "|", flush=True)


if __name__ == "__main__":
    main()
