"""The given labels as the papers have them: one for each image."""

import numpy as np
from scipy.sparse import csr_array


def single_labels(given: csr_array) -> np.ndarray:
    """Return (n,) labels, where L is the pile, and -1 stands for a set of labels or none."""
    labels, single = np.full(given.shape[0], -1), np.diff(given.indptr) == 1
    labels[single] = given.indices[given.indptr[:-1][single]]
    return labels


def classes_with_images(given: csr_array) -> np.ndarray:
    """Return the known classes that are some image's only label."""
    return np.setdiff1d(single_labels(given), [-1, given.shape[1] - 1])
