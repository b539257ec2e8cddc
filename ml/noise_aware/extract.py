"""Settle known against novel before any grouping, with the novel images split into many small parts."""

import numpy as np
from scipy.sparse import csr_array

from novum.ml.noise_aware.hierarchy import SMALLEST_LEAF, over_split
from novum.ml.noise_aware.metric import balanced_centre, learn_metric
from novum.ml.noise_aware.mixture import Mixture, measure, refine
from novum.ml.noise_aware.neighbours import one_hot, random_walk, smooth, unit
from novum.ml.noise_aware.noise import PILE, known_pattern, noise_model, novel_pattern
from novum.ml.noise_aware.novelty import neighbourhood_counts, novelty, overlaps

PART_SIZE = 12
MOST_PARTS = 150
# Wrong labels put differences between classes into the spread within them, so this metric whitens gently.
SPLIT_SHRINKAGE = 0.3
STEPS = 3


def extract(x: np.ndarray, filed: csr_array, known_q: np.ndarray, suspects: np.ndarray) -> Mixture:
    """Split the suspects into parts, keep the parts that look novel, and fit them beside the known classes.

    Args:
        x: (n, d) Reduced features.
        filed: (n, L + 2) Filings.
        known_q: (n, L) Memberships of the known classes so far.
        suspects: (n,) Marks the images that may be novel.
    """
    known = known_q.shape[1]
    part = np.full(len(x), -1)
    if suspects.any():
        centre = balanced_centre(x, np.column_stack([known_q, suspects.astype(np.float32)]), known)
        u = unit(learn_metric(x, known_q, centre, SPLIT_SHRINKAGE)(x[suspects]))
        parts = min(max(len(u) // PART_SIZE, min(len(u) // 5, 16)), MOST_PARTS)
        part[suspects] = over_split(smooth(u, random_walk(u)), parts, SMALLEST_LEAF)
    q = np.column_stack([known_q * ~suspects[:, None], one_hot(part, part.max() + 1)])
    return fit_novel(x, filed, q, 0, STEPS)


def fit_novel(x: np.ndarray, filed: csr_array, q: np.ndarray, least_odds: float | None, steps: int) -> Mixture:
    """Fit (n, c) memberships, without those novel groups whose log odds of being novel are under `least_odds`."""
    known = filed.shape[1] - 2
    metric, likeness = measure(x, q, known)
    counts = neighbourhood_counts(likeness, q.sum(axis=0), filed)
    overlap = overlaps(metric(x), q)[known:, :known]
    novel = np.ones(len(overlap), bool)
    # The second pass learns how novel images are filed from the groups that passed the first.
    for bar in () if least_odds is None else (0, least_odds):
        pattern = novel_pattern(counts[known:][novel])
        novel = novelty(counts[known:], overlap, pattern, known_pattern(counts[:known])) >= bar
        novel &= q[:, known:].sum(axis=0) >= SMALLEST_LEAF
    kept = np.concatenate([np.ones(known, bool), novel])
    noise = noise_model(np.vstack([counts[kept], np.zeros(known + 2)]))
    return refine(x, filed, np.column_stack([q[:, kept], np.zeros(len(x), np.float32)]), noise, steps)


def first_extract(x: np.ndarray, filed: csr_array) -> Mixture:
    """Start from the given labels, suspecting the pile and the unlabelled images."""
    marks = filed.toarray()
    return extract(x, filed, marks[:, :PILE], marks[:, PILE:].any(axis=1))


def second_extract(x: np.ndarray, filed: csr_array, fit: Mixture) -> Mixture:
    """Suspect what a fit found novel or alien. This finds the classes that lie only in known folders."""
    suspects = not_known(fit.q, fit.known)
    return extract(x, filed, fit.q[:, : fit.known], suspects)


def not_known(q: np.ndarray, known: int) -> np.ndarray:
    """Mark (n,) the images that are likelier to be in no known class than in their best one."""
    return q[:, known:].sum(axis=1) > q[:, :known].max(axis=1, initial=0)
