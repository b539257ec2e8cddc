import math

import pytest
import torch

from novum.ml.hpdn.corrected import FLOOR, corrected_loss, reconstruction
from novum.ml.hpdn.noisy_fit import class_weights, reweighted_loss
from novum.ml.labels import given_matrix


def test_the_loss_agrees_with_equation_1_written_out():
    labels = [0, 1, 1, 2, 2, 2, 2]
    given = given_matrix([[y] for y in labels], 2)
    logits = torch.randn(7, 3, generator=torch.Generator().manual_seed(0))
    f = logits.softmax(dim=1)
    naive = sum(-7 / (labels.count(y) * 3) * math.log(f[i, y]) for i, y in enumerate(labels)) / 7
    assert reweighted_loss(logits, torch.tensor(given.toarray()), class_weights(given)).item() == pytest.approx(naive)


def test_unlabelled_images_carry_no_weight_and_a_set_is_shared_among_its_classes():
    weights = class_weights(given_matrix([[0], [0, 1], [2], [], []], 2))
    assert weights.tolist() == pytest.approx([1 / 1.5, 1 / 0.5, 1])


def test_a_set_of_labels_is_satisfied_by_any_of_its_members():
    logits = torch.tensor([[30.0, 0, 0], [0, 30, 0]], requires_grad=True)
    loss = reweighted_loss(logits, torch.tensor([[True, True, False]] * 2), torch.ones(3))
    loss.backward()
    assert loss.item() == pytest.approx(0, abs=1e-6)
    assert logits.grad.isfinite().all()


def test_the_corrected_loss_over_the_collectors_mistakes_is_the_loss_of_the_true_class():
    rho, tau, known = 0.4, 0.25, 3
    logits, delta = torch.tensor([[0.3, -1.0, 2.0, 0.5]]), torch.tensor([1.0, 2.0, 0.5, 0.7])
    r = reconstruction(known, rho, tau)
    by_given_label = [corrected_loss(logits, e[None], delta, r).item() for e in torch.eye(4, dtype=bool)]
    swapped, crossed = rho * (1 - tau) / (known - 1), rho * tau
    for true, chances in [(0, [1 - rho, swapped, swapped, crossed]), (3, [crossed / known] * known + [1 - crossed])]:
        plain = -delta[true].item() * math.log(logits.softmax(dim=1)[0, true] + FLOOR)
        assert math.sumprod(chances, by_given_label) == pytest.approx(plain, rel=1e-5)
