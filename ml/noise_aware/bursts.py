"""Which images count as evidence: one of each set of copies, of each burst and of each event."""

from hashlib import blake2b

import numpy as np

from novum.ml.neighbours import BLOCK, squared_distances

# Two images are one burst when they are this much closer than an image usually is to its fifth neighbour.
BURST_RADIUS = 0.35
USUAL_NEIGHBOUR = 5
# A random projection of this width keeps distances within about 6%.
SKETCH_DIMS = 128


def first_copy(x: np.ndarray) -> np.ndarray:
    """Return (n,) for each row the first one that equals it."""
    seen: dict[bytes, int] = {}
    return np.array([seen.setdefault(blake2b(row.tobytes(), digest_size=16).digest(), i) for i, row in enumerate(x)])


def witnesses(
    x: np.ndarray, original: np.ndarray, groups: np.ndarray | None, limit: int, rng: np.random.Generator
) -> np.ndarray:
    """Return the rows to learn from, in order: at most `limit`, and no two that show the same moment.

    Args:
        x: (n, d) Features.
        original: From `first_copy`, for the images that may be chosen.
        groups: (n,) Event ids, or None.
    """
    projection = rng.standard_normal((x.shape[1], SKETCH_DIMS), np.float32)
    rows = np.unique(original)
    if groups is not None:
        rows = np.sort(rows[np.unique(groups[rows], return_index=True)[1]])
    if len(rows) > limit:
        rows = np.sort(rng.choice(rows, limit, replace=False))
    sketch = x[rows] @ projection if x.shape[1] > SKETCH_DIMS else x[rows].astype(float)
    return rows[~repeats(sketch)]


def repeats(x: np.ndarray) -> np.ndarray:
    """Mark (n,) the rows of (n, d) that nearly repeat an earlier one."""
    n = len(x)
    if n <= 2:
        return np.zeros(n, bool)
    x = x - x.mean(axis=0)
    x = (x / (np.abs(x).max() or 1)).astype(np.float32)
    k = int(np.clip(n // 20, 1, USUAL_NEIGHBOUR))
    # The upper quartile, so that the bursts themselves do not set the scale.
    usual = np.quantile(np.partition(squared_distances(x[:: n // BLOCK + 1], x), k, axis=1)[:, k], 0.75)
    repeated = []
    for start in range(0, n, BLOCK):
        close = squared_distances(x[start : start + BLOCK], x[: start + BLOCK]) < BURST_RADIUS**2 * usual
        repeated.append(np.tril(close, start - 1).any(axis=1))
    return np.concatenate(repeated)
