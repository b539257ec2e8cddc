"""A job's images with their labels as decided, and the chances of each label for a new image."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from novum.ml.identify.territory import TINY, Territory
from novum.ml.vectors import unit

VERSION = 1
# The log odds of an image's own class against a usual other one. Under it, confidence comes close to accuracy.
MARGIN = 10.0
SIZE_WEIGHT = 0.25  # The exponent of a class's size in its prior.
NEIGHBOURS = 10
# An image this much nearer than images usually are to their prototype is the same picture.
SAME_PICTURE = 0.02
GAP_SAMPLE = 2000


@dataclass(frozen=True, kw_only=True)
class Gallery:
    """n images in e dimensions, of c classes. Distances are squared.

    Attributes:
        embedding: (n, e)
        lengths: (n,) The squared lengths of its rows.
        labels: (n,) From 0 to c - 1, or -1 for an image in no class.
        decided: (n,) Marks the labels that a reviewer gave or confirmed.
        prototypes: (c, e)
        sizes: (c,)
        spread: () The usual distance of an image to its prototype.
        gap: () How much farther the other prototypes usually are.
    """

    embedding: np.ndarray
    lengths: np.ndarray
    labels: np.ndarray
    decided: np.ndarray
    prototypes: np.ndarray
    sizes: np.ndarray
    spread: np.ndarray
    gap: np.ndarray
    territory: Territory

    @classmethod
    def fit(cls, embedding: np.ndarray, labels: np.ndarray, decided: np.ndarray, territory: Territory) -> Self:
        embedding, classes = embedding.astype(np.float32), len(territory.borders)
        lengths, rows = np.einsum("ne,ne->n", embedding, embedding), np.flatnonzero(labels >= 0)
        members = csr_array((np.ones(len(rows), np.float32), (labels[rows], rows)), shape=(classes, len(labels)))
        sizes = members.sum(axis=1)
        prototypes = members @ embedding / np.maximum(sizes, 1)[:, None]
        if np.allclose(lengths, 1, atol=0.01):  # The method compares by the cosine.
            prototypes = unit(prototypes)
        rows = rows[:: len(rows) // GAP_SAMPLE + 1]
        distances = _distances(embedding[rows], prototypes, np.square(prototypes).sum(axis=1))
        spread = distances[np.arange(len(rows)), labels[rows]].sum() / max(len(rows), 1)
        present = np.count_nonzero(sizes)
        gap = (distances[:, sizes > 0].mean() - spread) * present / (present - 1) if present > 1 else spread
        return cls(
            embedding=embedding,
            lengths=lengths,
            labels=labels,
            decided=decided,
            prototypes=prototypes,
            sizes=sizes,
            spread=np.array(spread),
            gap=np.array(max(gap, TINY)),
            territory=territory,
        )

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        rest = dict(arrays)
        if (version := rest.pop("version")) != VERSION:
            raise ValueError(f"This gallery has format {version}, not {VERSION}. Publish the job again.")
        territory = Territory(rest.pop("directions"), rest.pop("borders"))
        return cls(**rest | {"embedding": rest["embedding"].astype(np.float32)}, territory=territory)

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = vars(self) | vars(self.territory) | {"embedding": self.embedding.astype(np.float16)}
        del arrays["territory"]
        return arrays | {"version": np.array(VERSION)}

    def distances(self, embedding: np.ndarray) -> np.ndarray:
        """Return (b, n) the distances from the (b, e) embedding of new images to the gallery's."""
        return _distances(embedding, self.embedding, self.lengths)

    def chances(self, x: np.ndarray, embedding: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """Return (b, c + 1) the chance of each label for new images, and last of none, so that -1 indexes it.

        Args:
            x: (b, d) Their features, in the territory's space.
            embedding: (b, e)
            distances: (b, n) From `distances`.
        """
        chances = np.zeros((len(x), len(self.sizes) + 1))
        if not self.sizes.any():
            chances[:, -1] = 1
            return chances
        sharpness = MARGIN / self.gap
        prior = np.where(self.sizes > 0, SIZE_WEIGHT * np.log1p(self.sizes), -np.inf)
        away = _distances(embedding, self.prototypes, np.square(self.prototypes).sum(axis=1))
        chances[:, :-1] = softmax(prior - sharpness * away, axis=1)

        # A mean cannot follow a merge, a dismissal or one moved image. Decided neighbours speak for themselves.
        near = nearest(distances, NEIGHBOURS)
        near_by = np.take_along_axis(distances, near, axis=1)
        votes = softmax(-sharpness * near_by, axis=1) * self.decided[near]
        chances *= np.maximum(1 - votes.sum(axis=1, keepdims=True), 0)
        np.add.at(chances, (np.arange(len(x))[:, None], self.labels[near]), votes)

        foreign = self.territory.foreign_chances(x, chances[:, :-1].argmax(axis=1))
        chances *= 1 - foreign[:, None]
        chances[:, -1] += foreign

        seen = self.decided[near[:, 0]] & (near_by[:, 0] < SAME_PICTURE * self.spread)
        chances[seen] = 0
        chances[seen, self.labels[near[seen, 0]]] = 1
        return chances


def nearest(distances: np.ndarray, count: int) -> np.ndarray:
    """Return the columns of the `count` smallest in each row, nearest first."""
    if count >= distances.shape[1]:
        return np.argsort(distances, axis=1)
    near = np.argpartition(distances, count, axis=1)[:, :count]
    return np.take_along_axis(near, np.argsort(np.take_along_axis(distances, near, axis=1), axis=1), axis=1)


def _distances(a: np.ndarray, b: np.ndarray, b_lengths: np.ndarray) -> np.ndarray:
    a = a.astype(np.float32)
    return np.maximum(np.square(a).sum(axis=1)[:, None] - 2 * a @ b.T + b_lengths, 0)
