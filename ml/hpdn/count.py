"""The number of novel classes, when the job does not give it (remark 2)."""

import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances, silhouette_score

from novum.ml import checkpoint
from novum.ml.monitor import Monitor

SAMPLE = 3000
MIN_POINTS_A_CLUSTER = 3
RESTARTS = 3
COUNTS = (*range(2, 13), 14, 16, 18, 20, 23, 26, 30, 35, 40, 50, 60, 80, 100)


def silhouettes(x: np.ndarray, seed: int, monitor: Monitor) -> dict[int, float]:
    """Score K-means on a sample of (n, d) points at each plausible count. Too few distinct points give no scores."""
    if saved := checkpoint.load(monitor, "count"):
        return saved["scores"]
    sample = x[np.random.default_rng(seed).permutation(len(x))[:SAMPLE]]
    most = min(len(sample) // MIN_POINTS_A_CLUSTER, len(np.unique(sample, axis=0)))
    distances = pairwise_distances(sample)
    scores = {}
    for count in (count for count in COUNTS if count <= most):
        monitor.progress("cluster", 0)
        # Near-duplicates can leave K-means with fewer clusters than it was asked for.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            labels = KMeans(count, n_init=RESTARTS, random_state=seed).fit_predict(sample)
        if len(np.unique(labels)) == count:
            scores[count] = float(silhouette_score(distances, labels, metric="precomputed"))
    checkpoint.save(monitor, "count", scores=scores)
    return scores
