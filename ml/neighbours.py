"""Likeness between images, a block at a time, so that nothing is n by n."""

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array

from novum.ml.vectors import unit

BLOCK = 512
NEIGHBOURS = 10
SMOOTHING_STEPS = 3
SMOOTHING_PULL = 2.0
# Keeps an image that shares no neighbour with anyone attached to the graph.
WEAKEST_LINK = 0.02


def one_hot(labels: np.ndarray, count: int) -> np.ndarray:
    """Map (n,) labels to (n, count) memberships. A negative label belongs nowhere."""
    return (labels[:, None] == np.arange(count)).astype(np.float32)


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a * a).sum(axis=1)[:, None] - 2 * a @ b.T + (b * b).sum(axis=1)


def likeness_to_rest(rows: np.ndarray, q: np.ndarray) -> np.ndarray:
    """Return (n, c) how far (n, d) rows reach along the sum of each group of (n, c), less their own part of it."""
    sums, own = q.T @ rows, np.square(rows).sum(axis=1, keepdims=True)
    dots = rows @ sums.T
    # The floor takes it to 0 for a group that has no other row.
    return (dots - q * own) / np.sqrt(np.maximum(np.square(sums).sum(axis=1) - q * (2 * dots - q * own), 0.25))


def nearest(u: np.ndarray, k: int) -> np.ndarray:
    """Return (n, k) the nearest other rows of each of (n, d) unit rows, in no order."""
    found = []
    for start in range(0, len(u), BLOCK):
        likeness = u[start : start + BLOCK] @ u.T
        np.fill_diagonal(likeness[:, start:], -np.inf)
        found.append(np.argpartition(likeness, -k, axis=1)[:, -k:].copy())
    return np.concatenate(found)


def random_walk(u: np.ndarray) -> csr_array:
    """Return (n, n) the chances of a step between neighbours, which is likelier the more neighbours they share."""
    n = len(u)
    itself = eye_array(n, dtype=np.float32, format="csr")
    if n == 1:
        return itself
    k = int(np.clip(n // 6, 1, NEIGHBOURS))
    near = csr_array((np.ones(n * k, np.float32), nearest(u, k).ravel(), np.arange(n + 1) * k), shape=(n, n))
    linked, circle = near + near.T, near + itself
    rows, columns = linked.nonzero()
    shared = csr_array(((circle[rows] * circle[columns]).sum(axis=1) / k + WEAKEST_LINK, (rows, columns)), (n, n))
    weights = linked * shared
    return csr_array(diags_array(1 / weights.sum(axis=1)) @ weights, dtype=np.float32)


def smooth(u: np.ndarray, walk: csr_array) -> np.ndarray:
    """Pull (n, d) unit rows toward their neighbours, which leaves what they have in common."""
    for _ in range(SMOOTHING_STEPS):
        u = unit(u + SMOOTHING_PULL * (walk @ u))
    return u
