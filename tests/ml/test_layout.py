import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from novum.ml.layout import SAMPLE, layout


def drawn(sizes, unassigned=0):
    rng = np.random.default_rng(0)
    prototypes = rng.normal(size=(len(sizes), 16))
    labels = rng.permutation(np.repeat(np.arange(-1, len(sizes)), [unassigned, *sizes]))
    middles = np.vstack([prototypes, np.zeros(16)])
    return middles[labels] + 0.2 * rng.normal(size=(len(labels), 16)), labels, prototypes


@given(st.lists(st.integers(0, 400), max_size=20), st.integers(0, 3))
def test_any_collection_gets_the_same_bounded_map_twice(sizes, unassigned):
    embedding, labels, prototypes = drawn(sizes, unassigned)
    rows, xy = layout(embedding, labels, prototypes)
    assert xy.shape == (len(rows), 2)
    assert np.all(np.abs(xy) <= 1)
    assert np.all(np.diff(rows) > 0)
    assert len(rows) == len(labels) or SAMPLE - 20 <= len(rows) <= SAMPLE
    assert set(labels[rows]) == set(labels)
    assert np.array_equal(layout(embedding, labels, prototypes)[1], xy)


def test_a_small_cluster_stays_in_sight_beside_a_huge_one():
    embedding, labels, prototypes = drawn([50_000, 6])
    rows, _ = layout(embedding, labels, prototypes)
    assert np.count_nonzero(labels[rows] == 1) == 6


@pytest.mark.parametrize("sizes", [[12] * 250, [900, 900], [2000, 300, 20, 20, 5]])
def test_islands_keep_apart(sizes):
    embedding, labels, prototypes = drawn(sizes)
    rows, xy = layout(embedding, labels, prototypes)
    distances = np.linalg.norm(xy[::7, None] - xy, axis=2)
    nearest_other = np.argsort(distances, axis=1)[:, 1]
    assert np.mean(labels[rows][nearest_other] == labels[rows][::7]) > 0.97


def test_look_alikes_are_neighbours():
    embedding, labels, prototypes = drawn([50] * 30)
    prototypes[15:] = prototypes[:15] + 0.1
    rows, xy = layout(embedding, labels, prototypes)
    centres = np.array([xy[labels[rows] == label].mean(axis=0) for label in range(30)])
    distances = np.linalg.norm(centres[:, None] - centres, axis=2)
    assert distances.diagonal(15).mean() < distances.mean() / 2.5


def test_two_species_in_one_cluster_show_as_two_lobes():
    embedding, species, prototypes = drawn([100, 100])
    _, xy = layout(embedding, np.zeros(200, int), prototypes.mean(axis=0, keepdims=True))
    assert len(set(zip(species, xy[:, 0] > 0, strict=True))) == 2


def test_identical_images_have_a_place():
    _, xy = layout(np.ones((5, 8), np.float16), np.zeros(5, int), np.ones((1, 8)))
    assert np.isfinite(xy).all()
