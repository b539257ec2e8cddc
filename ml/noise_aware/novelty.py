"""Whether a group of images is a new class, or only some images of a known one that were filed elsewhere."""

import numpy as np
from scipy.sparse import csr_array

from novum.ml.noise_aware.hierarchy import SMALLEST_LEAF
from novum.ml.noise_aware.metric import EPSILON
from novum.ml.noise_aware.noise import label_chances
from novum.ml.vectors import unit

# The overlap with a known class at which looks speak neither for nor against, and the log odds for each unit less.
NEUTRAL_OVERLAP, OVERLAP_SLOPE = 0.6, 15.0
# The share of the images nearest to a novel class that are its own. The rest may be of the known class beside it.
PURITY = 0.75


def neighbourhoods(likeness: np.ndarray, q: np.ndarray) -> np.ndarray:
    """Mark (c, n) the images nearest to each class, taking as many as the class holds.

    A class's members were chosen partly for their labels. These images are chosen by their looks alone.
    """
    near = q.T.copy()
    for c, size in enumerate(np.rint(q.sum(axis=0)).astype(int)):
        # With one of fewer images held out, the class has no mean to be near to.
        if size >= SMALLEST_LEAF:
            near[c] = 0
            near[c, np.argpartition(likeness[:, c], -size)[-size:]] = 1
    return near


def overlaps(z: np.ndarray, q: np.ndarray) -> np.ndarray:
    """Return (c, c) the cosines between class means, freed of the noise that a small class's mean carries."""
    sums, sizes, selves = q.T @ unit(z), q.sum(axis=0) + EPSILON, (q * q).sum(axis=0)
    gram = sums @ sums.T
    # One imagined pair gives a class of one image a cohesion.
    cohesion = np.maximum((np.diag(gram) - selves + 0.4) / (sizes**2 - selves + 1), 0.02)
    return gram / np.outer(sizes, sizes) / np.sqrt(np.outer(cohesion, cohesion))


def novelty(
    near: np.ndarray, filed: csr_array, overlap: np.ndarray, looks: np.ndarray, novel: np.ndarray, known: np.ndarray
) -> np.ndarray:
    """Return (m,) the log odds that each group is novel, against the best account of it in known classes.

    The group may be part of one known class, or the hard images of many, each in the class that it looks like.

    Args:
        near: (m, n) From `neighbourhoods`.
        filed: (n, L + 2) Filings.
        overlap: (m, L) With each known class.
        looks: (n, L) Each image's posterior from its picture, if it had to be known.
        novel: (L + 2,) How novel images are filed.
        known: (L, L + 2) How each known class is filed.
    """
    if not len(known):
        return np.full(len(near), np.inf)
    if_known = label_chances(filed, known)
    if_known = np.column_stack([if_known, (looks * if_known).sum(axis=1)])
    by_labels = near @ np.log(PURITY * (filed @ novel)[:, None] / if_known + 1 - PURITY)
    overlap = np.column_stack([overlap, overlap.max(axis=1)])
    by_looks = OVERLAP_SLOPE * (NEUTRAL_OVERLAP - np.maximum(overlap, NEUTRAL_OVERLAP / 2))
    if len(known) == 1:
        # A lone class is the centre, so all its poses point away from it: looks cannot stand in for labels.
        by_looks = np.minimum(by_looks, np.maximum(by_labels, 0))
    return (by_labels + by_looks).min(axis=1)
