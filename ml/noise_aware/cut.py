"""Choose the nodes of a tree that are the classes. The cut need not be level, so tight and loose classes both fit.

A cut scores the log odds of every split above it, plus the log prior of every class's size, less a cost for each
image that it leaves out.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from novum.ml.neighbours import one_hot
from novum.ml.noise_aware.grain import Grain
from novum.ml.noise_aware.hierarchy import Hierarchy

STRAY_COST = 0.12
# A given count is spent on large groups first, as under a Dirichlet prior of this strength on their shares.
BALANCE = 2.0
# Doubt about the grain moves all the odds at once. Each split has a doubt of its own as well.
GRAIN_DOUBT, SPLIT_DOUBT = 1.0, 2.0
RIVAL_CUTS = 24


@dataclass(frozen=True, kw_only=True)
class Cut:
    """The best cut of a tree over n images, and how its rivals differ.

    Attributes:
        groups: (n,) Each image's group, or -1 for a stray.
        stability: (n,) The share of the rival cuts that keep the image in its group.
        rival_counts: How many groups each rival has.
    """

    groups: np.ndarray
    stability: np.ndarray
    rival_counts: np.ndarray


def best_scores(tree: Hierarchy, odds: np.ndarray, prior: np.ndarray) -> list[np.ndarray]:
    """For each node, the best score with 0, 1, 2... groups under it, by dynamic programming from the leaves up."""
    leaves = len(tree.merges) + 1
    scores = [np.array([-STRAY_COST * tree.sizes[leaf], prior[leaf]]) for leaf in range(leaves)]
    for node, (left, right) in enumerate(tree.merges, leaves):
        small, large = sorted((scores[left], scores[right]), key=len)
        best = np.full(len(small) + len(large) - 1, -np.inf)
        for count, row in enumerate(pair_scores(small, large, odds[node - leaves])):
            np.maximum(best[count : count + len(large)], row, out=best[count : count + len(large)])
        best[1] = max(best[1], prior[node])
        scores.append(best)
    return scores


def pair_scores(left: np.ndarray, right: np.ndarray, odds: float) -> np.ndarray:
    """Score every pair of counts. The split parts classes only if both of its sides hold one."""
    pairs = left[:, None] + right
    pairs[1:, 1:] += odds
    return pairs


def best_cut(tree: Hierarchy, odds: np.ndarray, priors: list[np.ndarray], count: int | None) -> np.ndarray:
    """Return (m,) each leaf's group, or -1, under whichever size prior gives the best score."""
    leaves = len(tree.merges) + 1
    options = []
    for prior in priors:
        scores = best_scores(tree, odds, prior)
        options.append((min(count, leaves) if count else 1 + int(scores[-1][1:].argmax()), scores, prior))
    count, scores, prior = max(options, key=lambda option: option[1][-1][option[0]])

    groups, pending = np.full(leaves, -1), [(2 * leaves - 2, count)]
    while pending:
        node, wanted = pending.pop()
        if wanted == 1 and scores[node][1] <= prior[node]:
            groups[tree.covers[node]] = groups.max() + 1
        elif wanted:
            left, right = tree.merges[node - leaves]
            pairs = pair_scores(scores[left], scores[right], odds[node - leaves])
            shares = np.arange(max(0, wanted - pairs.shape[1] + 1), min(wanted + 1, len(pairs)))
            share = shares[pairs[shares, wanted - shares].argmax()]
            pending += [(left, share), (right, wanted - share)]
    return groups


def cut_tree(tree: Hierarchy, grain: Grain, count: int | None, rng: np.random.Generator | None = None) -> Cut:
    """Find the best cut, into `count` groups if given. With `rng`, also cut under perturbed odds to see what holds."""
    odds, priors = grain.split_odds(tree), grain.size_priors(tree)
    if count:
        priors = [prior + BALANCE * np.log(tree.sizes) for prior in priors]
    groups = best_cut(tree, odds, priors, count)
    cuts = [groups]
    if rng is not None:
        doubts = rng.normal(0, GRAIN_DOUBT, (RIVAL_CUTS, 1)) + rng.normal(0, SPLIT_DOUBT, (RIVAL_CUTS, len(odds)))
        cuts += [best_cut(tree, odds + doubt, priors, count) for doubt in doubts]
    stability = np.mean([agreement(groups, rival, tree.sizes[: len(groups)]) for rival in cuts], axis=0)
    return Cut(
        groups=np.append(groups, -1)[tree.leaf],
        stability=np.append(stability, stability.mean())[tree.leaf],
        rival_counts=np.max(cuts, axis=1) + 1,
    )


def agreement(groups: np.ndarray, rival: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Mark (m,) the leaves that two cuts put in the same group, once their groups are matched one to one."""
    shared = (one_hot(groups, groups.max() + 1).T * sizes) @ one_hot(rival, rival.max() + 1)
    ours, theirs = linear_sum_assignment(shared, maximize=True)
    match = np.full(groups.max() + 1, -1)
    match[ours] = theirs
    return (match[groups] == rival) | (groups < 0) | (rival < 0)
