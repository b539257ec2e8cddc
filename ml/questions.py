"""Which images to show a reviewer: each one stands for as many doubtful images as no earlier answer does."""

import numpy as np
from scipy.sparse import csr_array

from novum.ml.labels import UNDECIDED, in_pile
from novum.ml.neighbours import one_hot, random_walk, smooth
from novum.ml.result import Discovery

MOST_QUESTIONS = 200
MOST_CANDIDATES = 2000
# The confidence cannot see that a grouping is wrong as a whole. So a question is worth this much more in a cluster,
# and this much more about an image that left the pile for a known class, where a missed class would hide.
CLUSTER_DOUBT, PILE_DOUBT, LEAST_DOUBT = 0.3, 0.1, 0.001


def next_questions(
    found: Discovery, given: csr_array, certain: np.ndarray, rows: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return those of `rows` to ask about, in order, from a discovery whose embedding has unit rows."""
    u, labels, answered = found.embedding[rows], found.labels[rows], certain[rows] != UNDECIDED
    unseen = np.where(labels >= found.known_classes, CLUSTER_DOUBT, PILE_DOUBT * in_pile(given)[rows])
    doubt = np.where(answered, 0, 1 - found.confidence[rows] + unseen + LEAST_DOUBT)
    return rows[choose_questions(u, labels, found.known_classes, doubt, rng)]


def choose_questions(
    u: np.ndarray, labels: np.ndarray, known: int, doubt: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return rows in the order of asking, by greedy facility location.

    An image is covered as far as its neighbourhood is like an answered image of its cluster or, outside the clusters,
    like a known class. The next question is the one that adds most to the cover, weighted by doubt. So it is typical of
    a doubtful group that nobody has looked at.

    Args:
        u: (n, d) Unit rows.
        labels: (n,) Verdicts, of which the first `known` are known classes.
        doubt: (n,) What it is worth to settle each image, and 0 if it is answered.
    """
    rows, cluster = np.flatnonzero(doubt > 0), np.maximum(labels - known, -1)
    if not len(rows):
        return rows
    # Priority sampling: a doubtful image is likelier to be drawn, and one that is not stands for those left out.
    priority = doubt[rows] / (1 - rng.random(len(rows)))
    order = np.argsort(-priority, kind="stable")
    rows, bar = rows[order[:MOST_CANDIDATES]], priority[order[MOST_CANDIDATES:]].max(initial=0)
    weights = np.maximum(doubt[rows], bar).astype(np.float32)

    neighbourhoods = smooth(u[rows], random_walk(u[rows]))

    def cover_by(others: np.ndarray) -> np.ndarray:
        return neighbourhoods @ u[others].T * (cluster[rows, None] == cluster[others])

    members = one_hot(labels, known).T
    known_means = members @ u / np.maximum(members.sum(axis=1, keepdims=True), 1)
    settled = np.hstack([cover_by(doubt == 0), neighbourhoods @ known_means.T * (cluster[rows, None] < 0)])
    # Entry (i, j) is what asking about j would add to the cover of i.
    added = np.maximum(cover_by(rows) - settled.max(axis=1, initial=0, keepdims=True), 0)
    gains, chosen = weights @ added, []
    for _ in range(min(MOST_QUESTIONS, len(rows))):
        chosen.append(best := gains.argmax())
        helped = np.flatnonzero(added[:, best])
        covered = np.minimum(added[helped], added[helped, best, None])
        added[helped] -= covered
        gains -= weights[helped] @ covered
        gains[best] = -np.inf
    return rows[chosen]
