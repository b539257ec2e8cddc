"""How well apart the clusters of any method's discovery lie."""

import numpy as np

from novum.ml.result import Discovery
from novum.ml.vectors import unit


def silhouette(discovery: Discovery) -> float | None:
    """Return the clusters' mean cosine silhouette, or None where it is not defined."""
    if discovery.clusters < 2:
        return None
    members = [discovery.labels == discovery.known_classes + cluster for cluster in range(discovery.clusters)]
    # The mean cosine to a cluster's images is the inner product with their mean, so no pair is ever formed.
    means = np.stack([unit(discovery.embedding[rows]).mean(axis=0) for rows in members])
    total = 0.0
    for cluster, rows in enumerate(members):
        if (size := rows.sum()) > 1:
            distances = 1 - unit(discovery.embedding[rows]) @ means.T
            own, nearest = distances[:, cluster] * size / (size - 1), np.delete(distances, cluster, 1).min(axis=1)
            total += float(np.sum((nearest - own) / np.maximum(np.maximum(own, nearest), 1e-6)))
    return total / sum(map(np.count_nonzero, members))
