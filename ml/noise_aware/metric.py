"""The metric that the classes teach: the cosine, after the spread within classes is made equal in every direction.

Pose, light and background vary within every class, so whitening turns them down for classes never seen as well
(within-class covariance normalisation).
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, qr
from scipy.linalg.lapack import strtri

DIMS, SUBSPACE_STEPS = 384, 3
LEAST_SPREAD = 1e-20
# The share of the covariance that is replaced by a sphere, however many images there are.
LEAST_SHRINKAGE = 0.05
# The sphere weighs as much as this many images for each dimension.
SPHERE_IMAGES = 0.25
# The square of the constant coordinate, as a share of a row's. Without it a class at the centre has no direction.
LIFT = 0.02
# The squared lift gains this over the dimension, since with few dimensions a direction alone says too little.
LOW_DIMS_LIFT = 4.0
EPSILON = 1e-6


@dataclass(frozen=True)
class Metric:
    """An affine map of (n, d) rows to (n, d + 1), where likeness is the cosine.

    Attributes:
        leverage: The weight of one image in the covariance.
    """

    centre: np.ndarray
    whitening: np.ndarray
    lift: float
    leverage: float

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.column_stack([(x - self.centre) @ self.whitening, np.full(len(x), self.lift, np.float32)])


def principal_axes(x: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean (d,) of (n, d) rows, and (d, at most DIMS) orthogonal axes that span most of their variance.

    The axes are scaled so that the total variance is 1. Whitening follows, so only their span matters, and a few
    steps of subspace iteration find that much faster than an eigendecomposition.
    """
    n, d = x.shape
    mean = x.mean(axis=0, dtype=float)
    centred = x - mean
    spread = float(np.linalg.norm(centred)) / np.sqrt(n)
    if spread < LEAST_SPREAD:
        spread = 1.0
    if d <= min(n, DIMS):
        return mean, np.eye(d) / spread
    centred = np.multiply(centred, 1 / spread, out=np.empty(x.shape, np.float32))
    if n <= DIMS:
        return mean, qr(centred.T, mode="economic")[0].astype(float) / spread
    covariance, axes = centred.T @ centred, rng.standard_normal((d, DIMS), np.float32)
    for _ in range(SUBSPACE_STEPS):
        axes = qr(covariance @ axes, mode="economic", check_finite=False)[0]
    return mean, axes.astype(float) / spread


def class_means(x: np.ndarray, q: np.ndarray) -> np.ndarray:
    """Return (c, d) the means of (n, d) rows under (n, c) memberships."""
    return q.T @ x / (q.sum(axis=0)[:, None] + EPSILON)


def balanced_centre(x: np.ndarray, q: np.ndarray, known: int) -> np.ndarray:
    """Return (d,) the mean of the class means, which a class that holds most of the images does not own.

    The columns of `q` after the `known` ones may be many parts of one class, so they share a bounded weight.
    """
    weights = np.minimum(q.sum(axis=0), 1)
    weights[known:] *= min(1, max(known, 3) / max(weights[known:].sum(), 1))
    return weights @ class_means(x, q) / (weights.sum() + EPSILON)


def learn_metric(x: np.ndarray, q: np.ndarray, centre: np.ndarray, least_shrinkage: float | None = None) -> Metric:
    """Whiten (n, d) rows of total variance 1 by their spread within the classes of (n, c) memberships."""
    d = x.shape[1]
    sizes, means = q.sum(axis=0), class_means(x, q)
    weighted = x * np.sqrt(q.sum(axis=1, keepdims=True))
    scatter = weighted.T @ weighted - (means.T * sizes) @ means
    freedom = float(np.maximum(sizes - 1, 0).sum())
    shrinkage = max(least_shrinkage or LEAST_SHRINKAGE, SPHERE_IMAGES * d / (SPHERE_IMAGES * d + freedom))
    leverage = (1 - shrinkage) / max(freedom, 1)
    # The floor keeps the covariance positive through rounding, even where every class is a point.
    sphere = max(float(np.trace(scatter)) / max(freedom, 1), 1e-2) / d
    covariance = leverage * scatter + shrinkage * sphere * np.eye(d, dtype=np.float32)
    whitening = strtri(cholesky(covariance, check_finite=False))[0]
    square = float(np.square((x[:: len(x) // 256 + 1] - centre) @ whitening).sum(axis=1).mean()) or 1.0
    return Metric(centre, whitening, float(np.sqrt((LIFT + LOW_DIMS_LIFT / d) * square)), leverage)


def held_out_likeness(z: np.ndarray, q: np.ndarray, leverage: float) -> np.ndarray:
    """Return (n, c) the cosine of each image to each class mean, as if neither mean nor metric had seen the image.

    Otherwise a wrong label vouches for itself. Taking an image's residual r out of a whitened covariance changes the
    inner product to <a, b> + gain <a, r> <r, b>, with gain = leverage / (1 - leverage <r, r>) (Sherman-Morrison).

    Args:
        z: (n, d) Rows in a metric that was learned from `q`.
        q: (n, c) Memberships. A row may sum to less than 1.
    """
    weight = q.sum(axis=1, keepdims=True)
    sums = q.T @ z
    mix = q / (q.sum(axis=0) + EPSILON) / (weight + EPSILON)  # r = z - mix @ sums
    gram = sums @ sums.T
    z_z, z_sums, mean_sums = np.einsum("nd,nd->n", z, z)[:, None], z @ sums.T, mix @ gram
    z_r = z_z - (mix * z_sums).sum(axis=1, keepdims=True)
    r_r = 2 * z_r - z_z + (mix * mean_sums).sum(axis=1, keepdims=True)
    gain = weight * leverage / np.maximum(1 - weight * leverage * r_r, 0.1)

    # From here on a class is the sum of its other images.
    r_others = z_sums - mean_sums - q * z_r
    z_others = z_sums - q * z_z + gain * z_r * r_others
    others_others = np.diag(gram) - 2 * q * z_sums + q * q * z_z + gain * r_others**2
    # The floor takes the cosine to 0 for a class that has no other image.
    return z_others / np.sqrt(np.maximum(others_others, 0.25 * z_z) * (z_z + gain * z_r**2))
