"""Noisy surveys of Gaussian classes, and what every result on them must satisfy."""

import json
from dataclasses import dataclass, replace

import numpy as np
from sklearn.metrics import adjusted_rand_score

from novum.ml.labels import given_matrix
from novum.ml.noise_aware.discovery import discover
from novum.ml.result import UNASSIGNED

DIMS = 64


@dataclass(frozen=True)
class Survey:
    x: np.ndarray
    truth: np.ndarray
    filed: list
    known: int

    def discover(self, **options):
        return discover(self.x, given_matrix(self.filed, self.known), **options)

    def plus(self, x, filed):
        return replace(self, x=np.r_[self.x, x], filed=self.filed + filed)


def survey(known=(60,) * 5, novel=(60,) * 3, rho=0.3, apart=1.0, dims=DIMS, seed=0):
    """Gaussian classes of these sizes, under a nuisance that they share. Half of the mistakes cross."""
    rng = np.random.default_rng(seed)
    pile, truth = len(known), np.repeat(np.arange(len(known) + len(novel)), [*known, *novel])
    x = apart * rng.normal(size=(truth.max() + 1, dims))[truth] + rng.normal(size=(len(truth), dims))
    x += rng.normal(size=(len(truth), 2)) @ rng.normal(size=(2, dims)) * bool(known)
    filed = np.minimum(truth, pile)
    for i in np.flatnonzero(rng.random(len(truth)) < rho):
        to_known = (truth[i] < pile) != (rng.random() < 0.5)
        others = np.setdiff1d(np.arange(pile), truth[i])
        filed[i] = rng.choice(others) if to_known and len(others) else pile
    return Survey(x.astype(np.float32), truth, [[label] for label in filed], pile)


def assert_solved(found, survey):
    labels, known = found.labels[: len(survey.truth)], survey.truth < survey.known
    assert found.clusters == len(set(survey.truth[~known]))
    assert (labels[known] == survey.truth[known]).sum() >= 0.97 * known.sum()
    assert adjusted_rand_score(survey.truth, labels) > 0.95


def assert_well_formed(found):
    known, clusters = found.known_classes, found.clusters
    sizes = np.bincount(found.labels[found.labels >= known] - known, minlength=clusters)
    assert (sizes > 0).all()
    assert (np.diff(sizes) <= 0).all()
    for chance in (found.confidence, found.runner_up_confidence, found.unusualness):
        assert ((chance >= 0) & (chance <= 1)).all()
    assert ((found.runner_up != found.labels) | (found.labels == UNASSIGNED)).all()
    assert all(np.isfinite(array).all() for array in (found.embedding, found.prototypes, *found.predictor.values()))
    json.dumps(found.metrics, allow_nan=False)
    if clusters:
        assert (found.tree.cut(clusters) == np.where(found.labels >= known, found.labels - known, -1)).all()
