"""Finds the clusters of one run among those of the next, so that their ids stay with their images."""

import numpy as np
from scipy.optimize import linear_sum_assignment


def match_clusters(before: np.ndarray, after: np.ndarray, certain: np.ndarray, known: int) -> dict[int, int]:
    """Map clusters of (n,) `after` to those of (n,) `before` that they continue. Clusters are labels from `known` up.

    A cluster continues the one whose `certain` images it holds, if the method heeded those. The others are matched one
    to one by the images that they share, which must be at least half of the smaller.
    """
    both = (after >= known) & (before >= known)
    shared = np.zeros((after.max(initial=0) + 1, before.max(initial=0) + 1), int)
    np.add.at(shared, (after[both], before[both]), 1)

    pins = np.unique(np.column_stack([after, certain])[certain >= known], axis=0)
    heeded = (pins >= known).all() and len(pins) == len(set(pins[:, 0])) == len(set(pins[:, 1]))
    # A few images that were moved to a cluster may draw all their old one after them, which must not take its id.
    matches = {
        new: old
        for new, old in (pins.tolist() if heeded else [])
        if shared[new, old] in (shared[new].max(), shared[:, old].max())
    }

    shared[list(matches)] = shared[:, list(matches.values())] = 0
    sizes = (np.bincount(labels[labels >= 0], minlength=1) for labels in (after, before))
    shared[2 * shared < np.minimum.outer(*sizes)] = 0
    pairs = zip(*linear_sum_assignment(shared, maximize=True), strict=True)
    return matches | {int(new): int(old) for new, old in pairs if shared[new, old]}
