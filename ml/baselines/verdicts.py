"""From the pile's clusters to a verdict on every image. No baseline corrects a label by itself."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.sparse import csr_array
from scipy.special import log_softmax, softmax

from novum.ml.baselines.given import single_labels
from novum.ml.labels import in_pile, unlabelled
from novum.ml.result import UNASSIGNED, Discovery
from novum.ml.vectors import unit

ROWS_AT_ONCE = 4096
SHARPNESS = (1, 100)


def judge(embedding: np.ndarray, given: csr_array, clusters: np.ndarray, predictor: dict[str, np.ndarray]) -> Discovery:
    """`embedding` has (n, d) unit rows, and `clusters` a number for each image of the pile.

    An image with a set of labels, or with none, goes to the nearest prototype that it may.
    """
    known, pile = given.shape[1] - 1, in_pile(given)
    _, clusters, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
    labels = single_labels(given)
    labels[pile] = known + clusters
    # A class that is only ever named within sets takes its prototype from them.
    class_sums = (given[:, :-1].T * np.where(labels >= 0, 1, 1e-3).astype(np.float32)) @ embedding
    members = csr_array((np.ones(len(clusters), np.float32), (clusters, np.arange(len(clusters)))))
    prototypes = unit(np.vstack([class_sums, members @ embedding[pile]]))

    for rows in _blocks(np.flatnonzero(labels < 0)):
        named = np.pad(given[rows][:, :-1].toarray(), ((0, 0), (0, len(sizes))))
        allowed = named | unlabelled(given[rows])[:, None]
        labels[rows] = np.where(allowed, embedding[rows] @ prototypes.T, -np.inf).argmax(axis=1)

    largest_first = np.r_[:known, known + np.argsort(-np.bincount(labels)[known:], stable=True)]
    labels, prototypes = np.argsort(largest_first)[labels], prototypes[largest_first]
    confidence, runner_up, runner_up_confidence = _weigh(embedding, labels, prototypes)
    return Discovery(
        known_classes=known,
        labels=labels,
        confidence=confidence,
        runner_up=runner_up,
        runner_up_confidence=runner_up_confidence,
        embedding=embedding,
        prototypes=prototypes,
        predictor=predictor,
    )


def _weigh(embedding: np.ndarray, labels: np.ndarray, prototypes: np.ndarray) -> tuple[np.ndarray, ...]:
    """Take a softmax of the cosines to the prototypes, as sharp as explains the labels best."""
    some = np.arange(0, len(labels), 1 + len(labels) // ROWS_AT_ONCE)
    likeness = embedding[some] @ prototypes.T

    def surprise(sharpness: float) -> float:
        return -log_softmax(sharpness * likeness, axis=1)[np.arange(len(some)), labels[some]].mean()

    sharpness = float(minimize_scalar(surprise, bounds=SHARPNESS, options={"xatol": 0.1}).x)
    parts = []
    for rows in _blocks(np.arange(len(labels))):
        chances, own = softmax(sharpness * embedding[rows] @ prototypes.T, axis=1), (np.arange(len(rows)), labels[rows])
        confidence = chances[own]
        chances[own] = -1
        runner_up = chances.argmax(axis=1) if len(prototypes) > 1 else np.full(len(rows), UNASSIGNED)
        parts.append((confidence, runner_up, chances.max(axis=1, initial=0)))
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + ROWS_AT_ONCE] for start in range(0, len(rows), ROWS_AT_ONCE)]
