"""Judge an image by its looks alone, from plain arrays."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from novum.ml.noise_aware.mixture import Mixture, log_prior, softmax, with_background
from novum.ml.vectors import unit

VERSION = 1


@dataclass(frozen=True, kw_only=True)
class Predictor:
    """Maps (n, d) features to an embedding of e dimensions, and that to the chances of c labels and the background.

    Attributes:
        centre: (d,) Subtracted from the features.
        projection: (d, e - 1) Applied to what is left.
        lift: () The last coordinate, before the embedding is scaled to unit length.
        prototypes: (c, e) Of unit length.
        sizes: (c + 1,) How many images stand behind each label and the background.
        sharpness: () Log odds for each unit of likeness.
        background: () The likeness at which an image fits a label no better than it fits nothing.
    """

    centre: np.ndarray
    projection: np.ndarray
    lift: np.ndarray
    prototypes: np.ndarray
    sizes: np.ndarray
    sharpness: np.ndarray
    background: np.ndarray

    @classmethod
    def from_fit(cls, fit: Mixture, reduced: np.ndarray, mean: np.ndarray, axes: np.ndarray) -> Self:
        """Fold the reduction, `reduced = (x - mean) @ axes`, into the metric of a fit to those rows."""
        # The axes are orthogonal and of one length, so their scaled transpose undoes them.
        centre = mean + axes @ fit.metric.centre / np.square(axes[:, 0]).sum()
        return cls(
            centre=centre,
            projection=(axes @ fit.metric.whitening).astype(np.float32),
            lift=np.array(fit.metric.lift, np.float32),
            prototypes=unit(fit.q[:, :-1].T @ fit.metric(reduced)),
            sizes=fit.q.sum(axis=0),
            sharpness=np.array(fit.sharpness, np.float32),
            background=np.array(fit.background, np.float32),
        )

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        if arrays["version"] != VERSION:
            raise ValueError(f"This predictor has format {arrays['version']}, not {VERSION}. Run the job again.")
        return cls(**{field.name: arrays[field.name] for field in fields(cls)})

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"version": np.array(VERSION), **vars(self)}

    def embed(self, x: np.ndarray) -> np.ndarray:
        """Map (n, d) features to (n, e) unit rows."""
        projected = (x - self.centre).astype(np.float32) @ self.projection
        return unit(np.column_stack([projected, np.full(len(x), self.lift)]))

    def likeness(self, embedding: np.ndarray) -> np.ndarray:
        """Return (n, c) cosines. A class that kept no image is like nothing."""
        return embedding @ self.prototypes.T * np.minimum(self.sizes[:-1], 1)

    def chances(self, likeness: np.ndarray) -> np.ndarray:
        """Return (n, c + 1) the chance of each label, and last of fitting none."""
        scores = with_background(likeness, self.sizes[:-1], float(self.background))
        return softmax(self.sharpness * scores + log_prior(self.sizes))
