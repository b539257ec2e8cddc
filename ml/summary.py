"""Describes the clusters of any method's discovery."""

from dataclasses import dataclass

import numpy as np

from novum.ml.neighbours import unit
from novum.ml.result import Discovery

EXAMPLES = 8
NEAREST_CLASSES = 3


@dataclass(frozen=True)
class ClusterSummary:
    """`members`, `typical` and `doubtful` are rows of the discovery. Likeness is the cosine."""

    members: np.ndarray
    cohesion: float
    typical: np.ndarray
    doubtful: np.ndarray
    nearest_known: list[tuple[int, float]]


def summarise_clusters(discovery: Discovery, private: np.ndarray | None = None) -> list[ClusterSummary]:
    """Images that are marked in (n,) `private` are never examples."""
    prototypes = unit(discovery.prototypes)
    summaries = []
    for label in range(discovery.known_classes, len(prototypes)):
        members = np.flatnonzero(discovery.labels == label)
        likeness = unit(discovery.embedding[members]) @ prototypes[label]
        to_known = prototypes[: discovery.known_classes] @ prototypes[label]
        shown = np.arange(len(members)) if private is None else np.flatnonzero(~private[members])
        public, closeness = members[shown], likeness[shown]
        summaries.append(
            ClusterSummary(
                members=members,
                cohesion=float(likeness.mean()),
                typical=public[np.argsort(-closeness, stable=True)[:EXAMPLES]],
                doubtful=public[np.lexsort((closeness, discovery.confidence[public]))[:EXAMPLES]],
                nearest_known=[(int(c), float(to_known[c])) for c in np.argsort(-to_known)[:NEAREST_CLASSES]],
            )
        )
    return summaries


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
