"""Choose the nodes of a tree that are the classes. The cut need not be level, so tight and loose classes both fit.

A cut scores the log odds of every split above it, plus the log prior of every class's size, less a cost for each
image that it leaves out.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from novum.ml.neighbours import likeness_to_rest, one_hot
from novum.ml.noise_aware.grain import Grain
from novum.ml.noise_aware.hierarchy import Hierarchy

STRAY_COST = 0.12
# A given count is spent on large groups first, as under a Dirichlet prior of this strength on their shares.
BALANCE = 1.0
# Doubt about the grain moves all the odds at once. Each split has a doubt of its own as well.
GRAIN_DOUBT, SPLIT_DOUBT = 1.0, 2.0
RIVAL_CUTS = 24
# A leaf that is set apart to fill a given count is more often a piece of a class than a class.
SPARE_STABILITY = 0.4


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


def best_scores(tree: Hierarchy, odds: np.ndarray, priors: np.ndarray) -> list[np.ndarray]:
    """For each node, (r, p, k) the best scores with 0, 1, 2... groups under it, by dynamic programming from the leaves.

    Args:
        odds: (r, m - 1) Versions of the splits' log odds.
        priors: (p, 2m - 1) Versions of the nodes' log priors.
    """
    leaves, versions = len(tree.merges) + 1, (len(odds), len(priors))
    scores = [np.full((*versions, 2), -STRAY_COST * size) for size in tree.sizes[:leaves].tolist()]
    for leaf, score in enumerate(scores):
        score[..., 1] = priors[:, leaf]
    for node, children in enumerate(tree.merges, leaves):
        small, large = sorted((scores[child] for child in children), key=np.size)
        width = large.shape[-1]
        best = np.full((*versions, small.shape[-1] + width - 1), -np.inf)
        best[..., :width] = small[..., :1] + large
        # The split parts classes only if both of its sides hold one.
        parted = large + odds[:, node - leaves, None, None] * (np.arange(width) > 0)
        for count in range(1, small.shape[-1]):
            span = best[..., count : count + width]
            np.maximum(span, small[..., count, None] + parted, out=span)
        best[..., 1] = np.maximum(best[..., 1], priors[:, node])
        scores.append(best)
    return scores


def best_cuts(tree: Hierarchy, odds: np.ndarray, priors: np.ndarray, count: int | None) -> np.ndarray:
    """Return (r, m) each leaf's group, or -1, for each version of the odds, under whichever prior scores best."""
    leaves, scores = len(tree.merges) + 1, best_scores(tree, odds, priors)
    counts = np.array([min(count, leaves)]) if count else np.arange(1, leaves + 1)
    cuts = np.full((len(odds), leaves), -1)
    for version, groups in enumerate(cuts):
        prior, choice = divmod(scores[-1][version][:, counts].argmax(), len(counts))
        pending = [(2 * leaves - 2, counts[choice])]
        while pending:
            node, wanted = pending.pop()
            if wanted == 1 and scores[node][version, prior, 1] <= priors[prior, node]:
                groups[tree.covers[node]] = groups.max() + 1
            elif wanted:
                children = tree.merges[node - leaves]
                left, right = (scores[child][version, prior] for child in children)
                shares = np.arange(max(0, wanted - len(right) + 1), min(wanted + 1, len(left)))
                parted = odds[version, node - leaves] * ((shares > 0) & (shares < wanted))
                share = shares[(left[shares] + right[wanted - shares] + parted).argmax()]
                pending += zip(children, (share, wanted - share), strict=True)
    return cuts


def cut_tree(tree: Hierarchy, grain: Grain, count: int | None, rng: np.random.Generator | None = None) -> Cut:
    """Find the best cut, into `count` groups if given. With `rng`, also cut under perturbed odds to see what holds."""
    odds, priors = grain.split_odds(tree)[None], np.array(grain.size_priors(tree))
    spare = 0
    if count:
        if grain.long_tailed:
            # The classes that the tree does not show are then too small to show, and no halves of the large ones.
            spare = max(count - 1 - best_cuts(tree, odds, priors, None).max(), 0)
            count -= spare
        priors += BALANCE * np.log(tree.sizes)
    if rng is not None:
        doubts = rng.normal(0, GRAIN_DOUBT, (RIVAL_CUTS, 1)) + rng.normal(0, SPLIT_DOUBT, (RIVAL_CUTS, odds.size))
        odds = np.vstack([odds, odds + doubts])
    cuts = best_cuts(tree, odds, priors, count)
    groups = cuts[0].copy()
    stability = np.mean([agreement(groups, rival, tree.sizes[: len(groups)]) for rival in cuts], axis=0)
    misfits = worst_leaves(tree, groups, spare)
    groups[misfits], stability[misfits] = groups.max() + 1 + np.arange(len(misfits)), SPARE_STABILITY
    return Cut(
        groups=np.append(groups, -1)[tree.leaf],
        stability=np.append(stability, stability.mean())[tree.leaf],
        rival_counts=np.max(cuts, axis=1) + 1,
    )


def worst_leaves(tree: Hierarchy, groups: np.ndarray, count: int) -> np.ndarray:
    """Return up to `count` leaves, those least like any of (m,) groups, and leave each group its best."""
    member = one_hot(groups, groups.max() + 1)
    likeness = likeness_to_rest(tree.sums, member).max(axis=1) / tree.sizes[: len(groups)]
    order, best = likeness.argsort(kind="stable"), np.where(member, likeness[:, None], -np.inf).argmax(axis=0)
    return order[~np.isin(order, best)][:count]


def agreement(groups: np.ndarray, rival: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Mark (m,) the leaves that two cuts put in the same group, once their groups are matched one to one."""
    shared = (one_hot(groups, groups.max() + 1).T * sizes) @ one_hot(rival, rival.max() + 1)
    ours, theirs = linear_sum_assignment(shared, maximize=True)
    match = np.full(groups.max() + 1, -1)
    match[ours] = theirs
    return (match[groups] == rival) | (groups < 0) | (rival < 0)
