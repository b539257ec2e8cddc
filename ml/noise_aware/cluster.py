"""Group the novel images into classes, and fit those beside the known ones."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from novum.ml.monitor import Monitor
from novum.ml.neighbours import one_hot, unit
from novum.ml.noise_aware.answers import heed
from novum.ml.noise_aware.cut import cut_tree
from novum.ml.noise_aware.extract import fit_novel, not_known
from novum.ml.noise_aware.grain import TREE_SHRINKAGE, Grain, learn_grain
from novum.ml.noise_aware.hierarchy import Hierarchy, build_hierarchy
from novum.ml.noise_aware.metric import learn_metric
from novum.ml.noise_aware.mixture import Mixture
from novum.ml.noise_aware.noise import PILE
from novum.ml.noise_aware.rare import add_rare_classes

# The log odds of being novel that a group of the fine cut needs.
SIFT_ODDS = 3.0
# A rare class is as likely to be a pose of some larger one.
RARE_STABILITY = 0.5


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

    def heeding(self, x: np.ndarray, filed: csr_array, certain: np.ndarray) -> Self:
        """Follow (n,) reviewers' answers. A cluster that they vouched for has no rival."""
        fit = heed(x, filed, self.fit, certain)
        stability = np.where(fit.q.argmax(axis=1) <= max(certain.max(), fit.known - 1), 1, self.stability)
        return replace(self, fit=fit, stability=stability, movement=self.movement + fit.movement)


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
    """Group what `fit` found novel, into `count` classes if given."""
    grain = known_grain(x, fit)
    # A fine cut comes first. It isolates the known images that came along, and they go back to their classes.
    novel = not_known(fit.q, fit.known)
    fine = cut_tree(novel_hierarchy(x, fit, novel, None), grain.finer(), None).groups if novel.any() else -1
    sifted = fit_novel(x, filed, regroup(fit, novel, fine), SIFT_ODDS, fit)
    monitor.progress("cluster", 0.5)

    novel, stability = candidates(filed, sifted, count), np.ones(len(x))
    groups, rival_counts = np.empty(0, int), np.zeros(1, int)
    if novel.any():
        cut = cut_tree(novel_hierarchy(x, sifted, novel, count), grain, count, rng)
        groups, rival_counts, stability[novel] = cut.groups, cut.rival_counts, cut.stability
    # Among n images, some group will look novel by chance at odds of about n.
    least_odds = float(np.log(len(x)))
    grouped = fit_novel(x, filed, regroup(sifted, novel, groups), None if count else least_odds, sifted, sifted=True)
    monitor.progress("cluster", 0.75)

    fit = grouped if count else add_rare_classes(x, filed, grouped, least_odds)
    verdicts, before = fit.q.argmax(axis=1), grouped.q.shape[1] - 1
    stability[verdicts < fit.known] = 1
    stability[(verdicts >= before) & (verdicts < fit.q.shape[1] - 1)] = RARE_STABILITY
    rare = fit.q.shape[1] - grouped.q.shape[1]
    return Clustering(
        fit=fit,
        stability=stability,
        # Half of the rivals go without the rare classes.
        rival_counts=rival_counts + rare * (1 - np.arange(len(rival_counts)) % 2),
        movement=sifted.movement + grouped.movement + (fit.movement if rare else []),
    )


def regroup(fit: Mixture, novel: np.ndarray, groups: ArrayLike) -> np.ndarray:
    """Return (n, c) the fit's known memberships, with the (n,) marked images put in `groups` instead."""
    labels = np.full(len(novel), -1)
    labels[novel] = groups
    return np.column_stack([fit.q[:, : fit.known] * ~novel[:, None], one_hot(labels, labels.max() + 1)])
