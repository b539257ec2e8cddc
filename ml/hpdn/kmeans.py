"""Mini-batch prototypical K-means (section 4.2, and phase two of algorithm 1)."""

from collections.abc import Callable
from itertools import batched, groupby

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import kmeans_plusplus

from novum.ml import checkpoint
from novum.ml.batches import epoch_rng, shuffled_batches
from novum.ml.monitor import Monitor

BETA_HALVES_EVERY = 20
MAX_LLOYD_STEPS = 100
ALIGNMENT_ROUNDS = 5
MIN_POINTS_A_CENTRE = 4
POINTS_AT_ONCE = 2048  # Few enough to stay in the processor's cache through all of Lloyd's steps.


def prototypical_kmeans(
    x: np.ndarray,
    k: int,
    *,
    batch_size: int,
    epochs: int,
    beta: float,
    beta_decays: bool = True,
    seed: int,
    monitor: Monitor,
    watch: Callable[[np.ndarray], None] = lambda _: None,
) -> tuple[np.ndarray, list[float]]:
    """Find (k, d) prototypes for (n, d) points, n >= k. Also return their mean movement in each epoch.

    `watch` sees the prototypes before the first epoch and after each.
    """
    batch_size = max(batch_size, MIN_POINTS_A_CENTRE * k)

    def batch_centres(epoch: int, start: np.ndarray | None) -> np.ndarray:
        monitor.progress("cluster", epoch / (epochs + 1))
        rng = epoch_rng(seed, "cluster", epoch)
        return cluster_batches(x, shuffled_batches(len(x), batch_size, rng), k, start, rng)

    if saved := checkpoint.load(monitor, "cluster"):
        prototypes, movement = saved["prototypes"].numpy(), saved["movement"]
    else:
        # Equation 2: c_i^{0,*} = mean_j c_i^{0,j}
        prototypes, movement = align(batch_centres(0, start=None)).mean(axis=0), []

    watch(prototypes)
    for t in range(len(movement), epochs):
        beta_t = beta * 0.5 ** (t // BETA_HALVES_EVERY) if beta_decays else beta
        # Centre i of every batch starts at prototype i, so these need no alignment.
        centres, previous = batch_centres(t + 1, start=prototypes), prototypes
        # Equation 3: c_i^{t+1,*} = β mean_j c_i^{t+1,j} + (1 - β) c_i^{t,*}
        prototypes = beta_t * centres.mean(axis=0) + (1 - beta_t) * previous

        watch(prototypes)
        movement.append(float(np.linalg.norm(prototypes - previous, axis=1).mean()))
        checkpoint.save(monitor, "cluster", prototypes=torch.from_numpy(prototypes), movement=movement)
    return prototypes, movement


def cluster_batches(
    x: np.ndarray, batches: list[np.ndarray], k: int, start: np.ndarray | None, rng: np.random.Generator
) -> np.ndarray:
    """Run K-means in each batch, from the (k, d) `start` or else from K-means++. Return (batches, k, d) centres."""
    centres = []
    for size, same_size in groupby(batches, len):
        for group in batched(same_size, max(1, POINTS_AT_ONCE // size)):
            points = x[np.stack(group)]
            if start is None:
                seeds = [kmeans_plusplus(batch, k, random_state=rng.integers(2**32))[0] for batch in points]
                centres.append(lloyd(points, np.stack(seeds)))
            else:
                centres.append(lloyd(points, start[None]))
    return np.concatenate(centres)


def lloyd(points: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Run K-means to convergence in m batches at once: (m, b, d) points and (m or 1, k, d) centres give (m, k, d).

    A centre that has no point stays where it is, so a batch that lacks a class need not drag its prototype away.
    Each centre is held as weights on its batch's points. With their b x b inner products, a step costs nothing in d.
    """
    (m, b, d), k = points.shape, start.shape[1]
    transposed = points.swapaxes(1, 2)
    gram = points @ transposed if b <= d else None
    weights = np.zeros((m, k, b), points.dtype)
    # |c - x|² less |x|², which is the same for every centre.
    distances = (start**2).sum(axis=2, keepdims=True) - 2 * (points @ start.swapaxes(1, 2)).swapaxes(1, 2)
    nearest = np.full((m, b), -1)

    for _ in range(MAX_LLOYD_STEPS):
        nearest, before = distances.argmin(axis=1), nearest
        if np.array_equal(nearest, before):
            break
        members = (nearest[:, None] == np.arange(k)[:, None]).astype(points.dtype)
        sizes = members.sum(axis=2, keepdims=True)
        weights = np.where(sizes > 0, members / np.maximum(sizes, 1), weights)
        inner = weights @ points @ transposed if gram is None else weights @ gram
        distances = np.where(sizes > 0, (inner * weights).sum(axis=2, keepdims=True) - 2 * inner, distances)
    return np.where(weights.any(axis=2, keepdims=True), weights @ points, start)


def align(centres: np.ndarray) -> np.ndarray:
    """Reorder each batch's centres in (batches, k, d), by the Hungarian algorithm, so that centre i is one class.

    The first round matches them to the first batch, and later ones to the mean, in case that batch was a poor one.
    """
    reference = centres[0]
    for _ in range(ALIGNMENT_ROUNDS):
        # The matching with the largest inner products is the one with the least squared distances.
        centres = np.stack([each[linear_sum_assignment(reference @ each.T, maximize=True)[1]] for each in centres])
        reference = centres.mean(axis=0)
    return centres
