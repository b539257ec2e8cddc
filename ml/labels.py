"""Given labels, as every method takes them.

With L known classes, `given` is a sparse (images, L + 1) matrix of booleans whose last column is the pile.
A row with several marks is a set of classes. A row with none is unlabelled: nobody looked at the image.

Reviewers' answers are `certain`, a number for each image: `UNDECIDED`, `UNASSIGNED` for one that belongs nowhere, a
known class below L, or from L up one number for each cluster that they vouched for.
"""

from collections.abc import Collection, Sequence

import numpy as np
from scipy.sparse import csr_array, hstack

from novum.ml.result import UNASSIGNED

UNDECIDED = -2


def given_matrix(labels: Sequence[Collection[int]], known_classes: int) -> csr_array:
    """Mark each image's classes, where the number `known_classes` stands for the pile."""
    starts = np.cumsum([0, *map(len, labels)])
    columns = np.fromiter((column for label in labels for column in sorted(label)), np.int64, starts[-1])
    return csr_array((np.ones(len(columns), bool), columns, starts), shape=(len(labels), known_classes + 1))


def in_pile(given: csr_array) -> np.ndarray:
    return given[:, -1].toarray()


def unlabelled(given: csr_array) -> np.ndarray:
    return np.diff(given.indptr) == 0


def contradicted(labels: np.ndarray, given: csr_array) -> np.ndarray:
    """Mark the labels that say a given label is wrong. Naming one class of a set does not."""
    pile = given.shape[1] - 1
    agrees = given[np.arange(len(labels)), np.clip(labels, 0, pile)]
    return ~agrees & (labels != UNASSIGNED) & ~unlabelled(given)


def after_review(
    given: csr_array,
    labels: np.ndarray,
    found: np.ndarray,
    answered: np.ndarray,
    vouched: np.ndarray,
    likeness: np.ndarray,
) -> tuple[csr_array, np.ndarray]:
    """Turn what reviewers decided, in this round or an earlier one, into `given` and `certain` for the next run.

    Whoever names, merges, splits or folds a cluster has seen its typical images, and not every stray. So the more
    typical half is certain, and the rest is not. Where the cluster is a known class by now, that class takes the place
    of the pile in its images' labels, or joins the folder that they came from.

    Args:
        given: (n, L + 1) The collectors' labels. L counts the clusters that were named in earlier rounds.
        labels: (n,) As the decisions leave them, numbered like `certain`, and `UNDECIDED` for a new image.
        found: (n,) As the method left them. A cluster that is still there has the same number as in `labels`.
        answered: (n,) Marks the images that were decided one by one.
        vouched: (n,) Marks the images that were decided with their whole cluster.
        likeness: (n,) Of each image to the prototype of its label in `found`.
    """
    known = given.shape[1] - 1
    sure = answered | (vouched & (labels == UNASSIGNED))
    for cluster, label in np.unique(np.column_stack([found, labels])[vouched], axis=0):
        rows = np.flatnonzero((found == cluster) & (labels == label))
        sure[rows[likeness[rows] >= np.median(likeness[rows])]] = True

    # "In that cluster" and "in a new one, not this" mean nothing to the next run unless a typical image goes along.
    compared = np.where(np.isin(labels, found), labels, found)[answered & (labels >= known)]
    for cluster in np.unique(compared[compared >= known]):
        rows = np.flatnonzero((found == cluster) & (labels == cluster))
        if len(rows) and not (sure[rows] & (likeness[rows] >= np.median(likeness[rows]))).any():
            sure[rows[likeness[rows].argmax()]] = True

    refiled = vouched & (labels >= 0) & (labels < known)
    marks = csr_array((refiled[refiled], (np.flatnonzero(refiled), labels[refiled])), shape=given.shape)
    pile = csr_array((in_pile(given) & ~refiled)[:, None])
    return csr_array(hstack([given[:, :known], pile]) + marks), np.where(sure, labels, UNDECIDED)
