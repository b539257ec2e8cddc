"""A 2-D map of a collection: an island for each class and cluster, beside those that it resembles.

An island's area follows its share of the sample, and its images spread along their two main axes, so a cluster that
holds two species shows two lobes. Unlike t-SNE or UMAP, this needs no search for neighbours and takes milliseconds.
"""

import numpy as np

from novum.ml.vectors import unit

SAMPLE = 3000
POWER_STEPS = 3
# In the unit of a map whose islands have a total area of pi.
STRAIT = 0.05
GRID = 81
REACH = 2.6
# Islands gather in an ellipse whose width is stretched and whose height is shrunk by this, to suit a screen.
ASPECT = 1.35
PULL_TO_MIDDLE = 0.6


def layout(embedding: np.ndarray, labels: np.ndarray, prototypes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (m,) ascending rows of the (n, d) embedding, and (m, 2) their places, within -1 and 1.

    Each of the (n,) labels is a row of the prototypes, or negative. Images with a negative label share an island.
    """
    if not len(labels):
        return np.empty(0, np.int64), np.empty((0, 2), np.float32)
    names, sizes = np.unique(labels, return_counts=True)
    members = np.split(np.argsort(labels, stable=True), np.cumsum(sizes)[:-1])
    samples = [rows[np.arange(m) * len(rows) // m] for rows, m in zip(members, _quotas(sizes), strict=True)]
    vectors = [unit(embedding[rows].astype(np.float32)) for rows in samples]
    middles = [prototypes[name] if name >= 0 else u.mean(axis=0) for name, u in zip(names, vectors, strict=True)]

    rows = np.concatenate(samples)
    radii = np.sqrt([len(u) / len(rows) for u in vectors])
    centres = _place_islands(unit(np.array(middles, np.float32)), radii)
    probes = np.random.default_rng(0).standard_normal((embedding.shape[1], 4), np.float32)
    xy = np.concatenate([c + r * _spread(u, probes) for c, r, u in zip(centres, radii, vectors, strict=True)])
    xy -= (xy.min(axis=0) + xy.max(axis=0)) / 2
    order = np.argsort(rows)
    return rows[order], (xy[order] / max(np.abs(xy).max(), 1e-6)).astype(np.float32)


def _quotas(sizes: np.ndarray) -> np.ndarray:
    """Share the sample by the root of each size, so that small groups stay in sight. None is left out."""
    low, high = 0.0, float(SAMPLE)
    for _ in range(24):
        rate = (low + high) / 2
        low, high = (rate, high) if np.minimum(sizes, np.ceil(rate * np.sqrt(sizes))).sum() <= SAMPLE else (low, rate)
    return np.clip(np.ceil(low * np.sqrt(sizes)), 1, sizes).astype(np.int64)


def _place_islands(middles: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Return (k, 2) centres. From the largest on, each island takes a free spot near the most alike one so far."""
    steps = np.linspace(-REACH, REACH, GRID, dtype=np.float32)
    spots = (steps + 1j * steps[:, None]).ravel()
    off_middle = PULL_TO_MIDDLE * ((spots.real / ASPECT) ** 2 + (spots.imag * ASPECT) ** 2)
    to_shore = np.full(len(spots), np.inf, np.float32)
    likeness = middles @ middles.T
    centres = np.zeros(len(radii), np.complex64)
    placed = np.zeros(len(radii), bool)
    closest = np.full(len(radii), -np.inf)
    island = radii.argmax()
    for _ in radii:
        beside = centres[np.where(placed, likeness[island], -np.inf).argmax()]
        cost = np.where(to_shore >= radii[island] + STRAIT, np.abs(spots - beside) + off_middle, np.inf)
        centres[island], placed[island] = spots[cost.argmin()], True
        to_shore = np.minimum(to_shore, np.abs(spots - centres[island]) - float(radii[island]))
        closest = np.where(placed, -np.inf, np.maximum(closest, likeness[island]))
        island = closest.argmax()
    return np.stack([centres.real, centres.imag], axis=1)


def _spread(u: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """Map (m, d) rows into the unit disc along their two main axes, found by power iteration."""
    centred = u - u.mean(axis=0)
    sketch = centred @ probes
    for _ in range(POWER_STEPS):
        sketch = centred @ (centred.T @ sketch)
    axes = np.linalg.svd(sketch, full_matrices=False).U[:, :2]
    xy = np.zeros((len(u), 2))
    xy[:, : axes.shape[1]] = axes * np.linalg.norm(centred.T @ axes, axis=0)
    distance = np.linalg.norm(xy, axis=1, keepdims=True)
    return unit(xy) * np.tanh(0.75 * distance / max(distance.mean(), 1e-6))
