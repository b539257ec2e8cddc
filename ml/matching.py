"""Finds the clusters of one run among those of the next, so that their ids stay with their images."""

import numpy as np
from scipy.optimize import linear_sum_assignment


def match_clusters(before: np.ndarray, after: np.ndarray, certain: np.ndarray, known: int) -> dict[int, int]:
    """Map clusters of (n,) `after` to those of (n,) `before` that they continue. Clusters are labels from `known` up.

    A cluster continues the one whose `certain` images it holds, if the method heeded those. The others are matched one
    to one by the images that they share, which must be at least half of the smaller.
    """
    pins = np.unique(np.column_stack([after, certain])[certain >= known], axis=0)
    heeded = (pins >= known).all() and len(pins) == len(set(pins[:, 0])) == len(set(pins[:, 1]))
    matches: dict[int, int] = dict(pins.tolist()) if heeded else {}

    free = (after >= known) & (before >= known) & ~np.isin(after, list(matches)) & ~np.isin(before, [*matches.values()])
    (new, rows), (old, columns) = (np.unique(labels[free], return_inverse=True) for labels in (after, before))
    shared = np.zeros((len(new), len(old)), int)
    np.add.at(shared, (rows, columns), 1)
    new_sizes, old_sizes = np.bincount(after[after >= 0])[new], np.bincount(before[before >= 0])[old]
    shared[2 * shared < np.minimum.outer(new_sizes, old_sizes)] = 0
    pairs = zip(*linear_sum_assignment(shared, maximize=True), strict=True)
    return matches | {int(new[row]): int(old[column]) for row, column in pairs if shared[row, column]}
