"""Look for classes too small to hold a branch of the tree, among the images that fit their verdicts worst."""

import numpy as np
from scipy.sparse import csr_array

from novum.ml.neighbours import nearest, one_hot, unit
from novum.ml.noise_aware.extract import fit_novel, not_known
from novum.ml.noise_aware.grain import TREE_SHRINKAGE
from novum.ml.noise_aware.metric import learn_metric
from novum.ml.noise_aware.mixture import Mixture
from novum.ml.noise_aware.noise import PILE
from novum.ml.noise_aware.novelty import overlaps

WORST_FITTING = 0.3
SEED_SIZE, MOST_SEEDS = 5, 12
# A seed claims the images that are this like it, as a share of its own members' likeness.
SEED_REACH = 0.6
# A pose of a cluster looks like a rare class too, but it overlaps that cluster by more than this.
MOST_OVERLAP = 0.3
FEWEST_IMAGES = 6


def tight_groups(u: np.ndarray) -> np.ndarray:
    """Pick separate groups of neighbours from (n, d) unit rows, tightest first. Return (n,) their numbers, or -1."""
    circles = np.column_stack([np.arange(len(u)), nearest(u, SEED_SIZE - 1)])
    means = u[circles].mean(axis=1)
    tightness = np.square(means).sum(axis=1)
    groups, claimed = np.full(len(u), -1), np.zeros(len(u), bool)
    for i in np.argsort(-tightness, kind="stable"):
        if not claimed[circles[i]].any() and groups.max() + 1 < MOST_SEEDS:
            groups[circles[i]], claimed[circles[i]] = groups.max() + 1, True
            claimed |= u @ means[i] > SEED_REACH * tightness[i]
    return groups


def add_rare_classes(x: np.ndarray, filed: csr_array, fit: Mixture, least_odds: float) -> Mixture:
    """Seed small groups, let them grow, and keep those that are novel and unlike every cluster."""
    best, members = fit.likeness.max(axis=1, initial=0), fit.q[:, :-1]
    suspects = not_known(fit.q, fit.known) | (filed[:, PILE:].sum(axis=1) > 0)
    suspects &= best < np.quantile(best, WORST_FITTING)
    if suspects.sum() < FEWEST_IMAGES:
        return fit
    metric = learn_metric(x, members * ~suspects[:, None], fit.metric.centre, TREE_SHRINKAGE)
    seeds = np.full(len(x), -1)
    seeds[suspects] = tight_groups(unit(metric(x[suspects])))
    grown = fit_novel(x, filed, with_groups(members, one_hot(seeds, seeds.max() + 1)), None, fit)

    old, q = members.shape[1], grown.q[:, :-1]
    overlap = overlaps(grown.metric(x), q)[old:, fit.known : old].max(axis=1, initial=0)
    rare = q[:, old:][:, (overlap < MOST_OVERLAP) & (q[:, old:].sum(axis=0) >= FEWEST_IMAGES)]
    return fit_novel(x, filed, with_groups(members, rare), least_odds, fit, sifted=True) if rare.size else fit


def with_groups(q: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Append (n, m) memberships to (n, c) others, which give way to them."""
    return np.column_stack([q * np.maximum(1 - groups.sum(axis=1, keepdims=True), 0), groups])
