"""The corrected loss (appendix E), whose mean over the given labels is the plain loss's mean over the true ones."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from novum.ml.noise import transition_matrix
from novum.ml.noise_aware.discovery import discover

# Q⁻¹ has negative entries, so an unbounded loss could be driven to minus infinity. Theorem 12 asks for a bounded one.
FLOOR = 0.01


def reconstruction(known_classes: int, rho: float, tau: float) -> Tensor:
    """Return R = Q⁻¹ (definition 9), for the known classes and the pile as one."""
    return torch.tensor(np.linalg.pinv(transition_matrix(known_classes, 1, rho, tau)), dtype=torch.float32)


def corrected_loss(logits: Tensor, e: Tensor, delta: Tensor, r: Tensor) -> Tensor:
    """Theorem 10: ℓ_R(x, ỹ) = Σ_y R[ỹ, y] ℓ(x, y), with equation 1's ℓ, averaged over the batch.

    `e` marks the (b, C + 1) given labels. A set of labels has the mean of their losses.
    """
    loss = -delta * (logits.softmax(dim=1) + FLOOR).log()
    return ((loss @ r.T * e).sum(dim=1) / e.sum(dim=1)).mean()


def estimate_rates(features: np.ndarray, given: csr_array, seed: int) -> tuple[float, float]:
    """Estimate ρ and τ from (n, d) features that have seen no label, by the default method's model of mistakes."""
    metrics = discover(features, given, seed=seed).metrics
    return metrics["rho"] or 0.0, metrics["tau"] or 0.0
