import json
from dataclasses import asdict

import numpy as np
import pytest
import torch
from hpdn_monitor import Interrupted, Recorder
from sklearn.metrics import adjusted_rand_score

from novum.ml import machine, rotnet
from novum.ml.hpdn import method
from novum.ml.hpdn.settings import BUDGET_SECONDS, Settings, seconds
from novum.ml.labels import given_matrix
from novum.ml.methods import UnsuitableCollection
from novum.ml.options import Options

PILE = 2
COLOURS = np.array([[220, 30, 30], [30, 220, 30], [30, 30, 220], [230, 230, 230], [20, 20, 20]])
TRUTH = np.repeat(np.arange(5), [6, 6, 8, 6, 4])
UNLABELLED = [0, 12]
GIVEN = given_matrix([[] if i in UNLABELLED else [min(c, PILE)] for i, c in enumerate(TRUTH)], PILE)


def swatches(classes):
    grain = np.random.default_rng(0).integers(8, size=(len(classes), 8, 8, 3))
    pixels = (COLOURS[classes, None, None] + grain).astype(np.uint8)
    pixels.flags.writeable = False
    return pixels


def discover(pixels, given, monitor=None, **options):
    options = Options(**{"image_size": 32, "fit_epochs": 2} | options)
    plan = json.loads(json.dumps(method.plan(options, images=len(pixels), side=8)))
    return method.discover(method.encoder(plan)(pixels), given, plan, monitor or Recorder())


@pytest.fixture(scope="module")
def undisturbed():
    monitor = Recorder()
    return discover(swatches(TRUTH), GIVEN, monitor, novel_classes=3), monitor


def test_it_finds_the_novel_classes_largest_first_and_places_the_unlabelled_images():
    monitor = Recorder()
    result = discover(swatches(TRUTH), GIVEN, monitor, novel_classes=3, fit_epochs=None)
    assert result.labels.tolist() == TRUTH.tolist()
    assert result.prototypes.shape == (5, 512)
    assert (result.runner_up != result.labels).all()
    assert (result.confidence + result.runner_up_confidence <= 1 + 1e-5).all()
    assert result.confidence.mean() > 0.5
    assert monitor.warnings == []


def test_all_four_stages_report_progress_in_order_up_to_their_end(undisturbed):
    stages = ["pretrain", "fit", "extract", "cluster"]
    steps = [(stages.index(stage), done) for stage, done in undisturbed[1].reports]
    assert steps == sorted(steps)
    assert dict(undisturbed[1].reports) == dict.fromkeys(stages, 1)


def test_the_metrics_are_json_and_the_predictor_is_plain_arrays(undisturbed):
    result, _ = undisturbed
    metrics = json.loads(json.dumps(result.metrics, allow_nan=False))
    assert [len(metrics[name]) for name in ("pretrain_loss", "fit_loss", "prototype_movement")] == [1, 2, 100]
    assert (metrics["count"], metrics["count_method"]) == (3, "given")
    assert {array.dtype.kind for array in result.predictor.values()} <= set("fiu")
    assert result.predictor["version"] == 1
    assert result.predictor["head.weight"].shape == (3, 512)


def test_a_run_interrupted_in_every_stage_gives_exactly_the_undisturbed_result(undisturbed):
    checkpoints = {}
    for stop_at in [("pretrain", 1), ("fit", 0.6), ("extract", 1), ("cluster", 0.5)]:
        with pytest.raises(Interrupted):
            discover(swatches(TRUTH), GIVEN, Recorder(stop_at, checkpoints), novel_classes=3)
    last = Recorder(checkpoints=checkpoints)
    np.testing.assert_equal(asdict(discover(swatches(TRUTH), GIVEN, last, novel_classes=3)), asdict(undisturbed[0]))
    assert [done for stage, done in last.reports if stage in ("fit", "extract")] == [1, 1]


def test_the_count_is_estimated_when_it_is_left_out_and_any_block_can_be_clustered():
    result = discover(swatches(TRUTH), GIVEN, block=2, pretrain_epochs=0, fit_epochs=1)
    assert (result.clusters, result.metrics["count_method"]) == (3, "silhouette")
    assert result.embedding.shape == (30, 128)
    assert adjusted_rand_score(TRUTH[13:], result.labels[13:]) == 1


def test_a_pile_of_copies_gives_one_cluster_and_a_warning():
    pixels, monitor = swatches([0, 2])[[0, 1, 1, 1, 1]], Recorder()
    given = given_matrix([[0], [1], [1], [1], [1]], 1)
    result = discover(pixels, given, monitor, novel_classes=3, pretrain_epochs=0, fit_epochs=1)
    assert result.labels.tolist() == [0, 1, 1, 1, 1]
    assert result.clusters == 1
    assert "Only 1 of 3 clusters" in monitor.warnings[0]


def test_the_paper_preset_trains_from_scratch_on_the_smallest_collection_there_is():
    brief = {"image_size": None, "pretrain_epochs": 2, "fit_epochs": 1}
    result = discover(swatches([0, 2]), given_matrix([[0], [1]], 1), preset="paper", **brief)
    assert result.labels.tolist() == [0, 1]
    assert np.isfinite(result.confidence).all()
    assert result.predictor["backbone.blocks.0.0.weight"].shape == (64, 3, 3, 3)


@pytest.mark.parametrize(
    ("labels", "advice"),
    [([[1], [1]], "known/<class>/"), ([[0], []], "in novel/"), ([[0], [1]], r"novel_classes is 2.*\(1\)")],
)
def test_an_unsuitable_collection_is_refused_with_the_fix(labels, advice):
    with pytest.raises(UnsuitableCollection, match=advice):
        method.check(given_matrix(labels, 1), Options(novel_classes=2))


@pytest.mark.parametrize(("backbone", "batch_size", "epochs"), [("resnet18", 256, 100), ("resnet50", 1024, 150)])
def test_the_paper_preset_has_appendix_gs_settings(backbone, batch_size, epochs):
    s = Settings.from_plan(method.plan(Options(preset="paper", backbone=backbone), images=50_000, side=3000))
    assert (s.imagenet, s.small_stem, s.image_size, s.block, s.pretrain.epochs) == (False, False, 224, 4, 300)
    assert (s.fit.batch_size, s.fit.epochs, s.fit.optimizer, s.fit.backbone_rate) == (batch_size, epochs, "sgd", 0.1)
    assert (s.cluster_batch_size, s.cluster_epochs, s.beta) == (128, 100, 0.05)


@pytest.fixture
def on_cpu(monkeypatch):
    def settings(cores, dtype, images, **options):
        monkeypatch.setattr(machine, "device", lambda: torch.device("cpu"))
        monkeypatch.setattr(machine, "cores", lambda: cores)
        monkeypatch.setattr(machine, "fast_dtype", lambda: dtype)
        return Settings.from_plan(method.plan(Options(**options), images=images, side=500))

    return settings


def test_a_slower_machine_gets_a_cheaper_plan_that_still_runs_every_stage(on_cpu):
    fast, slow = on_cpu(32, torch.bfloat16, 5000), on_cpu(2, torch.float32, 5000)
    assert (fast.precision, slow.precision) == ("bfloat16", "float32")
    assert slow.image_size < fast.image_size == 224
    assert seconds(slow, 5000) <= BUDGET_SECONDS
    assert min(slow.pretrain.epochs, slow.fit.epochs) >= 1


def test_images_that_shrink_to_one_pixel_are_not_trained_in_bfloat16(on_cpu):
    assert on_cpu(2, torch.bfloat16, 100, image_size=16).precision == "float32"


def test_options_override_the_plan_whatever_they_cost(on_cpu):
    s = on_cpu(1, torch.float32, 100_000, image_size=300, pretrain_epochs=0, fit_epochs=50, seed=7)
    assert (s.image_size, s.stored_size, s.pretrain.epochs, s.fit.epochs, s.seed) == (300, 300, 0, 50, 7)


def test_rotnet_and_the_corrected_loss_find_the_classes_and_estimate_the_rate_that_was_left_out():
    result = discover(swatches(TRUTH), GIVEN, novel_classes=3, pretraining="rotnet", loss="corrected", tau=0.5)
    assert adjusted_rand_score(TRUTH[13:], result.labels[13:]) == 1
    assert (result.metrics["rho"], result.metrics["tau"]) == (pytest.approx(0, abs=0.1), 0.5)


def test_rotnets_label_is_the_number_of_quarter_turns():
    images = torch.rand(2, 3, 4, 4)
    views, turns = rotnet.turned(images)
    assert turns.bincount().tolist() == [2] * 4
    for row, (view, turn) in enumerate(zip(views, turns, strict=True)):
        np.testing.assert_array_equal(np.rot90(view, -int(turn), (1, 2)), images[row % 2])


def test_the_embedder_puts_an_image_where_the_run_put_it(undisturbed):
    result, _ = undisturbed
    plan = method.plan(Options(image_size=32), images=len(TRUTH), side=8)
    np.testing.assert_allclose(method.embedder(result.predictor, plan)(swatches(TRUTH)), result.embedding, atol=1e-5)
