"""Look for the novel classes that the tree missed: rare classes, and twins of a known class.

Looks alone cannot tell such a class from a pose. The labels can: a pose is filed as the rest of its class is, and a
class that nobody could name goes to the pile.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logsumexp

from novum.ml.neighbours import likeness_to_rest, nearest, one_hot
from novum.ml.noise_aware.hierarchy import SMALLEST_LEAF
from novum.ml.noise_aware.mixture import Mixture, log_prior, small_class_lead, with_background
from novum.ml.noise_aware.noise import PILE, expected_counts, label_chances, novel_pattern
from novum.ml.vectors import unit

SEED_SIZE, MOST_SEEDS = 4, 150
GROWTH_STEPS = 4
# A seed has the prior of a class of at least this size, or it would starve before it could grow.
USUAL_SIZE = 10
# A group that takes more of its images from the clusters, or from a better group, is a piece of those.
MOST_SHARED = 0.2
FEWEST_APART = 5


def seeds(u: np.ndarray, filed: csr_array, fit: Mixture) -> np.ndarray:
    """Return (n, m) groups of the unnamed images in no cluster: those of each class, and circles of neighbours."""
    best = fit.q.argmax(axis=1)
    pool = np.flatnonzero((filed[:, PILE:].sum(axis=1) > 0) & ((best < fit.known) | (best == len(fit.noise) - 1)))
    if len(pool) < SEED_SIZE:
        return np.zeros((len(u), 0), np.float32)
    # The worst fits come first.
    centres = np.argsort(fit.likeness[pool].max(axis=1, initial=0), kind="stable")[:MOST_SEEDS]
    circles = np.column_stack([centres, nearest(u[pool], SEED_SIZE - 1)[centres]])
    groups = np.zeros((len(u), fit.known + len(circles)), np.float32)
    groups[pool, : fit.known] = one_hot(best[pool], fit.known)
    groups[pool[circles], fit.known + np.arange(len(circles))[:, None]] = 1
    return groups


def grow(u: np.ndarray, filed: csr_array, fit: Mixture, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Run EM for each of (n, m) groups as if it were the only new class, with the rest of the fit held still.

    Returns:
        The groups that lived, and for each the log of how much better the pictures predict the labels with it.
    """
    sizes = fit.q.sum(axis=0)
    scores = with_background(fit.likeness, np.maximum(sizes - fit.q, 0)[:, :-1], fit.background)
    by_looks = logsumexp(fit.sharpness * scores + log_prior(sizes), axis=1, keepdims=True)
    if_novel = filed @ novel_pattern(expected_counts(filed, fit.q, fit.noise)[fit.known : -1])
    label_odds = (if_novel / (fit.looks * label_chances(filed, fit.noise)).sum(axis=1)).astype(np.float32)[:, None]
    for _ in range(GROWTH_STEPS):
        groups = groups[:, groups.sum(axis=0) >= SMALLEST_LEAF]
        sizes = groups.sum(axis=0)
        scores = likeness_to_rest(u, groups) + small_class_lead(sizes - groups, fit.background)
        odds = fit.sharpness * scores + log_prior(np.maximum(sizes, USUAL_SIZE)) - by_looks
        groups = expit(np.maximum(odds + np.log(label_odds), -25))
    return groups, np.log1p(expit(odds) * (label_odds - 1)).sum(axis=0)


def births(x: np.ndarray, filed: csr_array, fit: Mixture, least_odds: float) -> np.ndarray:
    """Return (n,) each image's new class, or -1. Class 0 has the best evidence."""
    born = np.full(len(x), -1)
    u = unit(fit.metric(x))
    groups, evidence = grow(u, filed, fit, seeds(u, filed, fit))
    clustered = fit.q[:, fit.known : -1].sum(axis=1) > 0.5
    # A group that fitted nothing is no pose of anything, so it is enough that the labels do not speak against it.
    apart = fit.q[:, -1] @ groups >= np.maximum(groups.sum(axis=0) / 2, FEWEST_APART)
    passed = np.flatnonzero(evidence >= np.where(apart, 0, least_odds))
    for group in passed[np.argsort(-evidence[passed], kind="stable")]:
        members = groups[:, group] > 0.5
        if members.sum() >= SEED_SIZE and (clustered | (born >= 0))[members].mean() <= MOST_SHARED:
            born[members & (born < 0)] = born.max() + 1
    return born
