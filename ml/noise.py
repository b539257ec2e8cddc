"""Simulated collectors, who misfile images as in section 5 of the HPDN paper."""

import numpy as np


def transition_matrix(known_classes: int, novel_classes: int, rho: float, tau: float) -> np.ndarray:
    """Return Q, where Q[i, j] is the chance that an image of class i is filed as j. Known classes come first.

    A share `rho` is misfiled, and a share `tau` of those crosses between known and novel. A class that is alone on its
    side has nothing to be swapped with, and keeps that part.
    """
    is_novel = np.arange(known_classes + novel_classes) >= known_classes
    side = np.where(is_novel, novel_classes, known_classes)
    q = np.where(is_novel[:, None] == is_novel, rho * (1 - tau) / np.maximum(side - 1, 1), rho * tau / side)
    np.fill_diagonal(q, 0)
    return q + np.diag(np.maximum(1 - q.sum(1), 0))


def misfile(truth: np.ndarray, known_classes: int, classes: int, rho: float, tau: float, seed: int) -> np.ndarray:
    """Draw a given label for each true class, where the number `known_classes` stands for the pile."""
    q = transition_matrix(known_classes, classes - known_classes, rho, tau)
    rng = np.random.default_rng(seed)
    filed = np.empty_like(truth)
    for true_class in range(classes):
        members = truth == true_class
        filed[members] = rng.choice(classes, members.sum(), p=q[true_class])
    return np.minimum(filed, known_classes)
