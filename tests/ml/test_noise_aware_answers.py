import numpy as np
import pytest

from novum.ml.labels import UNDECIDED, after_review, given_matrix
from novum.ml.noise_aware import discovery
from novum.ml.questions import choose_questions
from novum.ml.result import UNASSIGNED
from novum.ml.vectors import unit
from tests.ml.gaussians import assert_solved, assert_well_formed, survey

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def usual():
    return survey()


@pytest.fixture(scope="module")
def found(usual):
    return usual.discover()


def answers(survey, rows, labels):
    certain = np.full(len(survey.x), UNDECIDED)
    certain[rows] = labels
    return certain


@pytest.mark.parametrize("count", [1, 6], ids=["split", "merged"])
def test_a_few_answers_to_the_questions_mend_a_wrong_grouping(usual, count):
    asked = usual.discover(novel_classes=count).questions[:25]
    refined = usual.discover(novel_classes=count, certain=answers(usual, asked, usual.truth[asked]))
    assert_solved(refined, usual)
    assert_well_formed(refined)
    assert (refined.confidence[asked] == 1).all()
    assert not set(refined.questions) & set(asked)


def test_answers_start_a_class_that_was_taken_for_a_known_one():
    clean = survey(rho=0)
    clean.filed[-60:] = [[0]] * 60
    assert clean.discover().clusters == 2
    assert_solved(clean.discover(certain=answers(clean, [-1, -2, -3], 99)), clean)


@pytest.mark.parametrize("target", [0, UNASSIGNED, "another cluster", "a new cluster"])
def test_moving_strays_out_of_a_cluster_moves_nothing_else(usual, found, target):
    likeness = (found.embedding * found.prototypes[found.labels]).sum(axis=1)
    members = np.flatnonzero(found.labels == usual.known)
    moved = np.isin(np.arange(len(usual.x)), members[likeness[members].argsort()[:2]])
    labels = np.where(
        moved, {"another cluster": usual.known + 1, "a new cluster": 99}.get(target, target), found.labels
    )
    _, certain = after_review(
        given_matrix(usual.filed, usual.known), labels, found.labels, moved, moved & False, likeness
    )
    refined = usual.discover(certain=certain).labels
    assert len(set(zip(labels, refined, strict=True))) == len(set(labels)) == len(set(refined))


def test_answers_hold_for_copies_junk_and_images_beyond_the_sample(usual, monkeypatch):
    monkeypatch.setattr(discovery, "MOST_WITNESSES", 200)
    twice = usual.plus(usual.x[:2], usual.filed[:2])
    certain = answers(twice, [0, 1, -1, 2, 3, 4], [3, 2, 4, 50, 60, UNASSIGNED])
    labels = twice.discover(certain=certain, junk=np.arange(len(twice.x)) == 2).labels
    assert labels[[0, -2, 1, -1, 4]].tolist() == [3, 3, 2, 4, UNASSIGNED]
    assert usual.known <= labels[2] != labels[3] >= usual.known


@pytest.mark.parametrize("seed", range(30))
def test_any_answers_are_kept(seed):
    rng = np.random.default_rng(seed)
    known = int(rng.integers(3))
    tiny = survey(known=rng.integers(1, 12, known).tolist(), novel=rng.integers(1, 30, 2).tolist(), seed=seed)
    tiny = tiny.plus(tiny.x[:2], tiny.filed[:2])
    n = len(tiny.x)
    certain = np.where(rng.random(n) < rng.choice([0.1, 0.5, 1]), rng.integers(-1, known + 3, n), UNDECIDED)
    found = tiny.discover(certain=certain)
    assert_well_formed(found)
    pairs = set(zip(certain[certain != UNDECIDED], found.labels[certain != UNDECIDED], strict=True))
    assert len(pairs) == len({answer for answer, _ in pairs}) == len({label for _, label in pairs})
    assert all(label == answer if answer < known else label >= known for answer, label in pairs)


@pytest.mark.parametrize("certain", [[0], [0.5, 1.0], [0, -3]])
def test_malformed_answers_are_refused(certain):
    with pytest.raises(ValueError, match="certain must"):
        discovery.discover(np.eye(2), given_matrix([[0], [1]], 1), certain=certain)


def test_questions_visit_each_cluster_that_has_no_answer_before_any_twice():
    rng = np.random.default_rng(0)
    group = np.arange(6).repeat(20)
    u = unit(rng.normal(size=(6, 32))[group] + 0.4 * rng.normal(size=(120, 32)))
    asked = choose_questions(u, group, 1, np.where(np.arange(120) == 20, 0, 1.0), rng)
    assert set(group[asked[:4]]) == {2, 3, 4, 5}
    assert sorted(asked) == [row for row in range(120) if row != 20]


def test_a_cluster_named_in_an_earlier_round_is_filed_under_its_class_and_its_typical_half_is_certain():
    labels, found = np.array([1, 1, 1, 1, UNASSIGNED, UNASSIGNED, UNDECIDED]), np.array([7, 7, 7, 7, 8, 8, UNDECIDED])
    given = given_matrix([[2], [0], [2], [], [2], [2], [0]], 2)
    given, certain = after_review(given, labels, found, np.zeros(7, bool), found > 0, np.arange(7.0))
    assert given.indices.tolist() == [1, 0, 1, 1, 1, 2, 2, 0]
    assert certain.tolist() == [UNDECIDED, UNDECIDED, 1, 1, UNASSIGNED, UNASSIGNED, UNDECIDED]
