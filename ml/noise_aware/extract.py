"""Settle known against novel before any grouping, with the novel images split into many small parts."""

import numpy as np
from scipy.sparse import csr_array

from novum.ml.neighbours import one_hot, random_walk, smooth, squared_distances
from novum.ml.noise_aware.hierarchy import SMALLEST_LEAF, over_split
from novum.ml.noise_aware.metric import balanced_centre, class_means, learn_metric
from novum.ml.noise_aware.mixture import BACKGROUND, USUAL_MARGIN, Mixture, likeness_range, measure, refine, softmax
from novum.ml.noise_aware.noise import PILE, expected_counts, known_pattern, noise_model, novel_pattern
from novum.ml.noise_aware.novelty import neighbourhoods, novelty, overlaps
from novum.ml.vectors import unit

PART_SIZE = 12
MOST_PARTS = 150
# Wrong labels put differences between classes into the spread within them, so this metric whitens gently.
SPLIT_SHRINKAGE = 0.3
STEPS = 3
# A stray lies this many times as far from its own group as from the nearest one.
STRAY_DISTANCE = 2.0
# A sifted group is spared from this size, unless its overlap with a known class says that it is that class.
LARGE_GROUP, SAME_CLASS = 16, 0.85


def extract(x: np.ndarray, filed: csr_array, known_q: np.ndarray, suspects: np.ndarray) -> Mixture:
    """Split the suspects into parts, keep the parts that look novel, and fit them beside the known classes.

    Args:
        x: (n, d) Reduced features.
        filed: (n, L + 2) Filings.
        known_q: (n, L) Memberships of the known classes so far.
        suspects: (n,) Marks the images that may be novel.
    """
    known = known_q.shape[1]
    known_q, part = known_q * ~suspects[:, None], np.full(len(x), -1)
    if suspects.any():
        centre = balanced_centre(x, np.column_stack([known_q, suspects.astype(np.float32)]), known)
        u = unit(learn_metric(x, known_q, centre, SPLIT_SHRINKAGE)(x[suspects]))
        parts = min(max(len(u) // PART_SIZE, min(len(u) // 5, 16)), max(MOST_PARTS, 2 * known))
        part[suspects] = over_split(smooth(u, random_walk(u)), parts, SMALLEST_LEAF)
    q = np.column_stack([known_q, one_hot(part, part.max() + 1)])
    return fit_novel(x, filed, without_strays(x, q), 0)


def without_strays(x: np.ndarray, q: np.ndarray) -> np.ndarray:
    """Return (n, c) memberships less those of the images that plainly lie in another group.

    Among tight classes, two such images would teach the metric to ignore what parts the one group from the other.
    """
    distances = np.abs(squared_distances(x, class_means(x, q)))
    return q * (distances <= STRAY_DISTANCE**2 * distances.min(axis=1, keepdims=True, initial=np.inf))


def fit_novel(
    x: np.ndarray,
    filed: csr_array,
    q: np.ndarray,
    least_odds: float | None,
    earlier: Mixture | None = None,
    *,
    sifted: bool = False,
    hints: np.ndarray | float = 0.0,
    steps: int = STEPS,
) -> Mixture:
    """Fit (n, c) memberships, without those novel groups whose log odds of being novel are under `least_odds`.

    Large groups that were `sifted` already are spared once some group is novel beyond doubt: their labels then look
    mixed because they lie close to a known class.

    The noise model starts from an `earlier` fit's, or else from how the images nearest to each class were filed.
    """
    known = filed.shape[1] - 2
    metric, likeness = measure(x, q, known)
    near = neighbourhoods(likeness, q)
    counts = near @ filed
    kept = np.ones(q.shape[1], bool)
    if least_odds is not None:
        sizes, overlap = q[:, known:].sum(axis=0), overlaps(metric(x), q)[known:, :known]
        looks = softmax(USUAL_MARGIN / likeness_range(likeness, q)[1] * likeness[:, :known])
        # The second pass learns how novel images are filed from the groups that passed the first.
        for bar in (0, least_odds):
            patterns = novel_pattern(counts[known:][kept[known:]]), known_pattern(counts[:known])
            odds = novelty(near[known:], filed, overlap, looks, *patterns)
            kept[known:] = (odds >= bar) & (sizes >= SMALLEST_LEAF)
        if sifted and (odds > 2 * least_odds).any():
            kept[known:] |= (sizes >= LARGE_GROUP) & (overlap.max(axis=1, initial=0) < SAME_CLASS)
    counts = np.vstack([counts[kept], np.zeros(known + 2)])
    if earlier:
        before = expected_counts(filed, earlier.q, earlier.noise)
        counts[:known] = before[:known]
        counts[known:] = counts[known:].sum(axis=1, keepdims=True) * novel_pattern(before[known:-1])
    q = np.column_stack([q[:, kept], np.zeros(len(x), np.float32)])
    return refine(x, filed, q, noise_model(counts), steps, hints)


def first_extract(x: np.ndarray, filed: csr_array) -> Mixture:
    """Start from the given labels, suspecting the pile and the unlabelled images."""
    marks = filed.toarray()
    return extract(x, filed, marks[:, :PILE], marks[:, PILE:].any(axis=1))


def second_extract(x: np.ndarray, filed: csr_array, fit: Mixture) -> Mixture:
    """Suspect what a fit found novel, what it moved between known classes, and what only its label holds in place.

    The last two are how a novel class shows when it lies only in known folders.
    """
    known_q = fit.q[:, : fit.known]
    moved = (filed[:, :PILE].sum(axis=1) > 0) & ((filed[:, :PILE] * known_q).sum(axis=1) < 0.01)
    other, gap, _ = likeness_range(fit.likeness, fit.q[:, :-1])
    loose = (known_q * fit.likeness[:, : fit.known]).sum(axis=1) < other + BACKGROUND * gap
    # A class of very few images cannot say what does not fit it.
    loose &= known_q @ known_q.sum(axis=0) > 2 * SMALLEST_LEAF
    return extract(x, filed, known_q, not_known(fit.q, fit.known) | moved | loose)


def not_known(q: np.ndarray, known: int) -> np.ndarray:
    """Mark (n,) the images that are likelier to be in no known class than in their best one."""
    return q[:, known:].sum(axis=1) > q[:, :known].max(axis=1, initial=0)
