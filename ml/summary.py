"""Describes the clusters of any method's discovery."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import normalize

from novum.ml.result import Discovery

EXAMPLES = 8
NEAREST_CLASSES = 3
SILHOUETTE_SAMPLE = 4000  # The silhouette is quadratic in the images.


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
    prototypes = normalize(discovery.prototypes)
    summaries = []
    for label in range(discovery.known_classes, len(prototypes)):
        members = np.flatnonzero(discovery.labels == label)
        likeness = normalize(discovery.embedding[members]) @ prototypes[label]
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
    novel = np.flatnonzero(discovery.labels >= discovery.known_classes)
    sample = np.random.default_rng(0).permutation(novel)[:SILHOUETTE_SAMPLE]
    labels = discovery.labels[sample]
    if not 1 < len(np.unique(labels)) < len(sample):
        return None
    return float(silhouette_score(discovery.embedding[sample], labels, metric="cosine"))
