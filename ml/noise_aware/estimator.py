"""The method as a scikit-learn estimator."""

from collections.abc import Hashable, Iterable, Mapping
from itertools import count
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from novum.ml.labels import UNDECIDED, given_matrix
from novum.ml.noise_aware.discovery import discover
from novum.ml.noise_aware.predictor import Predictor
from novum.ml.result import UNASSIGNED


class NoiseAwareDiscovery(BaseEstimator):
    """Finds novel classes and corrects wrong labels, on any feature matrix.

    Args:
        novel_classes: How many there are. None: estimated.
        pile: The label of the images that were filed as novel.
        random_state: The seed.

    Attributes:
        known_classes_: (L,) The labels in `y` other than the pile, sorted.
        clusters_: (K,) The clusters' names, largest first: "novel-1", "novel-2" and so on, or as answered.
        classes_: (L + K + 1,) Both of those, and last None, which means unassigned.
        labels_: (n,) The verdicts on the fitted rows, which weigh the given labels too.
        confidence_: (n,) The chance that each is right.
        questions_: The rows whose answers would help most, in that order.
        discovery_: The whole result, whose labels index `classes_`.
    """

    def __init__(self, novel_classes: int | None = None, *, pile: Hashable = "novel", random_state: int = 0) -> None:
        self.novel_classes = novel_classes
        self.pile = pile
        self.random_state = random_state

    def fit(
        self, X: Any, y: Iterable[Any] | None = None, groups: Any = None, answers: Mapping[int, Hashable] | None = None
    ) -> Self:
        """Fit to (n, d) features.

        Each of `y` is a class, the pile, a set or list of those, or None or NaN for an unlabelled row. Rows that share
        one of `groups` count as one piece of evidence. `answers` maps rows to what they surely are: a known class,
        None for nothing, or any other name for a cluster, which then bears that name.
        """
        X = validate_data(self, X, dtype=[np.float32, np.float64])
        labels = [set()] * len(X) if y is None else [as_set(label) for label in y]
        known = sorted(set().union(*labels) - {self.pile}, key=lambda name: (isinstance(name, str), name))
        column = {name: index for index, name in enumerate([*known, self.pile])}
        given = given_matrix([[column[name] for name in label] for label in labels], len(known))
        answers, certain = answers or {}, np.full(len(X), UNDECIDED)
        numbers: dict[Hashable, int] = {None: UNASSIGNED} | {name: column[name] for name in known}
        for row, name in answers.items():
            certain[row] = numbers.setdefault(name, len(numbers))
        found = discover(
            X, given, novel_classes=self.novel_classes, seed=self.random_state, groups=groups, certain=certain
        )

        named = {found.labels[row]: name for row, name in answers.items()}
        free_names = (name for number in count(1) if (name := f"novel-{number}") not in column | numbers)
        clusters = [named[c] if c in named else next(free_names) for c in range(len(known), len(found.prototypes))]
        self.classes_ = np.array([*known, *clusters, None], object)
        self.known_classes_, self.clusters_ = self.classes_[: len(known)], self.classes_[len(known) : -1]
        self.labels_, self.confidence_, self.discovery_ = self.classes_[found.labels], found.confidence, found
        self.questions_ = found.questions
        return self

    def fit_predict(
        self, X: Any, y: Iterable[Any] | None = None, groups: Any = None, answers: Mapping[int, Hashable] | None = None
    ) -> np.ndarray:
        return self.fit(X, y, groups, answers).labels_

    def predict(self, X: Any) -> np.ndarray:
        """Return (n,) one of `classes_` for each new row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return (n, L + K + 1) the chances of `classes_`, from the features alone."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=[np.float32, np.float64], reset=False)
        predictor = Predictor.from_arrays(self.discovery_.predictor)
        return predictor.chances(predictor.likeness(predictor.embed(X)))


def as_set(label: Any) -> set[Any]:
    members = label if isinstance(label, set | frozenset | list | tuple | np.ndarray) else [label]
    names = (name.item() if isinstance(name, np.generic) else name for name in members)
    return {name for name in names if name is not None and not (isinstance(name, float) and np.isnan(name))}
