"""Group the novel images into classes, and fit those beside the known ones."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from novum.ml.monitor import Monitor
from novum.ml.noise_aware.cut import cut_tree
from novum.ml.noise_aware.extract import fit_novel, not_known
from novum.ml.noise_aware.grain import TREE_SHRINKAGE, Grain, learn_grain
from novum.ml.noise_aware.hierarchy import Hierarchy, build_hierarchy
from novum.ml.noise_aware.metric import learn_metric
from novum.ml.noise_aware.mixture import Mixture
from novum.ml.noise_aware.neighbours import one_hot, unit
from novum.ml.noise_aware.noise import PILE

ROUNDS, STEPS = 2, 3


@dataclass(frozen=True, kw_only=True)
class Clustering:
    """The last fit to n images, and how far its grouping can be trusted.

    Attributes:
        stability: (n,) The share of the rival cuts that keep an image in its group, or 1 if it is not novel.
        rival_counts: How many groups the best cut had, and then each rival.
        movement: How far the prototypes moved at each step of each round.
    """

    fit: Mixture
    stability: np.ndarray
    rival_counts: np.ndarray
    movement: list[float]

    def stability_of_classes(self) -> np.ndarray:
        q = self.fit.q[:, :-1]
        return (self.stability @ q + 1e-3) / (q.sum(axis=0) + 1e-3)


def known_grain(x: np.ndarray, fit: Mixture) -> Grain:
    classes = np.where(not_known(fit.q, fit.known), -1, fit.q[:, : max(fit.known, 1)].argmax(axis=1))
    return learn_grain(x, classes, fit.known, fit.metric.centre)


def novel_hierarchy(x: np.ndarray, fit: Mixture, novel: np.ndarray, count: int | None) -> Hierarchy:
    # Only the known classes teach this metric, so that an earlier grouping cannot confirm itself.
    metric = learn_metric(x, fit.q[:, : fit.known], fit.metric.centre, TREE_SHRINKAGE)
    return build_hierarchy(unit(metric(x[novel])), count or 1)


def candidates(filed: csr_array, fit: Mixture, count: int | None) -> np.ndarray:
    """Mark (n,) the images to group. If the user counts on more classes than they could fill, the pile joins them."""
    novel = not_known(fit.q, fit.known)
    if count and novel.sum() < 2 * count:
        novel |= filed[:, PILE:].sum(axis=1) > 0
    return novel


def cluster(
    x: np.ndarray, filed: csr_array, fit: Mixture, count: int | None, rng: np.random.Generator, monitor: Monitor
) -> Clustering:
    """Group what `fit` found novel, into `count` classes if given. Each round builds its tree afresh."""
    known, grain = fit.known, known_grain(x, fit)
    stability, rival_counts, movement = np.ones(len(x)), np.zeros(1, int), []
    # Among n images, some group will look novel by chance at odds of about n.
    least_odds = None if count else float(np.log(len(x)))
    for done in range(ROUNDS):
        monitor.progress("cluster", (done + 1) / (ROUNDS + 2))
        novel, groups = candidates(filed, fit, count), np.full(len(x), -1)
        if novel.any():
            cut = cut_tree(novel_hierarchy(x, fit, novel, count), grain, count, rng if done == ROUNDS - 1 else None)
            groups[novel], rival_counts = cut.groups, cut.rival_counts
            stability[novel] = cut.stability
        q = np.column_stack([fit.q[:, :known] * ~novel[:, None], one_hot(groups, groups.max() + 1)])
        fit = fit_novel(x, filed, q, least_odds, STEPS)
        movement += fit.movement
    stability[fit.q.argmax(axis=1) < known] = 1
    return Clustering(fit=fit, stability=stability, rival_counts=rival_counts, movement=movement)
