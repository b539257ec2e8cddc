import numpy as np
import pytest

from novum.ml.identify import territory
from novum.ml.identify.gallery import Gallery, nearest
from novum.ml.identify.territory import Territory, sample
from novum.ml.vectors import unit

KEPT, DIMS = 16, 96
CENTRES = np.pad(3 * np.random.default_rng(0).standard_normal((6, KEPT)), ((0, 0), (0, DIMS - KEPT)))


def images(classes, seed):
    """Features whose classes differ only in the dimensions that the embedding keeps."""
    return CENTRES[classes] + np.random.default_rng(seed).standard_normal((len(classes), DIMS))


def identifier(x, labels, decided=None, embed=lambda x: unit(x[:, :KEPT])):
    rows = sample(labels, np.arange(len(x)))
    decided = np.zeros(len(x), bool) if decided is None else decided
    gallery = Gallery.fit(embed(x), labels, decided, Territory.fit(x[rows], labels[rows], len(CENTRES)))
    gallery = Gallery.from_arrays(gallery.to_arrays())

    def identify(new):
        chances = gallery.chances(new, embed(new), gallery.distances(embed(new)))
        assert chances.sum(axis=1) == pytest.approx(1, abs=1e-5)
        return np.where(chances.argmax(axis=1) == len(CENTRES), -1, chances.argmax(axis=1))

    return identify


TRUTH = np.arange(4).repeat(60)
X, NEW = images(TRUTH, 1), images(TRUTH, 2)


@pytest.mark.parametrize("embed", [lambda x: unit(x[:, :KEPT]), lambda x: 40 * x[:, :KEPT] + 300])
def test_new_images_get_their_class_whatever_the_scale_of_the_embedding(embed):
    assert (identifier(X, TRUTH, embed=embed)(NEW) == TRUTH).mean() > 0.95


def test_an_image_is_foreign_even_where_the_embedding_hides_it():
    foreign = NEW + np.r_[np.zeros(KEPT), np.full(DIMS - KEPT, 1.5)]
    assert (identifier(X, TRUTH)(foreign) == -1).all()


def test_bursts_do_not_narrow_the_territory():
    bursts = X.repeat(4, axis=0) + 0.05 * np.random.default_rng(3).standard_normal((4 * len(X), DIMS))
    assert (identifier(bursts, TRUTH.repeat(4))(NEW) == TRUTH).mean() > 0.95


def test_a_varied_class_is_not_foreign_beside_a_large_uniform_one():
    labels = np.r_[np.zeros(1000, int), np.ones(10, int)]
    x = CENTRES[labels] + np.where(labels, 1, 0.5)[:, None] * (images(labels, 4) - CENTRES[labels])
    assert (identifier(x, labels)(NEW[TRUTH == 1]) == 1).mean() > 0.6


@pytest.mark.parametrize("into", [-1, 0], ids=["dismissed", "merged"])
def test_decisions_on_a_group_hold_for_new_images(into):
    decided = np.where(TRUTH == 3, into, TRUTH)
    assert (identifier(X, decided, TRUTH == 3)(NEW) == decided).mean() > 0.95


def test_a_moved_image_keeps_its_new_label_and_takes_few_others_along():
    labels, decided = TRUTH.copy(), np.arange(len(X)) == 0
    labels[0] = 2
    identify = identifier(X, labels, decided)
    assert identify(X[:1]) == [2]
    assert (identify(NEW) == TRUTH).mean() > 0.95


@pytest.mark.parametrize("labels", [[0], [0, 0], [0, 1], [-1, -1]])
def test_the_smallest_jobs_know_their_own_images(labels):
    x = images(labels, 5)
    assert identifier(x, np.array(labels))(x).tolist() == labels


def test_a_job_of_copies_knows_that_picture():
    assert identifier(X[[0, 0, 0]], np.zeros(3, int))(X[:1]) == [0]


def test_the_sample_keeps_rare_classes_and_one_image_of_an_event():
    labels = np.r_[np.zeros(50_000, int), 1, 1, 1, -1]
    rows = sample(labels, np.r_[np.arange(50_000), 7, 7, 8, 9])
    assert len(rows) == territory.SAMPLE
    assert labels[rows].tolist().count(1) == 2
    assert labels[rows].min() == 0


def test_the_closed_form_equals_holding_each_image_out():
    x = X[::8]
    ridge = territory.SHRINKAGE * len(x) * x.var(axis=0).mean()
    held_out = []
    for row in range(len(x)):
        others = np.delete(x, row, axis=0)
        held_out.append(ridge * x[row] @ np.linalg.solve(others.T @ others + ridge * np.eye(DIMS), x[row]))
    border = np.quantile(held_out, 1 - territory.OUTSIDE) * (1 + territory.FEW / len(x))
    assert Territory.fit(x, np.zeros(len(x), int), 1).borders == pytest.approx([border])


@pytest.mark.parametrize("count", [1, 5, 9, 20])
def test_nearest_agrees_with_a_sort(count):
    distances = np.random.default_rng(count).random((3, 9))
    assert (nearest(distances, count) == np.argsort(distances)[:, :count]).all()
