"""The survey's three families of estimators for the number of novel classes."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from sklearn.cluster import kmeans_plusplus
from sklearn.metrics import pairwise_distances, silhouette_score
from torch import Tensor

from novum.ml.baselines.given import classes_with_images
from novum.ml.baselines.learner import Learner, Task
from novum.ml.baselines.losses import cosines
from novum.ml.baselines.mcl import MCL
from novum.ml.baselines.part import Part
from novum.ml.hpdn.count import COUNTS
from novum.ml.metrics import novel_hits
from novum.ml.neighbours import one_hot
from novum.ml.vectors import unit

OUTPUTS = 100
SAMPLE, LLOYD_STEPS, RESTARTS = 3000, 30, 2
MOST_PROBES, ANCHOR_SHARE, SMALLEST_CLUSTER = 10, 0.6, 0.01


class Overclustering(MCL):
    def constraints(self, rows: np.ndarray) -> Tensor:
        """With no count to go by, the threshold that the known classes taught must do."""
        return (cosines(self.compared[self.in_pile(rows)]) > self.threshold).float()


def by_overclustering(task: Task) -> int:
    """Hsu et al.: give MCL far too many outputs, and count those that take at least an even share of the pile."""
    learner = Overclustering(
        replace(task, monitor=Part(task.monitor, "known", end=0.3)), task.form.network(task.settings.seed)
    )
    learner.fit()
    learner.task = replace(task, monitor=Part(task.monitor, "pile", start=0.3))
    learner.discover(OUTPUTS)
    sizes = learner.clusters(task.form.represent(learner.network, learner.pile)).bincount()
    return int((sizes >= len(learner.pile) / OUTPUTS).sum())


def by_accuracy(task: Task) -> int:
    """Vaze et al.: run K-means on all the images, and take the count at which the known classes come out best."""
    z, labels = _learn_and_sample(task, np.arange(task.given.shape[1] - 1), np.arange(task.given.shape[1]))
    known = labels < task.given.shape[1] - 1
    classes = len(np.unique(labels[known]))
    accuracy = {}
    for count in _counts(task, int((~known).sum())):
        clusters = constrained_k_means(z, np.full(len(z), -1), classes + count, task.settings.seed)
        accuracy[count] = novel_hits(clusters[known], labels[known], 0).mean()
    return _best(accuracy)


def by_probes(task: Task) -> int:
    """Han et al.: hold some known classes out of the training, and cluster them with the pile.

    The anchors among them are kept whole. The count lies midway between the one at which the others come out best
    and the one with the best silhouette, less the clusters that got next to nothing.
    """
    pile_label = task.given.shape[1] - 1
    classes = np.random.default_rng(task.settings.seed).permutation(classes_with_images(task.given))
    probes, trained = np.split(classes, [np.clip(len(classes) // 2, 2, MOST_PROBES)])
    z, labels = _learn_and_sample(task, trained, np.r_[probes, pile_label])
    anchors = np.full(len(z), -1)
    for cluster, label in enumerate(probes[: round(ANCHOR_SHARE * len(probes))]):
        anchors[labels == label] = cluster
    pile, free = labels == pile_label, anchors < 0
    checked, distances = free & ~pile, pairwise_distances(z[free])

    accuracy, validity = {}, {}
    for count in _counts(task, int(pile.sum())):
        clusters = constrained_k_means(z, anchors, len(probes) + count, task.settings.seed)
        accuracy[count] = novel_hits(clusters[checked], labels[checked], 0).sum()
        defined = 1 < len(np.unique(clusters[free])) < free.sum()
        validity[count] = silhouette_score(distances, clusters[free], metric="precomputed") if defined else -1
    count = (_best(accuracy) + _best(validity) + 1) // 2
    clusters = constrained_k_means(z, anchors, len(probes) + count, task.settings.seed)
    # A cluster that is mostly a probe class is no novel one, whatever strays from the pile it holds.
    sizes = np.bincount(clusters[pile], minlength=clusters.max() + 1)
    return int(((sizes > SMALLEST_CLUSTER * sizes.max()) & (2 * sizes > np.bincount(clusters))).sum())


ESTIMATORS: dict[str, Callable[[Task], int]] = {
    "overclustering": by_overclustering,
    "accuracy": by_accuracy,
    "probes": by_probes,
}


def constrained_k_means(z: np.ndarray, anchors: np.ndarray, k: int, seed: int) -> np.ndarray:
    """Return (n,) clusters of (n, d) unit rows. A row stays in its cluster of `anchors`, unless that is -1."""
    free, anchored = anchors < 0, anchors.max() + 1
    tries = []
    for restart in range(RESTARTS):
        seeds = kmeans_plusplus(z[free], min(k - anchored, free.sum()), random_state=(seed + restart) % 2**32)[0]
        centres, clusters = np.vstack([unit(one_hot(anchors, anchored).T @ z), seeds]), anchors
        for _ in range(LLOYD_STEPS):
            closeness = 2 * z @ centres.T - np.square(centres).sum(axis=1)
            clusters, before = np.where(free, closeness.argmax(axis=1), anchors), clusters
            if np.array_equal(clusters, before):
                break
            members = csr_array((np.ones(len(z), z.dtype), (clusters, np.arange(len(z)))), (len(centres), len(z)))
            sizes = members.sum(axis=1)[:, None]
            centres = np.where(sizes > 0, members @ z / np.maximum(sizes, 1), centres)
        tries.append((closeness[np.arange(len(z)), clusters].sum(), clusters))
    return max(tries, key=lambda each: each[0])[1]


def _learn_and_sample(task: Task, trained: np.ndarray, sampled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Learn the `trained` classes. Return the unit representations and labels of a sample of the `sampled` ones."""
    learner = Learner(
        replace(task, monitor=Part(task.monitor, "known", end=0.3)), task.form.network(task.settings.seed)
    )
    learner.known = np.flatnonzero(np.isin(learner.labels, trained))
    if len(trained) > 1:
        learner.fit()
    rows = np.random.default_rng(task.settings.seed).permutation(np.flatnonzero(np.isin(learner.labels, sampled)))
    # The first image of each label is always in, however rare that label.
    rows = rows[np.union1d(np.unique(learner.labels[rows], return_index=True)[1], np.arange(len(rows))[:SAMPLE])]
    return unit(task.form.represent(learner.network, rows).cpu().numpy()), learner.labels[rows]


def _counts(task: Task, most: int) -> Iterator[int]:
    counts = [count for count in (1, *COUNTS) if count <= most]
    for done, count in enumerate(counts):
        task.monitor.progress("cluster", 0.3 + 0.7 * done / len(counts))
        yield count


def _best(scores: dict[int, float]) -> int:
    """Too few clusters may spare the known classes and merge novel ones, so of equal scores the last count wins."""
    return max(reversed(scores), key=scores.__getitem__)
