import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from hpdn_monitor import Interrupted, Recorder
from torch import nn

from novum.ml import simclr
from novum.ml.batches import shuffled_batches
from novum.ml.training import Recipe, seeded, train

RECIPE = Recipe(
    epochs=20,
    batch_size=8,
    optimizer="sgd",
    backbone_rate=0.02,
    head_rate=0.02,
    weight_decay=1e-4,
    schedule="cosine",
    min_area=1,
)


def fit_a_sum(recipe, monitor):
    with seeded(0):
        backbone, head, x = nn.Sequential(nn.Linear(3, 8), nn.BatchNorm1d(8)), nn.Linear(8, 1), torch.randn(33, 3)

    def batch_loss(batch, generator):
        noisy = x[batch] + 0.01 * torch.randn(len(batch), 3, generator=generator)
        return (head(backbone(noisy))[:, 0] - x[batch].sum(dim=1)).square().mean()

    losses = train(backbone, head, batch_loss, rows=len(x), recipe=recipe, stage="fit", seed=0, monitor=monitor)
    return losses, head(backbone(x)).tolist()


@pytest.mark.parametrize("optimizer", ["sgd", "adamw"])
def test_training_learns_and_resumes_to_exactly_the_same_model(optimizer):
    recipe = replace(RECIPE, optimizer=optimizer)
    losses, outputs = fit_a_sum(recipe, Recorder())
    assert losses[-1] < losses[0] / 2

    first = Recorder(stop_at=("fit", 0.52))
    with pytest.raises(Interrupted):
        fit_a_sum(recipe, first)
    second = Recorder(checkpoints=first.checkpoints)
    assert fit_a_sum(recipe, second) == (losses, outputs)
    assert second.reports[0] == ("fit", 0.5)


def test_a_run_that_diverges_stops_and_says_so():
    with pytest.raises(FloatingPointError, match="fit stage diverged"):
        fit_a_sum(replace(RECIPE, backbone_rate=1e9, head_rate=1e9), Recorder())


def test_the_step_schedule_divides_the_rate_by_ten_every_forty_epochs():
    recipe = replace(RECIPE, epochs=100, schedule="step")
    assert [recipe.rate_factor(epoch) for epoch in (0, 39.9, 40, 99)] == pytest.approx([1, 1, 0.1, 0.01])


def test_batches_hold_every_row_once_and_none_is_left_short():
    batches = shuffled_batches(129, 128, np.random.default_rng(0))
    assert [len(batch) for batch in batches] == [65, 64]
    assert sorted(np.concatenate(batches)) == list(range(129))


def test_simclrs_loss_agrees_with_its_definition_written_out():
    z = torch.randn(6, 4, generator=torch.Generator().manual_seed(0))

    def closeness(i, j):
        return math.exp(torch.cosine_similarity(z[i], z[j], dim=0) / simclr.TEMPERATURE)

    terms = [-math.log(closeness(i, (i + 3) % 6) / sum(closeness(i, k) for k in range(6) if k != i)) for i in range(6)]
    assert simclr.nt_xent(z).item() == pytest.approx(np.mean(terms))
