"""Group the novel images into classes, and fit those beside the known ones."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from novum.ml.monitor import Monitor
from novum.ml.neighbours import one_hot
from novum.ml.noise_aware.answers import heed
from novum.ml.noise_aware.births import births
from novum.ml.noise_aware.cut import cut_tree
from novum.ml.noise_aware.extract import fit_novel, not_known
from novum.ml.noise_aware.grain import TREE_SHRINKAGE, Grain, learn_grain
from novum.ml.noise_aware.hierarchy import Hierarchy, build_hierarchy
from novum.ml.noise_aware.metric import learn_metric
from novum.ml.noise_aware.mixture import Mixture
from novum.ml.noise_aware.noise import PILE
from novum.ml.vectors import unit

# The log odds of being novel that a group of the fine cut needs.
SIFT_ODDS = 3.0
# A birth is one of some hundred tries, and not of n, so it needs less. About one in five is a piece of a cluster.
BIRTH_DISCOUNT, BIRTH_STABILITY = 1.0, 0.8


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


def novel_hierarchy(x: np.ndarray, fit: Mixture, novel: np.ndarray, count: int | None) -> Hierarchy | None:
    if not novel.any():
        return None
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
    fine, _, _ = cut_novel(novel_hierarchy(x, fit, novel, None), novel, grain.finer(), None)
    sifted = fit_novel(x, filed, regroup(fit, fine, novel), SIFT_ODDS, fit)
    monitor.progress("cluster", 0.5)

    novel = candidates(filed, sifted, count)
    tree = novel_hierarchy(x, sifted, novel, count)
    groups, stability, rival_counts = cut_novel(tree, novel, grain, count, rng)
    # Among n images, some group will look novel by chance at odds of about n.
    least_odds = float(np.log(len(x)))
    fit = fit_novel(x, filed, regroup(sifted, groups, novel), None if count else least_odds, sifted, sifted=True)
    movement = sifted.movement + fit.movement
    monitor.progress("cluster", 0.75)

    born = births(x, filed, fit, least_odds - BIRTH_DISCOUNT)
    if count:
        # A newborn takes its place from the tree, so only a place that the tree would have left empty.
        born[born >= count - 1 - max(cut_novel(tree, novel, grain, None)[0].max(), 0)] = -1
    if new := born.max() + 1:
        q = fit.q[:, :-1]
        if count:
            groups, stability, rival_counts = cut_novel(tree, novel, grain, count - new, rng)
            q = regroup(sifted, groups, novel)
        fit = fit_novel(x, filed, np.column_stack([q * (born < 0)[:, None], one_hot(born, new)]), None, fit)
        movement += fit.movement
        if not count:
            # Half of the rivals go without the newborn classes.
            rival_counts = rival_counts - new * (np.arange(len(rival_counts)) % 2)
    verdicts = fit.q.argmax(axis=1)
    stability[verdicts < fit.known] = 1
    stability[np.isin(verdicts, fit.likeness.shape[1] - 1 - np.arange(new))] = BIRTH_STABILITY
    return Clustering(fit=fit, stability=stability, rival_counts=rival_counts, movement=movement)


def regroup(fit: Mixture, groups: np.ndarray, novel: np.ndarray) -> np.ndarray:
    """Return (n, c) the fit's known memberships, with the (n,) marked images put in their `groups` instead."""
    return np.column_stack([fit.q[:, : fit.known] * ~novel[:, None], one_hot(groups, groups.max() + 1)])


def cut_novel(
    tree: Hierarchy | None, novel: np.ndarray, grain: Grain, count: int | None, rng: np.random.Generator | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cut the tree of the (n,) marked images. Return (n,) groups or -1, (n,) stabilities, and the rivals' counts."""
    groups, stability = np.full(len(novel), -1), np.ones(len(novel))
    if tree is None:
        return groups, stability, np.zeros(1, int)
    cut = cut_tree(tree, grain, count, rng)
    groups[novel], stability[novel] = cut.groups, cut.stability
    return groups, stability, cut.rival_counts
