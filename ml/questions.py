"""Which images to show a reviewer: each one stands for as many doubtful images as no earlier answer does."""

import numpy as np

from novum.ml.neighbours import random_walk, smooth

MOST_QUESTIONS = 200
MOST_CANDIDATES = 2000


def choose_questions(u: np.ndarray, doubt: np.ndarray, answered: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return rows in the order of asking, by greedy facility location.

    An image is covered as far as the nearest answer is like its neighbourhood. The next question is the one that adds
    most to the cover, weighted by doubt, so it is typical of a doubtful group that nobody has looked at.

    Args:
        u: (n, d) Unit rows.
        doubt: (n,) What it is worth to settle each image, above 0.
        answered: (n,) Marks the images that are settled.
    """
    rows = np.flatnonzero(~answered)
    if not len(rows):
        return rows
    # Priority sampling: a doubtful image is likelier to be drawn, and one that is not stands for those left out.
    priority = doubt[rows] / (1 - rng.random(len(rows)))
    order = np.argsort(-priority, kind="stable")
    rows, bar = rows[order[:MOST_CANDIDATES]], priority[order[MOST_CANDIDATES:]].max(initial=0)
    weights = np.maximum(doubt[rows], bar).astype(np.float32)

    neighbourhoods = smooth(u[rows], random_walk(u[rows]))
    cover = (neighbourhoods @ u[answered].T).max(axis=1, initial=0, keepdims=True)
    # Entry (i, j) is what asking about j would add to the cover of i.
    added = np.maximum(neighbourhoods @ u[rows].T - cover, 0)
    gains, chosen = weights @ added, []
    for _ in range(min(MOST_QUESTIONS, len(rows))):
        chosen.append(best := gains.argmax())
        helped = np.flatnonzero(added[:, best])
        covered = np.minimum(added[helped], added[helped, best, None])
        added[helped] -= covered
        gains -= weights[helped] @ covered
        gains[best] = -np.inf
    return rows[chosen]
