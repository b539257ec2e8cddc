from itertools import permutations

import numpy as np
import pytest
from hpdn_monitor import Interrupted, Recorder
from sklearn.cluster import kmeans_plusplus
from sklearn.metrics import adjusted_rand_score, pairwise_distances_argmin

from novum.ml.batches import epoch_rng
from novum.ml.hpdn import kmeans
from novum.ml.hpdn.count import silhouettes
from novum.ml.monitor import Monitor


def blobs(n, k, d, spread):
    rng = np.random.default_rng(0)
    truth = np.arange(n) % k
    return rng.normal(size=(k, d))[truth] + spread * rng.normal(size=(n, d)), truth


def run(x, k, *, batch_size=128, epochs=5, seed=0, monitor=None):
    return kmeans.prototypical_kmeans(
        x, k, batch_size=batch_size, epochs=epochs, beta=0.05, seed=seed, monitor=monitor or Monitor()
    )


def naive_kmeans(points, centres):
    while True:
        nearest = np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1)
        moved = np.array([points[nearest == i].mean(axis=0) if i in nearest else c for i, c in enumerate(centres)])
        if np.array_equal(moved, centres):
            return centres
        centres = moved


def naive_match(centres, reference):
    return min(map(np.array, permutations(centres)), key=lambda order: ((order - reference) ** 2).sum())


def naive_prototypical_kmeans(x, k, batch_size, epochs):
    batches = -(-len(x) // batch_size)
    rng = epoch_rng(0, "cluster", 0)
    centres = [
        naive_kmeans(x[rows], kmeans_plusplus(x[rows], k, random_state=rng.integers(2**32))[0])
        for rows in np.array_split(rng.permutation(len(x)), batches)
    ]
    prototypes = centres[0]
    for _ in range(kmeans.ALIGNMENT_ROUNDS):
        prototypes = sum(naive_match(each, prototypes) for each in centres) / batches

    for t in range(epochs):
        beta = 0.05 * 0.5 ** (t // 20)
        shuffled = x[epoch_rng(0, "cluster", t + 1).permutation(len(x))]
        centres = [naive_kmeans(batch, prototypes) for batch in np.array_split(shuffled, batches)]
        prototypes = beta / batches * sum(centres) + (1 - beta) * prototypes
    return prototypes


@pytest.mark.parametrize(("d", "batch_size"), [(40, 32), (3, 32), (20, 16)])
def test_it_agrees_with_a_naive_loop_written_from_the_equations(d, batch_size):
    x, _ = blobs(203, 4, d, spread=1.5)
    prototypes, _ = run(x, 4, batch_size=batch_size, epochs=45)
    np.testing.assert_allclose(prototypes, naive_prototypical_kmeans(x, 4, batch_size, 45), atol=1e-10)


@pytest.mark.parametrize(
    ("n", "k"),
    [(1000, 5), (30, 5), (5, 5), (130, 5), (1, 1), (700, 140)],
    ids=["many batches", "less than a batch", "one point each", "remainder below k", "one point", "k above 128"],
)
def test_it_recovers_well_separated_classes(n, k):
    x, truth = blobs(n, k, 32, spread=0.01)
    x.flags.writeable = False
    prototypes, _ = run(x, k)
    assert adjusted_rand_score(truth, pairwise_distances_argmin(x, prototypes)) > 0.98


def test_a_centre_stays_put_in_a_batch_that_lacks_its_class():
    points = np.array([[[0.0, 0], [0, 2], [10, 0]]])
    centres = kmeans.lloyd(points, np.array([[[1.0, 0], [9, 0], [50, 50]]]))
    np.testing.assert_array_equal(centres, [[[0, 1], [10, 0], [50, 50]]])


def test_alignment_undoes_a_shuffle_of_each_batchs_centres():
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(6, 8))
    aligned = kmeans.align(np.stack([centres, *(rng.permutation(centres) for _ in range(4))]))
    np.testing.assert_array_equal(aligned, np.stack([centres] * 5))


def test_identical_points_give_prototypes_at_that_point():
    prototypes, _ = run(np.ones((300, 4), np.float32), 3)
    np.testing.assert_allclose(prototypes, 1, rtol=1e-5)


def test_the_prototypes_settle():
    _, movement = run(blobs(600, 5, 16, spread=1.5)[0], 5, epochs=100)
    assert len(movement) == 100
    assert max(movement[-20:]) < movement[0] / 10


def test_a_resumed_run_goes_on_from_its_last_epoch_to_the_same_prototypes():
    x, _ = blobs(400, 5, 16, spread=1.5)
    first = Recorder(stop_at=("cluster", 0.5))
    with pytest.raises(Interrupted):
        run(x, 5, epochs=30, monitor=first)
    second = Recorder(checkpoints=first.checkpoints)
    np.testing.assert_equal(run(x, 5, epochs=30, monitor=second), run(x, 5, epochs=30))
    assert second.reports[0][1] >= 0.5


def test_the_silhouette_peaks_at_the_true_count():
    scores = silhouettes(blobs(70, 7, 16, spread=0.3)[0], 0, Monitor())
    assert max(scores, key=scores.get) == 7


def test_a_resumed_run_keeps_the_scores_that_its_prototypes_were_counted_by():
    x, monitor = blobs(30, 3, 16, spread=0.3)[0], Recorder()
    scores = silhouettes(x, 0, monitor)
    assert silhouettes(x, 0, Recorder(("cluster", 0), monitor.checkpoints)) == scores


@pytest.mark.parametrize("x", [np.ones((50, 4)), np.eye(2)], ids=["copies of one point", "two points"])
def test_too_few_distinct_points_suggest_no_count(x):
    assert silhouettes(x, 0, Monitor()) == {}
