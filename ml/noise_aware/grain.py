"""What counts as one class in this collection, learned from the known classes.

Every class has poses and backgrounds that a tree will split. Hiding known classes from the metric and building their
tree shows how firm such a split usually is, and a novel group is split only where it is firmer than that.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from novum.ml.neighbours import one_hot
from novum.ml.noise_aware.hierarchy import Hierarchy, build_hierarchy
from novum.ml.noise_aware.metric import learn_metric
from novum.ml.vectors import unit

FOLDS = 3
FOLD_CLASSES, CLASS_IMAGES, FOLD_IMAGES = 15, 400, 1200
TREE_SHRINKAGE = 0.1
# The overlap and contact of the top split within a class, where no known class shows them, and their weight in classes.
USUAL_SPLIT, USUAL_WEIGHT = (0.63, -1.2), 6.0
# A node stands for a hidden class when its F1 score against it is this high.
RECOVERED = 0.7

# The log odds that a split parts two classes, as a logistic model.
OVERLAP_WEIGHT, CONTACT_WEIGHT, SIDE_WEIGHT, SPLIT_BIAS = 9.0, 1.4, 0.6, -2.0
# Two sessions with one subject may share no neighbour at all, so less contact than this says no more.
NO_CONTACT = -3.8
# The smaller side's size at which it neither helps nor hinders a split.
USUAL_SIDE = 20
# The least spread of log class sizes, and rival guesses at the share of novel classes whose size is unlike the rest.
SIZE_SPREAD, ODD_SHARES = 0.18, (0.03, 0.3)
# The density of a log size about which nothing is known.
ANY_SIZE = 0.2
# An odd class is far likelier to be rare than to outnumber the known ones: log odds for each unit of log size.
OVERSIZE_COST = 1.3
# The spread of log class sizes that makes a long tail. Sizes from 1 to 6 have it.
LONG_TAIL = 0.5
# The overlap that a fine cut adds to the usual one.
FINER = 0.35


@dataclass(frozen=True, kw_only=True)
class Grain:
    """The usual `overlap` and `contact` of a split within a class, and (L,) the known classes' sizes."""

    overlap: float
    contact: float
    sizes: np.ndarray

    @property
    def long_tailed(self) -> bool:
        return len(self.sizes) > 2 and float(np.log1p(self.sizes).std(ddof=1)) > LONG_TAIL

    def finer(self) -> Self:
        """Return a grain that splits whatever might be two classes, of any size."""
        return replace(self, overlap=self.overlap + FINER, sizes=np.empty(0))

    def split_odds(self, tree: Hierarchy) -> np.ndarray:
        """Return (m - 1,) the log odds that each split parts two classes."""
        return (
            OVERLAP_WEIGHT * (self.overlap - tree.overlap)
            + CONTACT_WEIGHT * (self.contact - np.maximum(tree.contact, NO_CONTACT))
            + SIDE_WEIGHT * np.log(tree.sizes[tree.merges].min(axis=1) / USUAL_SIDE)
            + SPLIT_BIAS
        )

    def size_priors(self, tree: Hierarchy) -> list[np.ndarray]:
        """Return (2m - 1,) log priors of the nodes' sizes: if classes have any size, and if they are all alike."""
        priors = [np.full(len(tree.sizes), np.log(ANY_SIZE))]
        if len(self.sizes) > 1:
            logs = np.log1p(self.sizes)
            spread = np.sqrt(logs.var(ddof=1) + SIZE_SPREAD**2 + 0.5 / len(logs) ** 2)
            excess = np.log1p(tree.sizes / np.mean(tree.leaf >= 0)) - logs.mean()
            alike = np.exp(-0.5 * (excess / spread) ** 2) / (spread * np.sqrt(2 * np.pi))
            odd = ANY_SIZE * np.exp(-OVERSIZE_COST * np.maximum(excess - spread, 0))
            priors += [np.log((1 - share) * alike + share * odd) for share in ODD_SHARES]
        return priors


def learn_grain(x: np.ndarray, classes: np.ndarray, known: int, centre: np.ndarray) -> Grain:
    """Measure the grain on (n, d) rows with (n,) known classes, or -1 for an image in none."""
    q = one_hot(classes, known)
    splits: list[tuple[float, float]] = []
    for fold in range(min(FOLDS, known)):
        hidden = np.arange(fold, known, FOLDS)[:FOLD_CLASSES]
        each = min(CLASS_IMAGES, FOLD_IMAGES // len(hidden))
        rows = np.concatenate([np.flatnonzero(classes == c)[:each] for c in hidden])
        if len(rows):
            metric = learn_metric(x, np.delete(q, hidden, axis=1), centre, TREE_SHRINKAGE)
            splits += top_splits(build_hierarchy(unit(metric(x[rows]))), q[np.ix_(rows, hidden)])
    total = np.reshape(splits, (-1, 2)).sum(axis=0) + USUAL_WEIGHT * np.array(USUAL_SPLIT)
    overlap, contact = total / (len(splits) + USUAL_WEIGHT)
    return Grain(overlap=overlap, contact=contact, sizes=q.sum(axis=0))


def top_splits(tree: Hierarchy, q: np.ndarray) -> list[tuple[float, float]]:
    """Return the overlap and contact of the first split inside each class of (n, c) that the tree recovers."""
    leaves = len(tree.merges) + 1
    shared = tree.covers @ (one_hot(tree.leaf, leaves).T @ q)
    f1 = 2 * shared / (tree.sizes[:, None] + q.sum(axis=0))
    splits = f1.argmax(axis=0)[f1.max(axis=0) >= RECOVERED] - leaves
    return [(tree.overlap[split], tree.contact[split]) for split in splits if split >= 0]
