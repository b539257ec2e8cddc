"""What needs NumPy alone, so that the API can use it without loading SciPy."""

import numpy as np


def unit(x: np.ndarray) -> np.ndarray:
    """Scale the rows to unit length. A row of zeros stays as it is."""
    return x / np.maximum(np.linalg.norm(x, axis=-1, keepdims=True), 1e-12)
