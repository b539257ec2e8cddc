"""A tree over images, and how firmly each of its splits separates them."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import squareform

from novum.ml.neighbours import nearest, one_hot, random_walk, smooth
from novum.ml.vectors import unit

LEAF_SIZE = 8
SMALLEST_LEAF = 3
MOST_LEAVES = 300
ISOLATED, CORE_NEIGHBOURS = 0.07, 4
# Ward's linkage holds every pair, so it sees a sample and the other images join the nearest part.
WARD_SAMPLE = 3000


@dataclass(frozen=True, kw_only=True)
class Hierarchy:
    """A tree with m leaves and 2m - 1 nodes, numbered as in `novum.ml.tree.Tree`.

    Attributes:
        leaf: (n,) Each image's leaf, or -1 if it is too isolated to shape the tree.
        merges: (m - 1, 2) The children of the other nodes.
        covers: (2m - 1, m) Which leaves lie under each node.
        sizes: (2m - 1,) Images under each node.
        sums: (m, d) The sum of each leaf's rows.
        overlap: (m - 1,) The cosine between the means of a split's sides, freed of sampling noise.
        contact: (m - 1,) The log of the neighbour links across a split, for each image of its smaller side.
    """

    leaf: np.ndarray
    merges: np.ndarray
    covers: np.ndarray
    sizes: np.ndarray
    sums: np.ndarray
    overlap: np.ndarray
    contact: np.ndarray


def over_split(v: np.ndarray, parts: int, smallest: int = 1) -> np.ndarray:
    """Split (n, d) unit rows into at most `parts` tight groups, and return (n,) their numbers."""
    step = -(-len(v) // max(WARD_SAMPLE, parts))
    sample = v[::step]
    if parts < 2 or len(sample) < 2:
        return np.zeros(len(v), int)
    distances = np.sqrt(np.maximum(2 - 2 * squareform(sample @ sample.T, checks=False), 0))
    found = fcluster(linkage(distances, "ward"), parts, "maxclust") - 1
    sizes = np.bincount(found)
    kept = np.flatnonzero(sizes >= min(smallest, int(sizes.max())))
    centres = unit(one_hot(found, len(sizes))[:, kept].T @ sample)
    return np.unique((v @ centres.T).argmax(axis=1), return_inverse=True)[1]


def denoise(u: np.ndarray) -> np.ndarray:
    """Damp the directions in which (n, d) unit rows vary no more than noise would, and return unit rows."""
    variances, axes = np.linalg.eigh(u.T @ u / len(u))
    variances = np.maximum(variances, 0)
    # The most that a sample of pure noise shows in any direction (Marchenko and Pastur).
    noise = (1 + (u.shape[1] / len(u)) ** 0.5) ** 2 / u.shape[1]
    return unit(u @ (axes * np.sqrt(variances / (variances + noise))))


def in_core(u: np.ndarray) -> np.ndarray:
    """Mark (n,) all but the most isolated of (n, d) unit rows. Those would chain classes together."""
    closeness = np.einsum("nd,nkd->n", u, u[nearest(u, CORE_NEIGHBOURS)])
    return closeness >= np.quantile(closeness, ISOLATED)


def join(means: np.ndarray, apart: np.ndarray | float = 0.0) -> np.ndarray:
    """Return (m - 1, 2) the merges of (m, d) leaf means by average linkage, with (m, m) `apart` added to distances.

    Unlike Ward's, this linkage has no taste for groups of equal size.
    """
    if len(means) < 2:
        return np.empty((0, 2), int)
    return linkage(squareform(np.maximum(1 - means @ means.T, 0) + apart, checks=False), "average")[:, :2].astype(int)


def build_hierarchy(u: np.ndarray, least_leaves: int = 1) -> Hierarchy:
    """Build the tree of (n, d) unit rows, with `least_leaves` or more if there are that many distinct rows."""
    clean = denoise(u)
    core = in_core(clean) if len(u) > max(3 * LEAF_SIZE, 2 * least_leaves) else np.ones(len(u), bool)
    leaves, u, clean = np.full(len(u), -1), u[core], clean[core]
    walk = random_walk(clean)
    v = smooth(clean, walk)
    # A small collection needs small leaves, or no leaf would hold one class alone.
    parts = min(max(len(u) // LEAF_SIZE, min(len(u) // 4, 24), 2 * least_leaves), max(MOST_LEAVES, 2 * least_leaves))
    leaf = over_split(v, parts, SMALLEST_LEAF)
    if leaf.max() + 1 < least_leaves:
        leaf = over_split(u, parts)
    leaves[core], m = leaf, leaf.max() + 1
    member = csr_array((np.ones(len(u), np.float32), (leaf, np.arange(len(u)))))
    merges = join(member @ v / member.sum(axis=1)[:, None])

    covers = np.eye(2 * m - 1, m, dtype=np.float32)
    for node, children in enumerate(merges, m):
        covers[node] = covers[children].sum(axis=0)
    left, right = merges.T
    sizes, sums = covers @ member.sum(axis=1), covers @ (member @ u)
    cohesion = np.maximum(((sums**2).sum(axis=1) - sizes + 0.4) / (sizes * (sizes - 1) + 1), 0.02)
    across = (sums[left] * sums[right]).sum(axis=1) / (sizes[left] * sizes[right])
    links = ((covers[left] @ (member @ (walk + walk.T) @ member.T)) * covers[right]).sum(axis=1)
    return Hierarchy(
        leaf=leaves,
        merges=merges,
        covers=covers > 0,
        sizes=sizes,
        sums=sums[:m],
        overlap=across / np.sqrt(cohesion[left] * cohesion[right]),
        contact=np.log((links + 0.1) / np.minimum(sizes[left], sizes[right])),
    )
