"""What a run says beside its verdicts: the collectors' mistakes, how sure the count is, and the tree."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from novum.ml.neighbours import one_hot, random_walk, smooth
from novum.ml.noise_aware.hierarchy import LEAF_SIZE, MOST_LEAVES, join, over_split
from novum.ml.noise_aware.mixture import Mixture
from novum.ml.noise_aware.noise import PILE, UNLABELLED, expected_counts
from novum.ml.tree import Tree
from novum.ml.vectors import unit

MOST_CONFUSIONS = 100
COUNT_COVERAGE = 0.9
# More than any distance between leaves, so that every cluster is whole before two of them merge.
APART = 4.0


def mistake_rates(filed: csr_array, fit: Mixture) -> dict[str, float | None]:
    """Estimate rho, the share misfiled, and tau, the share of those that cross between known and novel.

    A swap of two novel classes leaves no trace in the pile, so only the known classes can tell.
    """
    counts = expected_counts(filed, fit.q, fit.noise)[: fit.known]
    labelled = float(counts[:, :UNLABELLED].sum())
    wrong = max(labelled - float(np.trace(counts)), 0)
    return {
        "rho": wrong / labelled if labelled >= 0.5 else None,
        "tau": min(float(counts[:, PILE].sum()) / wrong, 1) if wrong >= 0.5 else None,
    }


def confusions(labels: np.ndarray, given: csr_array) -> list[dict[str, Any]]:
    """List where the images of each label were misfiled, commonest first. `share` is of that label's images."""
    known = given.shape[1] - 1
    judged = np.flatnonzero(labels >= 0)
    images, filed = given[judged].nonzero()
    true = labels[judged][images]
    wrong = ~np.isin(images, images[np.minimum(true, known) == filed])
    pairs, counts = np.unique(np.column_stack([true, filed])[wrong], axis=0, return_counts=True)
    sizes = np.bincount(labels[judged])
    return [
        {"true": int(true), "given": int(filed), "images": int(count), "share": float(count / sizes[true])}
        for true, filed, count in np.column_stack([pairs, counts])[np.argsort(-counts, kind="stable")[:MOST_CONFUSIONS]]
    ]


def count_report(found: int, rival_counts: np.ndarray, *, given: bool) -> dict[str, Any]:
    """Say how sure the count is, from the counts of the best cut (first) and of its rivals."""
    # The groups that proved not to be novel would have fallen out of the rival cuts too.
    counts = np.maximum(rival_counts - rival_counts[0] + found, min(found, 1)) if found else np.zeros(1)
    low, high = np.quantile(counts, [(1 - COUNT_COVERAGE) / 2, (1 + COUNT_COVERAGE) / 2], method="nearest")
    return {"found": found, "given": given, "low": min(int(low), found), "high": max(int(high), found)}


def cluster_tree(embedding: np.ndarray, clusters: np.ndarray, rows: np.ndarray) -> Tree | None:
    """Build a tree that passes through the (n,) clusters, where -1 is none. Only the given `rows` shape its leaves."""
    count = clusters.max() + 1
    if not count:
        return None
    leaf, means = np.full(len(clusters), -1), []
    owners: list[int] = []
    leaf_size = max(LEAF_SIZE, (clusters[rows] >= 0).sum() // MOST_LEAVES)
    for cluster in range(count):
        members = np.flatnonzero(clusters == cluster)
        shaping = np.intersect1d(members, rows)
        u = embedding[shaping if len(shaping) else members[:1]]
        v = smooth(u, random_walk(u))
        part = over_split(v, max(len(u) // leaf_size, min(len(u) // 2, 2)))
        centres = one_hot(part, part.max() + 1).T @ v / np.bincount(part)[:, None]
        used, nearest = np.unique((embedding[members] @ unit(centres).T).argmax(axis=1), return_inverse=True)
        leaf[members] = len(owners) + nearest
        means.append(centres[used])
        owners += [cluster] * len(used)
    return Tree(leaf, join(np.concatenate(means), APART * np.not_equal.outer(owners, owners)))
