"""From the network's logits and the prototypes to a verdict on each image."""

import numpy as np
from scipy.linalg import orth
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn.metrics import euclidean_distances, pairwise_distances_argmin

from novum.ml.labels import in_pile, unlabelled

ROWS_AT_ONCE = 4096
MIN_VARIANCE = 1e-6


def assign(embedding: np.ndarray, logits: np.ndarray, given: csr_array, prototypes: np.ndarray) -> np.ndarray:
    """Return (n,) labels, where L + i is the cluster of prototype i.

    HPDN does not correct labels: the network chooses only within a set of labels, or for an unlabelled image.
    """
    known_classes = given.shape[1] - 1
    allowed = given.toarray() | unlabelled(given)[:, None]
    labels = np.where(allowed, logits, -np.inf).argmax(axis=1)
    novel = in_pile(given) | (labels == known_classes)
    labels[novel] = known_classes + pairwise_distances_argmin(embedding[novel], prototypes)
    return labels


def largest_first(labels: np.ndarray, known_classes: int, prototypes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Renumber the clusters by size and drop the empty ones. Return the new labels and prototypes."""
    sizes = np.bincount(labels, minlength=known_classes + len(prototypes))[known_classes:]
    order = np.argsort(-sizes, kind="stable")
    renumbered = np.concatenate([np.arange(known_classes), known_classes + np.argsort(order)])
    return renumbered[labels], prototypes[order[: np.count_nonzero(sizes)]]


def class_means(embedding: np.ndarray, given: csr_array) -> np.ndarray:
    """Return the (L, d) mean of the images filed under each known class."""
    members = given[:, :-1].T.astype(embedding.dtype)
    return members @ embedding / np.maximum(members.sum(axis=1), 1)[:, None]


def cluster_variance(points: np.ndarray, prototypes: np.ndarray) -> float:
    """Measure the variance around the nearest prototype, in the directions that tell the prototypes apart.

    The other directions are many and narrow, and counting them would make every verdict look certain.
    """
    if not (directions := orth((prototypes - prototypes[0]).T)).size:
        return MIN_VARIANCE
    residuals = points - prototypes[pairwise_distances_argmin(points, prototypes)]
    return max(float(np.mean((residuals @ directions) ** 2)), MIN_VARIANCE)


def chances(embedding: np.ndarray, logits: np.ndarray, prototypes: np.ndarray, variance: float) -> np.ndarray:
    """Return (n, L + K) probabilities: the network's, with the pile's shared among Gaussians at the prototypes."""
    network = softmax(logits, axis=1)
    shares = softmax(-euclidean_distances(embedding, prototypes, squared=True) / (2 * variance), axis=1)
    return np.hstack([network[:, :-1], network[:, -1:] * shares])


def weigh(
    labels: np.ndarray, embedding: np.ndarray, logits: np.ndarray, prototypes: np.ndarray, variance: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each label's chance, the likeliest other label, and its chance, each (n,)."""
    parts = []
    for start in range(0, len(labels), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        table = chances(embedding[rows], logits[rows], prototypes, variance)
        own = np.arange(len(table)), labels[rows]
        confidence = table[own]
        table[own] = -1
        parts.append((confidence, table.argmax(axis=1), table.max(axis=1)))
    confidence, runner_up, runner_up_confidence = map(np.concatenate, zip(*parts, strict=True))
    return confidence, runner_up, runner_up_confidence
