"""A second look before a photo from the pile is given a known class: it may be the only one of a new class.

The softmax only asks which class is nearest. This asks whether the photo is as near as that class's own photos are.
"""

import numpy as np
from scipy.sparse import csr_array

from novum.ml.labels import in_pile

# Before any photo is seen, a pile is thought to hold this many strangers, and this many images of known classes.
STRANGERS, MISFILED = 1.0, 3.0
FEWEST_MEMBERS = 3
LEAST_SPREAD = 0.02


def stranger_chances(best: np.ndarray, likeness: np.ndarray, given: csr_array, rows: np.ndarray) -> np.ndarray:
    """Return (n,) the chance that an image leaving the pile for a known class is not of it, and 0 for other images.

    Args:
        best: (n,) The likeliest class of each image.
        likeness: (n,) To that class.
        rows: The images that count as evidence.
    """
    known = given.shape[1] - 1
    is_known = best < known
    agrees = is_known & given[np.arange(len(best)), np.minimum(best, known)]
    leaving, members = is_known & ~agrees & in_pile(given), rows[agrees[rows]]

    usual = np.full(known, np.nan)
    for c in np.flatnonzero(np.bincount(best[members]) >= FEWEST_MEMBERS):
        usual[c] = np.median(likeness[members[best[members] == c]])
    strays = np.abs(likeness[members] - usual[best[members]])
    spread = max(1.48 * float(np.nanmedian(strays)), LEAST_SPREAD) if np.isfinite(strays).any() else 1.0

    # A member falls short as Student's t with 4 degrees of freedom, and a stranger by anything up to the whole.
    own = usual[best[leaving]]
    shortfall = np.maximum(own - likeness[leaving], 0) / spread
    if_member = np.nan_to_num(0.375 * (1 + shortfall**2 / 4) ** -2.5 / spread * np.maximum(own, spread), nan=1.0)
    others = max(int(leaving[rows].sum()) - 1, 0) + MISFILED
    chances = np.zeros(len(best), np.float32)
    chances[leaving] = STRANGERS / (STRANGERS + others * if_member)
    return chances
