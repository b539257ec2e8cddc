"""The tree over the novel images, from which a coarser or finer grouping is cut."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Tree:
    """Small groups of images, the leaves, and the order in which they merge.

    Attributes:
        leaf: (n,) Each image's leaf, or -1 if it is in no cluster. No leaf is empty.
        merges: (leaves - 1, 2) The two nodes that each step joins. Nodes 0 to leaves - 1 are the leaves, and step i
            makes node leaves + i, as in SciPy.
    """

    leaf: np.ndarray
    merges: np.ndarray

    @property
    def leaves(self) -> int:
        return int(self.leaf.max(initial=-1)) + 1

    def cut(self, count: int) -> np.ndarray:
        """Return (n,) each image's group out of `count`, or -1. Group 0 is the largest."""
        leaves = self.leaves
        if not 1 <= count <= leaves:
            raise ValueError(f"A tree with {leaves} leaves cannot be cut into {count} groups.")
        root = np.arange(2 * leaves - count)
        for step in reversed(range(leaves - count)):
            root[self.merges[step]] = root[leaves + step]
        return largest_first(np.where(self.leaf >= 0, root[self.leaf], -1))


def largest_first(groups: np.ndarray) -> np.ndarray:
    """Number (n,) groups from 0 by falling size, and equal ones by their first member. Negative entries become -1."""
    grouped = groups >= 0
    _, first, inverse, sizes = np.unique(groups[grouped], return_index=True, return_inverse=True, return_counts=True)
    numbers = np.full(len(groups), -1)
    numbers[grouped] = np.argsort(np.lexsort((first, -sizes)))[inverse]
    return numbers
