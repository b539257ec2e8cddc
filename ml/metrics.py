"""Scores a discovery against true classes. No method sees these."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from sklearn import metrics

from novum.ml.labels import contradicted, in_pile


def novel_hits(labels: np.ndarray, truth: np.ndarray, known_classes: int) -> np.ndarray:
    """Mark the novel images that are in their class's cluster, under the best one-to-one matching."""
    both = (labels >= known_classes) & (truth >= known_classes)
    if not both.any():
        return both
    cluster = np.unique(labels[both], return_inverse=True)[1]
    true_class = np.unique(truth[both], return_inverse=True)[1]
    rows, columns = linear_sum_assignment(metrics.cluster.contingency_matrix(cluster, true_class), maximize=True)
    match = np.full(cluster.max() + 1, -1)
    match[rows] = columns
    hits = np.zeros_like(both)
    hits[both] = match[cluster] == true_class
    return hits


def against_truth(labels: np.ndarray, truth: np.ndarray, given: csr_array) -> dict[str, float]:
    """Return every figure that these images define. True classes from L up are novel."""
    known_classes = given.shape[1] - 1
    novel, hits = truth >= known_classes, novel_hits(labels, truth, known_classes)
    scores: dict[str, float] = {"overall_accuracy": np.where(novel, hits, labels == truth).mean()}
    if novel.any():
        scores["novel_accuracy"] = hits[novel].mean()
    flagged, wrong = contradicted(labels, given), contradicted(truth, given)
    if flagged.any() or wrong.any():
        scores["label_error_f1"] = metrics.f1_score(wrong, flagged)
    if (pile := in_pile(given)).any():
        scores |= _on_pile(labels[pile], truth[pile], known_classes)
    return {name: float(score) for name, score in scores.items()}


def _on_pile(labels: np.ndarray, truth: np.ndarray, known_classes: int) -> dict[str, float]:
    hits = novel_hits(labels, truth, known_classes)
    homogeneity, completeness, v_measure = metrics.homogeneity_completeness_v_measure(truth, labels)
    scores = {
        "acc": hits.mean(),  # A known image in the pile counts as wrong.
        "nmi": metrics.normalized_mutual_info_score(truth, labels, average_method="geometric"),
        "ari": metrics.adjusted_rand_score(truth, labels),
        "homogeneity": homogeneity,
        "completeness": completeness,
        "v_measure": v_measure,
    }
    if recalls := [hits[truth == c].mean() for c in np.unique(truth[truth >= known_classes])]:
        scores["balanced_accuracy"] = np.mean(recalls)
    return scores
