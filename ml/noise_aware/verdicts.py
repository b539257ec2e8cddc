"""A verdict for every image, from a fit to some of them."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from novum.ml.noise_aware.mixture import Mixture, posterior
from novum.ml.noise_aware.noise import filings, label_chances
from novum.ml.noise_aware.predictor import Predictor

BLOCK = 4096


@dataclass(frozen=True, kw_only=True)
class Judgement:
    """n images beside the c classes of a fit, of which the last is the background.

    Attributes:
        embedding: (n, e) Unit rows.
        q: (n, c) The posterior.
        unusualness: (n,) One less the likeness to the nearest class.
    """

    embedding: np.ndarray
    q: np.ndarray
    unusualness: np.ndarray


def pool_copies(given: csr_array, original: np.ndarray) -> csr_array:
    """Give all copies of a picture the set of their labels, so that they get one verdict."""
    n = len(original)
    copies = csr_array((np.ones(n, bool), (original, np.arange(n))), shape=(n, n))
    return csr_array(copies @ given)[original]


def judge(
    x: np.ndarray, given: csr_array, original: np.ndarray, rows: np.ndarray, fit: Mixture, predictor: Predictor
) -> Judgement:
    """Judge (n, d) features. The `rows` that the fit saw, and their copies, keep their held-out likenesses."""
    n = len(x)
    seen = np.full(n, -1)
    seen[rows] = np.arange(len(rows))
    seen = seen[original]
    filed = filings(pool_copies(given, original))
    embedding = np.empty((n, predictor.prototypes.shape[1]), np.float32)
    q, unusualness = np.empty((n, len(fit.noise)), np.float32), np.empty(n, np.float32)
    for start in range(0, n, BLOCK):
        block = slice(start, start + BLOCK)
        embedding[block] = predictor.embed(x[block])
        likeness = predictor.likeness(embedding[block])
        looks = predictor.chances(likeness)
        held_out = seen[block] >= 0
        likeness[held_out], looks[held_out] = fit.likeness[seen[block][held_out]], fit.looks[seen[block][held_out]]
        q[block] = posterior(looks, label_chances(filed[block], fit.noise))
        unusualness[block] = 1 - np.minimum(likeness.max(axis=1, initial=0), 1)
    return Judgement(embedding=embedding, q=q, unusualness=unusualness)


def runners_up(q: np.ndarray, columns: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (n,) the likeliest label beside each verdict, or -1 where there is none, and its chance.

    Label i is column `columns[i]` of the (n, c) posterior.
    """
    second, chance = np.empty(len(q), int), np.empty(len(q), np.float32)
    for start in range(0, len(q), BLOCK):
        block = slice(start, start + BLOCK)
        # Column 0 stands for "no other label".
        others = np.pad(q[block, columns], ((0, 0), (1, 0)))
        others[np.arange(len(others)), labels[block] + 1] = 0
        second[block], chance[block] = others.argmax(axis=1) - 1, others.max(axis=1)
    return second, chance
