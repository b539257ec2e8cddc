"""Carry reviewers' answers from the images that they saw to the groups that those images stand for.

This starts from the fit that the method makes without them, so what no answer touches stays as the reviewer saw it.
"""

import numpy as np
from scipy.sparse import csr_array

from novum.ml.labels import UNDECIDED
from novum.ml.neighbours import one_hot, random_walk, smooth
from novum.ml.noise_aware.extract import SAME_CLASS, fit_novel
from novum.ml.noise_aware.hierarchy import LEAF_SIZE, join, over_split
from novum.ml.noise_aware.metric import class_means
from novum.ml.noise_aware.mixture import Mixture
from novum.ml.noise_aware.novelty import overlaps
from novum.ml.tree import Tree
from novum.ml.vectors import unit

MOST_PARTS = 16
# An image that ranks this low, in its cluster and in its part of it, stands for nothing but itself.
STRAY_RANK = 0.2
# A label whose home is elsewhere may take a cluster over once this share of it lies in answered parts.
TAKEOVER = 0.2
# The log odds for an answer's label, on the image itself and on the rest of its part. Without the second, the fit
# would hand an unusual pose back to the class that it looks like.
CERTAIN, HINT = 1e6, 4.0
# A vouched cluster of fewer images than the first is seeded with the second number around each answer.
SMALL_CLASS, SEED_SIZE = 16, 6
STEPS = 6
# So many of each label's answers join the evidence, even from bursts or beyond the sample.
ANSWERS_A_LABEL = 10


def renumber(certain: np.ndarray, known: int) -> np.ndarray:
    """Number the clusters of (n,) answers from `known` up, with no gaps."""
    numbers = certain.astype(int)
    numbers[certain >= known] = known + np.unique(certain[certain >= known], return_inverse=True)[1]
    return numbers


def answers_by_original(certain: np.ndarray, original: np.ndarray) -> np.ndarray:
    """Give the unanswered copies of a picture an answer that one of the others got."""
    shared = np.full(len(certain), UNDECIDED)
    np.maximum.at(shared, original, certain)
    return np.where(certain == UNDECIDED, shared[original], certain)


def with_answered(rows: np.ndarray, certain: np.ndarray) -> np.ndarray:
    """Add to the `rows` that count as evidence, so that every label that a reviewer gave is among them."""
    for label in np.unique(certain[certain >= 0]):
        if (certain[rows] == label).sum() < ANSWERS_A_LABEL:
            rows = np.union1d(rows, np.flatnonzero(certain == label)[:ANSWERS_A_LABEL])
    return rows


def ranks(values: np.ndarray) -> np.ndarray:
    """Return (n,) the share of the values that each one is at least as large as."""
    return (1 + values.argsort().argsort()) / len(values)


def heed(x: np.ndarray, filed: csr_array, fit: Mixture, certain: np.ndarray) -> Mixture:
    """Fit again under (n,) renumbered answers. The number of an answer is its column in the new fit."""
    known, best, answered = fit.known, fit.q.argmax(axis=1), certain >= 0
    u, first_free = unit(fit.metric(x)), max(certain.max() + 1, known)
    clusters = {c: np.flatnonzero(best == c) for c in range(known, fit.likeness.shape[1]) if (best == c).any()}
    typicality = np.zeros(len(x))
    for cluster, rows in clusters.items():
        typicality[rows] = ranks(fit.likeness[rows, cluster])
    # A vouched cluster is at home where its most typical answer lies.
    homes = {c: best[np.where(certain == c, typicality, -1).argmax()] for c in range(known, first_free)}

    labels, spoken_for = np.full(len(x), -1), np.zeros(len(x), bool)
    for cluster, rows in clusters.items():
        labels[rows] = first_free + cluster
        if answered[rows].any():
            natives = [label for label, home in homes.items() if home == cluster]
            shared, spoken_for[rows] = share_out(u[rows], certain[rows], typicality[rows], natives)
            labels[rows[shared >= 0]] = shared[shared >= 0]
    labels = renumber(np.where(answered, certain, labels), known)
    q = one_hot(labels, max(labels.max() + 1, known))
    q[labels < 0, :known] = fit.q[labels < 0, :known]
    hints = np.pad(q * np.where(answered, CERTAIN, HINT * spoken_for)[:, None], ((0, 0), (0, 1)))
    return fit_with_new_classes(x, filed, u, q, hints.astype(np.float32), certain)


def fit_with_new_classes(
    x: np.ndarray, filed: csr_array, u: np.ndarray, q: np.ndarray, hints: np.ndarray, certain: np.ndarray
) -> Mixture:
    """Fit (n, c) memberships, in which a vouched cluster of a few images starts from its answers' neighbours.

    Any handful of a class can grow into half of it. So one that ends up as another class's double keeps only the
    images that it came with.
    """
    known, seeded = filed.shape[1] - 2, q.copy()
    small = [c for c in range(known, certain.max() + 1) if q[:, c].sum() < SMALL_CLASS]
    for row in np.flatnonzero(np.isin(certain, small)):
        near = np.argsort(u @ -u[row])[:SEED_SIZE]
        seeded[near[certain[near] < 0]] = q[row]
    fit = fit_novel(x, filed, seeded, None, hints=hints, steps=STEPS)

    overlap = overlaps(fit.metric(x), fit.q[:, :-1])
    np.fill_diagonal(overlap, 0)
    doubles = [c for c in small if overlap[c].max() > SAME_CLASS and fit.q[:, c].sum() > 2 * q[:, c].sum()]
    if not doubles:
        return fit
    hints[:, doubles] -= CERTAIN * (1 - q[:, doubles])
    return fit_novel(x, filed, q, None, hints=hints, steps=STEPS)


def share_out(
    u: np.ndarray, certain: np.ndarray, typicality: np.ndarray, natives: list[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Divide the (n, d) unit rows of one cluster among its answers.

    An answer takes its own small part of the cluster. The other parts go to the labels that are at home here, or whose
    answers are typical of the cluster. So moving a few strays out moves nothing else.

    Returns:
        (n,) The labels, with `UNDECIDED` for what stays as it was, and (n,) marks on the parts that hold an answer.
    """
    v = smooth(u, random_walk(u))
    part = over_split(v, int(np.clip(len(u) // LEAF_SIZE, 2, MOST_PARTS)))
    members = one_hot(part, part.max() + 1)
    belonging = (u * unit((members.T @ u)[part] - u)).sum(axis=1)
    speaks = (certain >= 0) & (ranks(belonging) * typicality > STRAY_RANK**2)
    labels = np.full(len(u), UNDECIDED)
    for rows in (np.flatnonzero(part == p) for p in np.unique(part[speaks])):
        speakers = rows[speaks[rows]]
        labels[rows] = certain[speakers[(v[rows] @ v[speakers].T).argmax(axis=1)]]

    spoken_for, rest = labels >= 0, np.unique(part[labels < 0])
    owners = [
        label
        for label in np.unique(labels[labels >= 0])
        if label in natives or (spoken_for.mean() >= TAKEOVER and typicality[certain == label].mean() > 0.5)
    ]
    if owners and len(rest):
        means = class_means(v, np.column_stack([labels[:, None] == owners, members[:, rest]]))
        labels[labels < 0] = np.array(owners)[adopt(means, len(owners))[np.searchsorted(rest, part[labels < 0])]]
    return labels, spoken_for


def adopt(means: np.ndarray, owners: int) -> np.ndarray:
    """Give each of the later (m, d) means to one of the first `owners`, by average linkage that keeps those apart."""
    parts = np.arange(len(means))
    # Averaged over any two groups, this still outweighs every distance.
    apart = 2 * len(means) ** 2 * np.outer(parts < owners, parts < owners)
    groups = Tree(parts, join(means, apart)).cut(owners)
    return (groups[owners:, None] == groups[:owners]).argmax(axis=1)
