"""Given labels, as every method takes them.

With L known classes, `given` is a sparse (images, L + 1) matrix of booleans whose last column is the pile.
A row with several marks is a set of classes. A row with none is unlabelled: nobody looked at the image.

Reviewers' answers are `certain`, a number for each image: `UNDECIDED`, `UNASSIGNED` for one that belongs nowhere, a
known class below L, or from L up one number for each cluster that they vouched for.
"""

from collections.abc import Collection, Sequence

import numpy as np
from scipy.sparse import csr_array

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
