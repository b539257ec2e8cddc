"""The papers' methods, the cleaners and the estimators, on Gaussian features and on swatches of colour."""

import json
from dataclasses import dataclass, field

import numpy as np
import pytest
from hpdn_monitor import Interrupted, Recorder
from sklearn.metrics import adjusted_rand_score

from novum.ml.baselines.cleaner import relabelled
from novum.ml.baselines.estimators import constrained_k_means
from novum.ml.baselines.forms import Pixels
from novum.ml.hpdn.method import new_backbone
from novum.ml.hpdn.settings import choose
from novum.ml.labels import UNDECIDED, contradicted, given_matrix
from novum.ml.methods import BASELINES, UnsuitableCollection, load_method
from novum.ml.options import TRAINED, Options
from novum.ml.vectors import unit

KNOWN, NOVEL = 4, 3
TRUTH = np.repeat(np.arange(KNOWN + NOVEL), [12, 12, 12, 12, 15, 14, 13])
FILED = [[label] for label in np.minimum(TRUTH, KNOWN)]


def features(truth):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(truth.max() + 1, 64))[truth] + 0.4 * rng.normal(size=(len(truth), 64))
    return np.pad(x, ((0, 0), (0, 1))).astype(np.float16)


def swatches(truth):
    rng = np.random.default_rng(0)
    colours = rng.integers(240, size=(truth.max() + 1, 1, 1, 3))
    return (colours[truth] + rng.integers(16, size=(len(truth), 8, 8, 3))).astype(np.uint8)


X = features(TRUTH)
X.flags.writeable = False


@dataclass
class Watcher(Recorder):
    seen: list = field(default_factory=list)

    def epoch(self, labels):
        self.seen.append(labels())


def run(name, x=X, filed=FILED, known=KNOWN, monitor=None, certain=None, **options):
    """Return the discovery, after checking what every one must satisfy."""
    options = Options(**{"method": name, "novel_classes": NOVEL, "fit_epochs": 1, "cluster_epochs": 4} | options)
    method, given, monitor = load_method(name), given_matrix(filed, known), monitor or Recorder()
    method.check(given, options)
    plan = json.loads(json.dumps(method.plan(options, images=len(x), side=8)))
    found = method.discover(x, given, plan, monitor, None, certain)

    stages = list(method.effort(plan))
    order = [stages.index(stage) for stage, _ in monitor.reports]
    assert order == sorted(order) or name == "noise-aware"
    sizes = np.bincount(found.labels[found.labels >= known] - known, minlength=found.clusters)
    assert sorted(sizes, reverse=True) == [size for size in sizes if size]
    assert ((found.confidence >= 0) & (found.confidence + found.runner_up_confidence <= 1 + 1e-3)).all()
    assert np.isfinite(found.prototypes).all()
    if name in BASELINES:
        assert method.embedder(found.predictor, plan)(x) == pytest.approx(found.embedding, abs=2e-2)
    json.dumps(found.metrics, allow_nan=False)
    return found


@pytest.mark.parametrize("name", BASELINES)
def test_it_finds_the_novel_classes_and_places_unlabelled_images_and_sets(name):
    filed = [[], [0, 3], *FILED[2:-1], []]
    found = run(name, filed=filed, monitor=(watcher := Watcher()))
    assert found.labels.tolist() == TRUTH.tolist()
    assert (found.embedding @ found.prototypes.T).argmax(axis=1).tolist() == TRUTH.tolist()
    assert (found.runner_up != found.labels).all()
    assert found.confidence.mean() > 0.9
    assert len(watcher.seen) > (4 if name in TRAINED else 0)
    assert watcher.seen[-1].tolist() == TRUTH.tolist()


@pytest.mark.parametrize(
    ("name", "stage", "options"),
    [
        *((name, "cluster", {}) for name in ("mcl", "dtc", "mm", "cd-knet", "ncl", "uno", "dual-rs")),
        *(("kmeans", "prepare", {"cleaner": cleaner}) for cleaner in ("co-teaching", "dividemix")),
    ],
)
def test_a_run_that_was_cut_short_resumes_to_the_same_result(name, stage, options):
    options = {"x": X[::2], "filed": FILED[::2], "cluster_epochs": 2, **options}
    with pytest.raises(Interrupted):
        run(name, monitor=(first := Recorder(stop_at=(stage, 0.9))), **options)
    resumed = run(name, monitor=(second := Recorder(checkpoints=dict(first.checkpoints))), **options)
    whole = run(name, monitor=(undisturbed := Recorder()), **options)
    assert np.array_equal(resumed.embedding, whole.embedding)
    assert resumed.metrics == whole.metrics
    assert len(second.reports) < len(undisturbed.reports) - 5


@pytest.mark.parametrize("name", BASELINES)
def test_it_copes_with_four_copies_of_one_image(name):
    monitor = Recorder()
    found = run(name, X[[0] * 4], [[0], [1], [2], [2]], 2, monitor, novel_classes=2, cluster_epochs=1)
    assert found.labels.tolist() == [0, 1, 2, 2]
    assert monitor.warnings == ["Only 1 of 2 clusters got any image, and the rest were dropped."]


def test_k_means_needs_no_known_class_and_no_count():
    found = run("kmeans", filed=[[0]] * len(X), known=0, novel_classes=None)
    assert adjusted_rand_score(TRUTH, found.labels) == 1


@pytest.mark.parametrize(
    ("filed", "options", "cause"),
    [
        ([[0], [0, 1], [2], [2]], {"method": "uno"}, "uno needs 2 or more known classes .* has 1"),
        ([[0], [1], [2], []], {"method": "uno"}, "needs 2 readable images or more and has 1"),
        ([[0], [1], [2], [2]], {"method": "kmeans", "novel_classes": 3}, "needs 3 readable images"),
        ([[2], [2], []], {"cleaner": "dividemix"}, "cleaner dividemix needs 1 or more known classes"),
        ([[0], [1], []], {"estimator": "probes"}, "the pile, which has no readable image"),
    ],
)
def test_an_unsuitable_collection_is_refused_with_the_cause(filed, options, cause):
    options = Options(**options)
    with pytest.raises(UnsuitableCollection, match=cause):
        load_method(options.method).check(given_matrix(filed, 2), options)


@pytest.mark.parametrize(("name", "cleaner"), [("kmeans", "co-teaching"), ("noise-aware", "dividemix")])
def test_a_cleaner_corrects_labels_in_every_direction_but_not_a_reviewers(name, cleaner):
    truth = TRUTH.repeat(4)
    wrong = {0: 1, 50: KNOWN, 200: 2}
    filed = [[wrong.get(row, min(label, KNOWN))] for row, label in enumerate(truth)]
    filed[100], certain = [0], np.full(len(truth), UNDECIDED)
    certain[100] = 0
    found = run(name, features(truth), filed, certain=certain, cleaner=cleaner)
    assert np.flatnonzero(contradicted(found.labels, given_matrix(filed, KNOWN))).tolist() == list(wrong)
    assert found.metrics["relabelled"] == 3
    assert "confusions" not in found.metrics


def test_cleaning_empties_no_class_and_leaves_enough_in_the_pile():
    given = given_matrix([[0], [0], [1], [0, 1], [], [2], [2], [2]], 2)
    cleaned = relabelled(given, np.array([0, 2, 0, -1, -1, 1, 0, 0]), clusters=3)
    assert (cleaned != given_matrix([[0], [2], [1], [0, 1], [], [2], [2], [2]], 2)).nnz == 0


@pytest.mark.parametrize(("estimator", "spare"), [("overclustering", 0), ("accuracy", 2), ("probes", 2)])
def test_an_estimator_counts_well_parted_classes(estimator, spare):
    """Two of them watch the known classes, and cannot tell when a spare cluster splits a novel one."""
    found = run("kmeans", novel_classes=None, estimator=estimator)
    assert NOVEL <= found.clusters <= NOVEL + spare
    assert found.metrics["count_method"] == estimator


def test_probes_are_not_taken_from_classes_that_only_sets_name():
    filed = [[0]] * 12 + [[1]] * 12 + [[2, 3, 4, 5, 6, 7]] * 24 + [[8]] * 42
    found = run("kmeans", filed=filed, known=8, novel_classes=None, estimator="probes", seed=0)
    assert NOVEL <= found.clusters <= NOVEL + 2


def test_constrained_k_means_keeps_its_anchors_wherever_they_lie():
    anchors = np.where((TRUTH == 0) | (np.arange(len(X)) == 20), 0, -1)
    clusters = constrained_k_means(unit(X.astype(np.float32)), anchors, KNOWN + NOVEL, seed=0)
    assert adjusted_rand_score(np.where(anchors == 0, 0, TRUTH), clusters) == 1


END_TO_END = {"x": swatches(TRUTH[::6]), "filed": FILED[::6], "pretrain_epochs": 0, "cluster_epochs": 2}


@pytest.mark.parametrize("name", TRAINED)
def test_it_trains_end_to_end_as_published(name):
    found = run(name, end_to_end=True, preset="paper", **END_TO_END)
    assert found.embedding.shape[1] == 512
    assert len(set(found.metrics["cluster_loss"])) >= 2


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("dual-rs", {"end_to_end": True, "pretraining": "rotnet", "pretrain_epochs": 1, "image_size": 40}),
        ("kmeans", {"end_to_end": True, "cleaner": "co-teaching"}),
        ("hpdn", {"cleaner": "dividemix", "estimator": "probes", "novel_classes": None}),
    ],
)
def test_cleaners_estimators_and_pretraining_work_on_a_resnet_from_imagenet(name, options):
    found = run(name, **END_TO_END | {"image_size": 16} | options)
    assert found.embedding.shape[1] == 512
    assert found.clusters >= 1


def test_centring_a_new_resnet_leaves_imagenets_statistics_alone():
    settings = choose(Options(method="hpdn", image_size=16), images=len(TRUTH), side=8)
    centred = Pixels(swatches(TRUTH), settings).network(seed=0).resnet.state_dict()
    assert all(weight.equal(centred[name]) for name, weight in new_backbone(settings).state_dict().items())
