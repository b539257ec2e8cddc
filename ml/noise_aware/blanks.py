"""Frames with nothing in them: a covered lens, a failed flash, a white-out. To a network they look like a class."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from novum.ml.methods import FrozenEncoder, Waiting

CELLS = 14  # To a side. Their means are free of sensor noise, and still show a speck of a specimen.
# In levels of 255. A blank is even and grey: open water and closed canopy are as even, but have a colour.
MOST_CONTRAST, MOST_COLOUR = 6, 8


def is_blank(pixels: np.ndarray) -> np.ndarray:
    """Mark (b,) the blank ones of (b, size, size, 3) bytes."""
    b, cell = len(pixels), pixels.shape[1] // CELLS
    rows = pixels[:, : CELLS * cell, : CELLS * cell].reshape(b, CELLS, cell, -1).sum(axis=2, dtype=np.int32)
    cells = rows.reshape(b, CELLS * CELLS, cell, 3).sum(axis=2) / cell**2
    return (np.ptp(cells, axis=1).max(axis=1) <= MOST_CONTRAST) & (np.ptp(cells.mean(axis=1), axis=1) <= MOST_COLOUR)


@dataclass
class MarksBlanks:
    """An encoder with one more column, 1 for a blank frame, so that the mark is stored with the features."""

    encoder: FrozenEncoder

    def __post_init__(self) -> None:
        self.size, self.key = self.encoder.size, f"{self.encoder.key}-marked"

    def prepare(self, waiting: Waiting) -> None:
        self.encoder.prepare(waiting)

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        return np.column_stack([self.encoder(pixels), is_blank(pixels)])


def junk(blank: np.ndarray, given: csr_array) -> np.ndarray:
    """Blank frames are junk, unless they are most of some known class: then they are what that class means."""
    known = given[:, :-1].astype(int)
    return blank & (2 * (blank @ known) <= known.sum(axis=0)).all()
