"""Carry reviewers' answers from the images that they saw to the groups that those images stand for.

This starts from the fit that the method makes without them, so what no answer touches stays as the reviewer saw it.
"""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import squareform

from novum.ml.labels import UNDECIDED
from novum.ml.neighbours import one_hot, random_walk, smooth, unit
from novum.ml.noise_aware.extract import fit_novel
from novum.ml.noise_aware.hierarchy import LEAF_SIZE, over_split
from novum.ml.noise_aware.metric import class_means
from novum.ml.noise_aware.mixture import Mixture

MOST_PARTS = 16
# This share of a cluster fits its parts too badly for an answer to say anything about the part.
STRAYS = 0.2
# A label whose home is elsewhere takes a cluster over once its parts are this share of it.
TAKEOVER = 0.3
APART = 1e3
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


def heed(x: np.ndarray, filed: csr_array, fit: Mixture, certain: np.ndarray) -> Mixture:
    """Fit again under (n,) renumbered answers. The number of an answer is its column in the new fit."""
    known, best, answered = fit.known, fit.q.argmax(axis=1), certain >= 0
    u, first_free = unit(fit.metric(x)), max(certain.max() + 1, known)
    clusters = {c: np.flatnonzero(best == c) for c in range(known, fit.likeness.shape[1]) if (best == c).any()}
    typicality = np.zeros(len(x))
    for cluster, rows in clusters.items():
        typicality[rows] = (1 + fit.likeness[rows, cluster].argsort().argsort()) / len(rows)
    # A vouched cluster is at home where its most typical answer lies.
    homes = {c: best[np.where(certain == c, typicality, -1).argmax()] for c in range(known, first_free)}

    labels = np.full(len(x), -1)
    for cluster, rows in clusters.items():
        labels[rows] = first_free + cluster
        if answered[rows].any():
            natives = [label for label, home in homes.items() if home == cluster]
            shared = share_out(u[rows], certain[rows], typicality[rows], natives)
            labels[rows[shared >= 0]] = shared[shared >= 0]
    labels = renumber(np.where(answered, certain, labels), known)
    q = one_hot(labels, max(labels.max() + 1, known))
    q[labels < 0, :known] = fit.q[labels < 0, :known]
    return fit_novel(x, filed, q, None, fit, certain=certain)


def share_out(u: np.ndarray, certain: np.ndarray, typicality: np.ndarray, natives: list[int]) -> np.ndarray:
    """Divide the (n, d) unit rows of one cluster among its answers. Return (n,) labels, or `UNDECIDED` for the rest.

    An answer takes its own small part of the cluster. The other parts go to the labels that are at home here, or that
    hold much of the cluster and are typical of it. So moving a few strays out moves nothing else.
    """
    v = smooth(u, random_walk(u))
    part = over_split(v, int(np.clip(len(u) // LEAF_SIZE, 2, MOST_PARTS)))
    members = one_hot(part, part.max() + 1)
    belonging = (u * unit((members.T @ u)[part] - u)).sum(axis=1)
    speaks = (certain >= 0) & ((belonging >= np.quantile(belonging, STRAYS)) | (typicality > 0.5))
    labels = np.full(len(u), UNDECIDED)
    for rows in (np.flatnonzero(part == p) for p in np.unique(part[speaks])):
        speakers = rows[speaks[rows]]
        labels[rows] = certain[speakers[(v[rows] @ v[speakers].T).argmax(axis=1)]]

    owners = [
        label
        for label in np.unique(labels[labels >= 0])
        if label in natives or ((labels == label).mean() >= TAKEOVER and typicality[certain == label].mean() > 0.5)
    ]
    rest = np.unique(part[labels < 0])
    if owners and len(rest):
        means = class_means(v, np.column_stack([labels[:, None] == owners, members[:, rest]]))
        labels[labels < 0] = np.array(owners)[adopt(means, len(owners))[np.searchsorted(rest, part[labels < 0])]]
    return labels


def adopt(means: np.ndarray, owners: int) -> np.ndarray:
    """Give each of the later (m, d) means to one of the first `owners`, by average linkage that keeps those apart."""
    distances = np.maximum(1 - means @ means.T, 0)
    distances[:owners, :owners] += APART
    groups = fcluster(linkage(squareform(distances, checks=False), "average"), owners, "maxclust")
    return (groups[owners:, None] == groups[:owners]).argmax(axis=1)
