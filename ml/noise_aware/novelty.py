"""Whether a group of images is a new class, or only some images of a known one that were filed elsewhere."""

import numpy as np
from scipy.sparse import csr_array

from novum.ml.noise_aware.metric import EPSILON
from novum.ml.noise_aware.neighbours import unit

# The overlap with a known class at which looks speak neither for nor against, and the log odds for each unit less.
NEUTRAL_OVERLAP, OVERLAP_SLOPE = 0.6, 15.0
# The share of the images nearest to a novel class that are its own. The rest may be of the known class beside it.
PURITY = 0.75


def neighbourhood_counts(likeness: np.ndarray, sizes: np.ndarray, filed: csr_array) -> np.ndarray:
    """Return (c, L + 2) how the images nearest to each class were filed, taking as many as the class holds.

    A class's members were chosen partly for their labels. These images are chosen by their looks alone.
    """
    counts = np.zeros((len(sizes), filed.shape[1]))
    marks = filed.toarray()
    for c, size in enumerate(np.clip(np.rint(sizes).astype(int), 1, len(likeness))):
        counts[c] = marks[np.argpartition(likeness[:, c], -size)[-size:]].sum(axis=0)
    return counts


def overlaps(z: np.ndarray, q: np.ndarray) -> np.ndarray:
    """Return (c, c) the cosines between class means, freed of the noise that a small class's mean carries."""
    sums, sizes, selves = q.T @ unit(z), q.sum(axis=0) + EPSILON, (q * q).sum(axis=0)
    gram = sums @ sums.T
    # One imagined pair gives a class of one image a cohesion.
    cohesion = np.maximum((np.diag(gram) - selves + 0.4) / (sizes**2 - selves + 1), 0.02)
    return gram / np.outer(sizes, sizes) / np.sqrt(np.outer(cohesion, cohesion))


def novelty(counts: np.ndarray, overlap: np.ndarray, novel: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Return (m,) the log odds that each group is novel, against the known class that explains it best.

    Args:
        counts: (m, L + 2) From `neighbourhood_counts`.
        overlap: (m, L) With each known class.
        novel: (L + 2,) How novel images are filed.
        known: (L, L + 2) How each known class is filed.
    """
    by_labels = counts @ np.log(PURITY * novel / known + 1 - PURITY).T
    by_looks = OVERLAP_SLOPE * (NEUTRAL_OVERLAP - overlap)
    return (by_labels + by_looks).min(axis=1, initial=np.inf)
