"""The collectors' mistakes: the chance of each given label for each true class.

A filing is one of L + 2 columns: a known class, the pile, or unlabelled. The last is evidence like any other, since
an image that nobody named is likelier to be novel in a collection where only known classes were named.
"""

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack
from scipy.special import gammaln

from novum.ml.labels import unlabelled

PILE, UNLABELLED = -2, -1
# How many images' worth the shared pattern may weigh against a class's own counts.
STRENGTHS = 30.0 * 2.0 ** np.arange(8)


def filings(given: csr_array) -> csr_array:
    """Return (n, L + 2) rows that sum to 1. A set of classes shares its row."""
    marks = hstack([given, csr_array(unlabelled(given)[:, None])], format="csr", dtype=np.float32)
    return csr_array(diags_array(1 / marks.sum(axis=1)) @ marks)


def label_chances(filed: csr_array, noise: np.ndarray) -> np.ndarray:
    """Return (n, c) the chance of each image's given label under each class of a (c, L + 2) noise model."""
    return filed @ noise.T


def expected_counts(filed: csr_array, q: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Return (c, L + 2) how often each class was filed where. Of a set, the member that fits takes the count."""
    return noise * (filed.T @ (q / label_chances(filed, noise))).T


def novel_pattern(counts: np.ndarray) -> np.ndarray:
    """Return (L + 2,) how novel images are filed, from (c, L + 2) counts. All known folders are alike."""
    total = counts.sum(axis=0)
    known = len(total) - 2
    pattern = np.array([*np.full(known, (total[:PILE].sum() + 0.5) / max(known, 1)), total[PILE] + 2, total[-1] + 0.5])
    return pattern / pattern.sum()


def known_pattern(counts: np.ndarray) -> np.ndarray:
    """Return (L, L + 2) the noise of the known classes if they shared their rates, from as many counts."""
    known = len(counts)
    stay = np.trace(counts)
    swap = max(counts[:, :PILE].sum() - stay, 0)
    pattern = np.full(counts.shape, (swap + 0.25) / max(known - 1, 1))
    # A known class is the one that its folder mostly holds, or the names would mean nothing.
    np.fill_diagonal(pattern, max(stay + 4, 2 * pattern.max(initial=0)))
    pattern[:, PILE:] = counts[:, PILE:].sum(axis=0) + 0.25
    return pattern / pattern.sum(axis=1, keepdims=True)


def pattern_strength(counts: np.ndarray, pattern: np.ndarray) -> float:
    """Choose the Dirichlet prior's weight by its evidence: high for random slips, low for confusions by likeness."""
    rows, columns = np.nonzero(counts > 0.01)
    prior, totals = STRENGTHS[:, None] * pattern[rows, columns], counts.sum(axis=1)
    evidence = (gammaln(prior + counts[rows, columns]) - gammaln(prior)).sum(axis=1)
    evidence += (gammaln(STRENGTHS[:, None]) - gammaln(STRENGTHS[:, None] + totals)).sum(axis=1)
    return float(STRENGTHS[evidence.argmax()])


def noise_model(counts: np.ndarray) -> np.ndarray:
    """Return (c, L + 2) P(filing | class) from the counts of the known classes, novel ones and background."""
    known = counts.shape[1] - 2
    pattern = np.empty(counts.shape)
    pattern[:known] = known_pattern(counts[:known])
    pattern[known:] = novel_pattern(counts[known:-1])
    # Junk may be filed like a novel image or like any image.
    pattern[-1] = (pattern[-1] + counts.sum(axis=0) / max(counts.sum(), 1)) / 2
    strength = pattern_strength(counts[:-1], pattern[:-1])
    model = counts + strength * pattern
    return (model / model.sum(axis=1, keepdims=True)).astype(np.float32)
