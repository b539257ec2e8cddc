"""Whether an image is the kind of picture that a collection holds at all.

A method's embedding keeps what tells the classes apart, and drops what would show that a photo is of something else.
So this looks at the encoder's own features, and measures what a sample of the collection cannot explain of them:

    distance(x) = x·x - k^T (G + ridge I)^-1 k,   with G the sample's inner products and k those of x with the sample.

That is a Mahalanobis distance with shrinkage. Its value for a sample image, as if held out, has a closed form.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri
from scipy.special import expit

from novum.ml.noise_aware.bursts import first_copy, witnesses

SAMPLE = 1500
SHRINKAGE = 0.3  # As a share of the mean variance.
# The border leaves out this share of the collection's own images, and at most the second of any one class.
OUTSIDE, OUTSIDE_OF_A_CLASS = 0.015, 0.15
# The border of a sample of this many images is twice as far out, since few images show little of their kind.
FEW = 5
STEEPNESS = 50  # Log odds for each unit of log distance.
TINY = 1e-12


def sample(labels: np.ndarray, events: np.ndarray) -> np.ndarray:
    """Choose rows of (n,) labels to learn from: one for an event, and every class in turn, so that rare ones count."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(labels >= 0))
    rows = rows[np.sort(np.unique(np.column_stack([labels, events])[rows], axis=0, return_index=True)[1])]
    rows = rows[np.argsort(labels[rows], kind="stable")]
    turn = np.arange(len(rows)) - np.searchsorted(labels[rows], labels[rows])
    return np.sort(rows[np.argsort(turn, kind="stable")[:SAMPLE]])


@dataclass(frozen=True)
class Territory:
    """
    Attributes:
        directions: (m, d) The sample, scaled so that it explains `|directions @ x|^2` of `x·x`.
        borders: (c,) For each class, the distance at which an image is as likely foreign as not.
    """

    directions: np.ndarray
    borders: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray, labels: np.ndarray, classes: int) -> Self:
        """Learn from the (m, d) features and (m,) labels of a `sample`."""
        if not len(x):
            return cls(x.astype(np.float32), np.full(classes, TINY))
        # An image would explain its own copy, or the next frame of its burst, and draw the border far too tight.
        rows = witnesses(x.astype(np.float32), first_copy(x), None, len(x), np.random.default_rng(0))
        x, labels = x[rows].astype(float), labels[rows]
        gram = x @ x.T
        ridge = max(SHRINKAGE * len(x) * x.var(axis=0).mean(), 1e-6 * gram.diagonal().mean(), TINY)
        root = dtrtri(cholesky(gram + ridge * np.eye(len(x)), lower=True), lower=True)[0]
        held_out = 1 / np.square(root).sum(axis=0) - ridge
        borders = np.full(classes, np.quantile(held_out, 1 - OUTSIDE))
        for label in np.unique(labels):
            own = np.quantile(held_out[labels == label], 1 - OUTSIDE_OF_A_CLASS, method="lower")
            borders[label] = max(borders[label], own)
        return cls(root.astype(np.float32) @ x.astype(np.float32), np.maximum(borders * (1 + FEW / len(x)), TINY))

    def foreign_chances(self, x: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return (b,) the chance that each of (b, d) features lies outside, given the (b,) classes nearest to them."""
        x = x.astype(np.float32)
        distance = np.square(x).sum(axis=1) - np.square(x @ self.directions.T).sum(axis=1)
        return expit(STEEPNESS * np.log(np.maximum(distance, TINY) / self.borders[labels]))
