import itertools
import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError

from novum.ml import NoiseAwareDiscovery, neighbours
from novum.ml.neighbours import nearest, one_hot
from novum.ml.noise_aware.cut import STRAY_COST, best_cuts, best_scores, cut_tree
from novum.ml.noise_aware.grain import Grain
from novum.ml.noise_aware.hierarchy import build_hierarchy
from novum.ml.noise_aware.metric import class_means, held_out_likeness
from novum.ml.vectors import unit

pytestmark = pytest.mark.filterwarnings("error")


def test_held_out_likeness_is_what_refitting_without_the_image_gives():
    rng = np.random.default_rng(0)
    labels, leverage = np.arange(60) % 3, 0.01
    z, q = rng.normal(size=(60, 10)) + rng.normal(size=(3, 10))[labels], one_hot(labels, 3)
    residuals = z - q @ class_means(z, q)
    for i, fast in enumerate(held_out_likeness(z, q, leverage)):
        whitening = np.linalg.cholesky(np.linalg.inv(np.eye(10) - leverage * np.outer(residuals[i], residuals[i])))
        means = class_means(np.delete(z, i, axis=0), np.delete(q, i, axis=0))
        assert fast == pytest.approx(unit(means @ whitening) @ unit(z[i] @ whitening), abs=1e-4)


def test_blockwise_neighbours_are_the_exact_ones(monkeypatch):
    monkeypatch.setattr(neighbours, "BLOCK", 7)
    u = unit(np.random.default_rng(0).normal(size=(30, 5)))
    assert (np.sort(nearest(u, 4)) == np.sort(np.argsort(-u @ u.T)[:, 1:5])).all()


def test_the_cut_is_the_best_of_all_cuts():
    rng = np.random.default_rng(0)
    tree = build_hierarchy(unit(rng.normal(size=(28, 6))))
    leaves = len(tree.merges) + 1
    odds, prior = rng.normal(size=leaves - 1), rng.normal(size=2 * leaves - 1)

    def score(nodes):
        covered = tree.covers[list(nodes)].sum(axis=0)
        if covered.max() > 1:
            return -np.inf
        above = [
            i for i in range(leaves - 1) if not any((tree.covers[leaves + i] <= tree.covers[n]).all() for n in nodes)
        ]
        parted = [i for i in above if (tree.covers[tree.merges[i]] @ covered).all()]
        return prior[list(nodes)].sum() + odds[parted].sum() - STRAY_COST * tree.sizes[:leaves] @ (1 - covered)

    for count in (1, 2, 3):
        best = max(itertools.combinations(range(2 * leaves - 1), count), key=score)
        groups = best_cuts(tree, np.stack([-odds, odds]), prior[None], count)[1]
        assert best_scores(tree, odds[None], prior[None])[-1][0, 0, count] == pytest.approx(score(best), abs=1e-4)
        assert {tuple(groups == group) for group in range(count)} == {tuple(tree.covers[node]) for node in best}


@pytest.fixture(scope="module")
def blobs():
    return make_blobs([50, 50, 50, 40], n_features=32, cluster_std=4, shuffle=False, random_state=0)[0]


def test_the_estimator_takes_names_sets_a_pile_and_none(blobs):
    y = ["oak", {"ash", "oak"}, None, "novel", np.nan] + ["ash"] * 45 + ["oak"] * 50 + ["novel"] * 90
    model = NoiseAwareDiscovery().fit(blobs, y)
    expected = ["ash"] * 50 + ["oak"] * 50 + ["novel-1"] * 50 + ["novel-2"] * 40
    assert list(model.classes_) == ["ash", "oak", "novel-1", "novel-2", None]
    assert list(model.labels_) == list(model.predict(blobs)) == expected
    assert model.predict_proba(blobs).sum(axis=1) == pytest.approx(1, abs=1e-5)


def test_the_estimator_takes_numbers_and_can_be_cloned(blobs):
    model = clone(NoiseAwareDiscovery(2, pile=-1))
    labels = model.fit_predict(blobs, np.repeat([7, 3, -1], [50, 50, 90]))
    assert list(labels[::50]) == [7, 3, "novel-1", "novel-2"]


def test_the_estimator_takes_answers_and_names_clusters_after_them(blobs):
    answers = dict.fromkeys(range(150, 160), "novel-1") | {0: "oak", 1: None}
    model = NoiseAwareDiscovery().fit(blobs, np.repeat(["ash", "oak", "novel"], [50, 50, 90]), answers=answers)
    assert list(model.labels_) == ["oak", None] + ["ash"] * 48 + ["oak"] * 50 + ["novel-2"] * 50 + ["novel-1"] * 40
    assert set(model.questions_) == set(range(190)) - set(answers)


def test_the_estimator_clusters_with_no_labels(blobs):
    assert len(NoiseAwareDiscovery().fit(blobs).clusters_) == 4


def test_the_estimator_refuses_misuse(blobs):
    with pytest.raises(NotFittedError):
        NoiseAwareDiscovery().predict(blobs)
    with pytest.raises(ValueError, match="each of 3 labels"):
        NoiseAwareDiscovery().fit(blobs, ["a", "b", "novel"])


def test_the_method_is_imported_without_scikit_learn():
    code = "import sys, novum.ml.options, novum.ml.noise_aware.discovery; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(("known_sizes", "spare_is_small"), [([200, 60, 20], True), ([100, 100, 100], False)])
def test_a_place_to_spare_goes_to_a_few_misfits_only_beside_a_long_tail(known_sizes, spare_is_small):
    rng, truth = np.random.default_rng(0), np.repeat([0, 1], [200, 100])
    tree = build_hierarchy(unit(rng.normal(size=(2, 64))[truth] + rng.normal(size=(300, 64))), 3)
    groups = cut_tree(tree, Grain(overlap=0.63, contact=-1.2, sizes=np.array(known_sizes)), 3).groups
    sizes = np.bincount(groups[groups >= 0])
    assert len(sizes) == 3
    assert (sizes.min() < 15) == spare_is_small
