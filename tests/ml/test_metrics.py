import importlib.util
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import silhouette_score

from novum.ml.labels import contradicted, given_matrix
from novum.ml.metrics import against_truth
from novum.ml.noise import misfile, transition_matrix
from novum.ml.summary import silhouette


def single(filed, known_classes):
    return given_matrix([[label] for label in filed], known_classes)


def test_q_is_the_papers():
    q = transition_matrix(3, 2, rho=0.4, tau=0.25)
    assert q[0] == pytest.approx([0.6, 0.15, 0.15, 0.05, 0.05])
    assert q[4] == pytest.approx([0.1 / 3, 0.1 / 3, 0.1 / 3, 0.3, 0.6])


def test_a_class_alone_on_its_side_can_only_cross():
    assert transition_matrix(1, 1, rho=0.4, tau=0.5) == pytest.approx(np.array([[0.8, 0.2], [0.2, 0.8]]))


def test_misfiling_follows_rho_and_tau():
    truth = np.arange(60_000) % 6
    filed, known = misfile(truth, 4, 6, rho=0.4, tau=0.25, seed=0), truth < 4
    rates = np.mean(filed[known] != truth[known]), np.mean(filed[known] == 4), np.mean(filed[~known] < 4)
    assert rates == pytest.approx((0.4, 0.1, 0.1), abs=0.01)


def test_a_known_image_in_the_pile_and_a_novel_one_outside_it_count_as_wrong():
    truth = np.array([0, 0, 1, 1, 1, 2, 2])
    filed = np.array([0, 1, 1, 1, 1, 1, 0])
    labels = np.array([0, 1, 2, 2, 2, 1, 0])
    scores = against_truth(labels, truth, single(filed, 1))
    assert (scores["acc"], scores["novel_accuracy"], scores["overall_accuracy"]) == pytest.approx((4 / 5, 4 / 5, 5 / 7))
    assert (scores["balanced_accuracy"], scores["label_error_f1"]) == (1, 0)
    assert scores["nmi"] == pytest.approx(np.sqrt(scores["homogeneity"] * scores["completeness"]))


def test_only_a_label_outside_the_given_set_contradicts_it():
    given = given_matrix([[0, 1], [0, 1], [0, 1], [3], [3], [], [0]], 3)
    assert contradicted(np.array([1, 2, 4, 4, 0, 0, -1]), given).tolist() == [0, 1, 1, 0, 1, 0, 0]


@pytest.mark.parametrize("seed", range(5))
def test_scores_agree_with_the_study_protocol(shared, seed):
    spec = importlib.util.spec_from_file_location("protocol", shared / "study/protocol.py")
    protocol = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(protocol)
    rng = np.random.default_rng(seed)
    _, truth, filed, known_classes = protocol.survey(np.arange(400) % 8, 3, 0.4, 0.5, seed)
    labels = np.where(rng.random(400) < 0.6, truth, rng.integers(-1, 10, 400))
    scores = against_truth(labels, truth, single(filed, known_classes))
    ours = [100 * scores[name] for name in ("novel_accuracy", "overall_accuracy", "label_error_f1")]
    assert ours == pytest.approx(protocol.score(labels, truth, filed, known_classes)[:3])


def test_the_silhouette_is_scikit_learns_over_the_clustered_images():
    rng = np.random.default_rng(0)
    labels = np.append(rng.integers(-1, 5, 200), 5)
    embedding = rng.normal(size=(7, 8))[labels] + rng.normal(size=(201, 8))
    discovery = SimpleNamespace(labels=labels, embedding=embedding, known_classes=2, clusters=4)
    novel = labels >= 2
    assert silhouette(discovery) == pytest.approx(silhouette_score(embedding[novel], labels[novel], metric="cosine"))
