from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from novum.ml.labels import given_matrix
from novum.ml.methods import UnsuitableCollection
from novum.ml.monitor import Monitor
from novum.ml.noise_aware import discovery
from novum.ml.noise_aware.discovery import discover
from novum.ml.noise_aware.predictor import Predictor
from novum.ml.result import UNASSIGNED
from tests.ml.gaussians import DIMS, Survey, assert_solved, assert_well_formed, survey

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def usual():
    return survey()


@pytest.fixture(scope="module")
def found(usual):
    return usual.discover()


def test_it_counts_the_novel_classes_and_finds_their_images_wherever_they_were_filed(usual, found):
    assert_solved(found, usual)
    assert_well_formed(found)
    assert found.metrics["count"]["low"] <= 3 <= found.metrics["count"]["high"]


def test_it_estimates_the_rates_of_the_mistakes(found):
    assert found.metrics["rho"] == pytest.approx(0.3, abs=0.06)
    assert found.metrics["tau"] == pytest.approx(0.5, abs=0.12)


def test_it_names_the_classes_that_collectors_confuse():
    clean = survey(rho=0)
    found = replace(clean, filed=[[1]] * 15 + clean.filed[15:]).discover()
    assert found.metrics["confusions"] == [{"true": 0, "given": 1, "images": 15, "share": 0.25}]


def test_a_lone_slip_in_a_clean_survey_is_corrected():
    clean = survey(known=(30, 30), novel=(30, 30), rho=0, apart=3)
    found = replace(clean, filed=[[1], *clean.filed[1:]]).discover()
    assert found.labels[0] == 0
    assert found.confidence[0] > 0.95


@pytest.mark.parametrize("seed", range(5))
def test_two_known_images_in_the_pile_do_not_draw_a_small_tight_class_into_theirs(seed):
    clean = survey(known=(32, 32), novel=(10, 10, 10), rho=0, apart=12, seed=seed)
    assert_solved(replace(clean, filed=[[2], [2], *clean.filed[2:]]).discover(), clean)


@pytest.mark.parametrize("seed", range(5))
def test_a_few_wrong_labels_do_not_merge_tight_classes(seed):
    tight = survey(known=(32, 32), novel=(11, 16), rho=0.15, apart=12, seed=seed)
    assert_solved(tight.discover(), tight)


def test_clean_labels_survive_classes_that_overlap():
    clean = survey(rho=0, apart=0.4)
    assert (np.minimum(clean.discover().labels, clean.known) != np.ravel(clean.filed)).mean() <= 0.01


def test_the_confidence_is_calibrated_where_classes_overlap():
    hard = survey(known=(200,) * 6, novel=(), rho=0.4, apart=0.35)
    found = hard.discover()
    right = found.labels == hard.truth
    assert 0.7 < right.mean() < 0.98
    assert found.confidence.mean() == pytest.approx(right.mean(), abs=0.05)
    assert found.confidence[right].mean() > found.confidence[~right].mean() + 0.15


@pytest.mark.parametrize(
    "shape",
    [
        {"novel": ()},
        {"novel": (60,)},
        {"known": (60,), "rho": 0.1},
        {"known": (), "rho": 0},
        {"known": (3,) * 5, "rho": 0, "apart": 1.5},
        {"known": (20,) * 4, "novel": (20,) * 3},
        {"novel": (60, 60, 10), "rho": 0.2},
        {"known": (25,) * 4, "novel": (600, 25, 25), "rho": 0.1},
        {"dims": 600, "apart": 0.6},
    ],
    ids=["nothing new", "one novel", "one known", "none known", "3 a class", "small", "rare", "one is 80%", "wide"],
)
def test_lopsided_surveys_are_solved(shape):
    lopsided = survey(**shape)
    assert_solved(lopsided.discover(), lopsided)


def test_novel_classes_are_found_among_unlabelled_images_with_no_pile():
    clean = survey(rho=0)
    filed = [[] if label == [clean.known] or i % 2 else label for i, label in enumerate(clean.filed)]
    assert_solved(replace(clean, filed=filed).discover(), clean)


def test_novel_classes_are_found_when_they_lie_only_in_known_folders():
    clean = survey(rho=0)
    filed = [[i % clean.known] if label == [clean.known] else label for i, label in enumerate(clean.filed)]
    assert_solved(replace(clean, filed=filed).discover(), clean)


@pytest.mark.parametrize("count", [None, 3])
def test_a_twin_of_a_known_class_is_told_from_it_by_the_labels(count):
    twins = survey(known=(100,) * 5, novel=(100,) * 3, rho=0.2)
    first, last = twins.truth == 0, twins.truth == 7
    twins.x[last] -= 0.72 * (twins.x[last].mean(axis=0) - twins.x[first].mean(axis=0))
    found = twins.discover(novel_classes=count)
    assert found.clusters == 3
    assert adjusted_rand_score(twins.truth, found.labels) > 0.9


def test_a_known_class_that_often_goes_to_the_pile_has_no_twin():
    clean = survey(rho=0)
    assert_solved(replace(clean, filed=[[clean.known]] * 30 + clean.filed[30:]).discover(), clean)


def test_a_set_of_classes_is_narrowed_to_one_and_that_is_no_confusion():
    clean = survey(rho=0)
    found = replace(clean, filed=[[0, 1]] * 40 + clean.filed[40:]).discover()
    assert_solved(found, clean)
    assert found.metrics["confusions"] == []


def test_junk_is_unassigned_and_the_most_unusual():
    usual = survey(dims=256)
    junk = np.random.default_rng(1).normal(size=(20, 256)) * 2 + usual.x.mean(axis=0)
    found = usual.plus(junk, [[usual.known]] * 20).discover()
    assert_solved(found, usual)
    assert (found.labels[-20:] == UNASSIGNED).mean() >= 0.7
    assert (np.argsort(found.unusualness)[-20:] >= len(usual.x)).mean() >= 0.9


@pytest.mark.parametrize("marked", [60, 480])
def test_images_marked_as_junk_are_unassigned_and_form_no_cluster(usual, marked):
    junk = np.arange(len(usual.x))[::-1] < marked
    found = usual.discover(junk=junk)
    assert (found.labels[junk] == UNASSIGNED).all()
    assert (found.confidence[junk] == 1).all()
    assert found.clusters == len(set(usual.truth[~junk]) - set(range(usual.known)))


def test_the_poses_of_a_lone_known_class_keep_their_label():
    poses = survey(known=(15, 15, 15), novel=(), rho=0)
    assert (Survey(poses.x, poses.truth, [[0]] * 45, 1).discover().labels == 0).all()


def test_a_burst_is_not_a_class(usual):
    rng = np.random.default_rng(1)
    burst = 2 * rng.normal(size=DIMS) + 0.05 * rng.normal(size=(50, DIMS))
    found = usual.plus(burst, [[usual.known]] * 50).discover()
    assert found.clusters == 3
    assert found.metrics["independent_images"] == len(usual.x) + 1


def test_one_event_is_not_a_class(usual):
    groups = np.where(usual.truth == usual.truth.max(), -1, np.arange(len(usual.x)))
    assert usual.discover(groups=groups).clusters == 2


def test_a_thousand_copies_change_no_verdict(usual, found):
    again = usual.plus(np.tile(usual.x[0], (1000, 1)), [usual.filed[0]] * 1000).discover()
    assert (again.labels == np.r_[found.labels, np.full(1000, found.labels[0])]).all()


def test_copies_with_different_labels_get_one_verdict():
    hard = survey(rho=0, apart=0.3)
    labels = hard.plus(hard.x[:60], [[1]] * 60).discover().labels
    assert (labels[:60] == labels[-60:]).all()


@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_a_given_count_is_kept(usual, count):
    found = usual.discover(novel_classes=count)
    assert found.metrics["count"] == {"found": count, "given": True, "low": count, "high": count}


def test_every_cut_of_the_tree_splits_one_group_of_the_cut_before(found):
    cuts = [found.tree.cut(count) for count in range(1, found.tree.leaves + 1)]
    assert len(cuts) > 2 * found.clusters
    for count, (coarse, fine) in enumerate(pairwise(cuts), 2):
        assert len(set(zip(coarse[fine >= 0], fine[fine >= 0], strict=True))) == fine.max() + 1 == count
    with pytest.raises(ValueError, match="cannot be cut into 0"):
        found.tree.cut(0)


def test_the_predictor_judges_new_images_after_a_trip_through_a_file(tmp_path):
    whole = survey(known=(80,) * 5, novel=(80,) * 3)
    found = Survey(whole.x[::2], whole.truth[::2], whole.filed[::2], whole.known).discover()
    np.savez(tmp_path / "predictor.npz", **found.predictor)
    predictor = Predictor.from_arrays(dict(np.load(tmp_path / "predictor.npz")))
    chances = predictor.chances(predictor.likeness(predictor.embed(whole.x[1::2])))
    assert (chances.argmax(axis=1) == found.labels).mean() > 0.95


def test_images_beyond_the_sample_are_judged_too(usual, monkeypatch):
    monkeypatch.setattr(discovery, "MOST_WITNESSES", 300)
    assert_solved(usual.discover(), usual)


def test_the_result_depends_on_neither_the_run_nor_the_threads_and_the_input_is_kept(usual, found):
    x = usual.x.copy()
    x.flags.writeable = False
    with threadpool_limits(3):
        again = replace(usual, x=x).discover()
    assert (again.labels == found.labels).all()
    assert (again.confidence == found.confidence).all()


def test_progress_runs_through_the_stages_in_order(usual):
    class Recorder(Monitor):
        def progress(self, stage, done):
            steps.append((["fit", "extract", "cluster"].index(stage), done))

    steps = []
    usual.discover(monitor=Recorder())
    assert steps == sorted(steps)
    assert {(0, 1), (1, 1), (2, 1)} <= set(steps)


def test_classes_of_one_image_keep_their_labels():
    singles = survey(known=(1,) * 8, novel=(), rho=0)
    assert (singles.discover().labels == singles.truth).all()


@pytest.mark.parametrize("images", [1, 2, 5, 20])
@pytest.mark.parametrize("known", [0, 1, 3])
@pytest.mark.parametrize("spread", [0, 1e-12, 1e12])
@pytest.mark.parametrize("count", [None, 1])
def test_tiny_and_degenerate_collections_give_a_result(images, known, spread, count):
    x = 1 + spread * np.random.default_rng(0).normal(size=(images, 8))
    assert_well_formed(
        discover(x, given_matrix([[i % (known + 1)] for i in range(images)], known), novel_classes=count)
    )


@pytest.mark.parametrize(
    ("x", "count", "cause"),
    [(np.empty((0, 4)), None, "no images"), (np.ones((5, 4)), 2, "is 2, but"), ([[0.0], [np.nan]], None, "image 1")],
)
def test_an_unsuitable_collection_is_told_why(x, count, cause):
    with pytest.raises(UnsuitableCollection, match=cause):
        discover(x, given_matrix([[0]] * len(x), 0), novel_classes=count)


def test_a_lone_stranger_leaves_the_pile_for_no_known_class_but_a_member_does():
    rng = np.random.default_rng(0)
    means, truth = rng.normal(size=(4, DIMS)), np.repeat(np.arange(4), 20)
    # The stranger shares half of its looks with class 0.
    centres = np.vstack([means[truth], (means[0] + rng.normal(size=DIMS)) / 2**0.5, means[1]])
    found = discover(centres + 0.7 * rng.normal(size=centres.shape), given_matrix([[c] for c in [*truth, 4, 4]], 4))
    assert found.labels[-2:].tolist() == [UNASSIGNED, 1]
