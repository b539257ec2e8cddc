"""What every method returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from novum.ml.tree import Tree

UNASSIGNED = -1


@dataclass(frozen=True, kw_only=True)
class Discovery:
    """Verdicts on n images. Labels 0 to L - 1 are the known classes, and L to L + K - 1 the clusters, largest first.

    Attributes:
        known_classes: L.
        labels: (n,) The verdicts, or `UNASSIGNED`.
        confidence: (n,) The chance that the verdict is right.
        runner_up: (n,) The next best label, or `UNASSIGNED` where there is none.
        runner_up_confidence: (n,) The chance that the runner-up is right.
        embedding: (n, d) The images in the space of the prototypes.
        prototypes: (L + K, d) One for each label. No cluster is empty.
        predictor: Plain arrays that are enough to judge another image, with their format under `version`.
        metrics: The method's own figures, fit for JSON.
        unusualness: (n,) From 0 to 1, how unlike every class and cluster an image is, if the method can say.
        tree: The clusters' tree, if the method has one and found a cluster. Group g of its cut at K is label L + g.
        questions: The rows that a reviewer had best look at, in that order, if the method can say.
    """

    known_classes: int
    labels: np.ndarray
    confidence: np.ndarray
    runner_up: np.ndarray
    runner_up_confidence: np.ndarray
    embedding: np.ndarray
    prototypes: np.ndarray
    predictor: dict[str, np.ndarray]
    metrics: dict[str, Any] = field(default_factory=dict)
    unusualness: np.ndarray | None = None
    tree: Tree | None = None
    questions: np.ndarray | None = None

    @property
    def clusters(self) -> int:
        return len(self.prototypes) - self.known_classes
