"""Each loss beside its paper's equation, written out one image and one pair at a time."""

from itertools import combinations, product
from math import dist, exp, log, sqrt

import numpy as np
import pytest
import torch
from pytest import approx  # noqa: PT013
from scipy.special import softmax
from scipy.stats import beta, kstest

from novum.ml.baselines import (
    autonovel,
    cd_knet,
    co_teaching,
    dividemix,
    dtc,
    dual_rs,
    kcl,
    losses,
    mm,
    ncl,
    openmix,
    uno,
)

B, L, K, D = 6, 3, 4, 5
IMAGES = range(B)
PAIRS = list(product(IMAGES, IMAGES))
Y = np.array([0, 1, 2, 0, 1, 1])
S = (Y[:, None] == Y).astype(float)
t = torch.tensor


@pytest.fixture
def draw():
    rng = np.random.default_rng(0)
    return lambda *shape: rng.normal(size=shape)


def unit(x):
    return x / np.linalg.norm(x, axis=-1, keepdims=True)


def kl(p, q):
    return sum(p_c * log(p_c / q_c) for p_c, q_c in zip(p, q, strict=True))


def cross_entropy(logits, y):
    return np.mean([-log(softmax(row)[label]) for row, label in zip(logits, y, strict=True)])


def bce(logits, other_logits, s):
    together = {(i, j): softmax(logits[i]) @ softmax(other_logits[j]) for i, j in PAIRS}
    return -np.mean([s[i, j] * log(p) + (1 - s[i, j]) * log(1 - p) for (i, j), p in together.items()])


def mse(logits, other_logits):
    return np.mean([(softmax(a) - softmax(b)) ** 2 for a, b in zip(logits, other_logits, strict=True)])


def test_kcl_draws_similar_pairs_together_and_hinges_the_others_at_two(draw):
    logits = 2 * draw(B, K)
    p = softmax(logits, axis=1)
    terms = [kl(p[i], p[j]) if S[i, j] else max(0, 2 - kl(p[i], p[j])) for i, j in PAIRS]
    assert kcl.kcl(t(logits), t(S)).item() == approx(np.mean(terms))


def test_kcl_holds_the_first_of_a_pair_constant(draw):
    logits = t(draw(B, K), requires_grad=True)
    kcl.kcl(logits, torch.ones(B, B)).backward()
    p = logits.detach().softmax(dim=1)
    assert logits.grad.numpy() == approx((p - p.mean(dim=0)).numpy() / B)


def test_mcl_is_the_likelihood_of_the_pairs(draw):
    logits = draw(B, K)
    p = t(logits).softmax(dim=1)
    assert losses.pairwise_bce(p, p, t(S)).item() == approx(bce(logits, logits, S))


def test_dtc_matches_students_t_to_its_sharpened_self(draw):
    z, centres = draw(2, B, D), draw(K, D)
    p = np.array([[[1 / (1 + dist(point, centre) ** 2) for centre in centres] for point in view] for view in z])
    p /= p.sum(axis=2, keepdims=True)
    q = np.array([[p[0, i, k] ** 2 / sum(p[0, j, k] for j in IMAGES) for k in range(K)] for i in IMAGES])
    q /= q.sum(axis=1, keepdims=True)
    expected = sum(kl(q[i], p[0, i]) + 3 * dist(p[0, i], p[1, i]) ** 2 for i in IMAGES) / (B * K)
    logits = dtc.student_logits(t(z), t(centres))
    assert dtc.dtc_loss(logits, dtc.sharpened(logits[0].softmax(dim=1)), 3).item() == approx(expected)


def test_mm_trains_its_experts_to_be_right_and_orthogonal(draw):
    z, experts = draw(B, D), draw(3, L, D)
    overlap = np.mean([abs(unit(u.ravel()) @ unit(v.ravel())) for u, v in combinations(experts, 2)])
    expected = np.mean([cross_entropy(z @ expert.T, Y) for expert in experts]) + overlap
    assert mm.experts_loss(t(z), t(Y), t(experts)).item() == approx(expected)


def test_mm_scores_the_query_after_steps_on_the_support_and_differentiates_through_them(draw):
    start, support, query, guessed = draw(K, D) / 2, draw(B, D), draw(B, D), S[::-1, ::-1].copy()

    def loss(weight, z, s):
        return bce(z @ weight.T, z @ weight.T, s)

    weight, nudges = start, 1e-5 * np.eye(K * D).reshape(-1, K, D)
    for _ in range(mm.INNER_STEPS):
        slope = [(loss(weight + h, support, guessed) - loss(weight - h, support, guessed)) / 2e-5 for h in nudges]
        weight = weight - mm.INNER_RATE * np.reshape(slope, (K, D))

    def meta(weight):
        return mm.meta_loss(weight, t(support), t(guessed), t(query), t(S))

    assert meta(t(start, requires_grad=True)).item() == approx(loss(weight, query, S))
    assert torch.autograd.gradcheck(meta, t(start, requires_grad=True))


def test_autonovel_adds_cross_entropy_pairs_and_consistency(draw):
    known, novel = draw(2, 2 * B, L), draw(2, 2 * B, K)
    expected = cross_entropy(known[0, B:], Y) + bce(novel[0], novel[1], S) + 7 * (mse(*known) + mse(*novel))
    assert autonovel.autonovel_loss(t(known), t(novel), t(Y), t(S), 7).item() == approx(expected)
    assert [losses.ramp_up(share) for share in (0, 0.5, 1, 2)] == approx([exp(-5), exp(-1.25), 1, 1])


def test_ranking_statistics_count_the_largest_coordinates_that_two_images_share(draw):
    z = draw(B, D)
    top = [set(np.argsort(row)[-3:]) for row in z]
    assert losses.shared_ranks(t(z), 3).flatten().tolist() == approx([len(top[i] & top[j]) / 3 for i, j in PAIRS])


def test_the_likeliest_pairs_of_well_parted_classes_are_the_true_ones(draw):
    y = np.arange(12) % 3
    likeness = losses.cosines(t(np.eye(3)[y] + 0.05 * draw(12, 3)))
    assert np.array_equal(losses.likeliest_pairs(likeness, 3), y[:, None] == y)


def test_cd_knet_maximises_dependence_on_the_spectral_embedding_and_the_labels(draw):
    def centred(z):
        squared = np.array([[dist(a, b) ** 2 for b in z] for a in z])
        kernel = np.exp(-squared / (2 * np.quantile(squared, 0.5, method="lower")))
        root, h = np.diag(kernel.sum(axis=1) ** -0.5), np.eye(len(z)) - 1 / len(z)
        return h @ root @ kernel @ root @ h

    z, labels = draw(2 * B, D), unit(np.eye(L)[Y].T).T
    u = np.linalg.eigh(centred(z)).eigenvectors[:, -(L + K) :]
    expected = np.trace(centred(z) @ u @ u.T) + 10 * np.trace(centred(z[B:]) @ labels @ labels.T)
    assert cd_knet.knet_loss(t(z).float(), t(Y), L, K).item() == approx(-expected, rel=1e-4)


def test_openmix_learns_from_pairs_and_from_confident_images_alone(draw):
    logits = 4 * draw(B, K)
    confident = [p for row in logits if (p := softmax(row).max()) >= 0.9]
    assert 0 < len(confident) < B
    expected = bce(logits, logits, S) + 5 * -sum(map(log, confident)) / B
    assert openmix.clustering_loss(t(logits), t(S)).item() == approx(expected)


def test_openmix_aims_a_mixture_at_the_same_mixture_of_label_and_pseudo_label(draw):
    logits, guessed, eta = draw(B, L + K), softmax(draw(B, K), axis=1), np.linspace(0.5, 1, B)
    v = [[*eta[i] * np.eye(L)[Y[i]], *(1 - eta[i]) * guessed[i]] for i in IMAGES]
    found = openmix.mix_loss(t(logits), t(np.eye(L + K)[Y]), t(np.pad(guessed, ((0, 0), (L, 0)))), t(eta))
    assert found.tolist() == approx([dist(softmax(logits[i]), v[i]) ** 2 / (L + K) for i in IMAGES])


@pytest.mark.parametrize("alpha", [1, 4])
def test_mixing_shares_are_the_larger_side_of_a_beta_draw(alpha):
    shares = losses.mixing_shares(4000, alpha, torch.Generator().manual_seed(0))
    assert kstest(shares, lambda share: 2 * beta.cdf(share, alpha, alpha) - 1).pvalue > 0.01


def contrast(z, positive, others):
    return -log(exp(z @ positive / 0.05) / sum(exp(z @ other / 0.05) for other in others))


def test_ncl_pulls_to_the_other_view_and_the_neighbours_against_mixed_hard_negatives(draw):
    z, views, queue, known = unit(draw(B, D)), unit(draw(B, D)), unit(draw(9, D)), unit(draw(2, 9, D))
    terms = []
    for image, view in zip(z, views, strict=True):
        order = np.argsort(queue @ image)
        mixed = [unit(mu * queue[m] + (1 - mu) * each[m]) for m in order[:3] for each in known for mu in (1 / 3, 2 / 3)]
        others = [view, *queue, *sorted(mixed, key=image.dot)[-3:]]
        neighbours = np.mean([contrast(image, queue[m], others) for m in order[-2:]])
        terms.append(0.2 * contrast(image, view, others) + 0.8 * neighbours)
    hard = ncl.hard_negatives(t(z), t(queue), t(known), 3)
    assert ncl.neighbourhood_loss(t(z), t(views), t(queue), 2, hard).item() == approx(np.mean(terms))


def test_ncl_pulls_a_known_image_to_its_class_in_the_queue(draw):
    z, views, queue, labels = unit(draw(B, D)), unit(draw(B, D)), unit(draw(9, D)), np.arange(9) % 2
    terms = [
        np.mean([contrast(z[i], positive, [views[i], *queue]) for positive in [views[i], *queue[labels == Y[i]]]])
        for i in IMAGES
    ]
    assert ncl.supervised_loss(t(z), t(views), t(Y), t(queue), t(labels)).item() == approx(np.mean(terms))


def test_uno_swaps_pseudo_labels_between_views_in_one_softmax_over_all_classes(draw):
    def pseudo_labels(cosines):
        q = np.exp(cosines.T / 0.05)
        for _ in range(3):
            q = np.diag(1 / K / q.sum(axis=1)) @ q
            q = q @ np.diag(1 / B / q.sum(axis=0))
        return B * q.T

    known, heads = np.tanh(draw(2, 2 * B, L)), np.tanh(draw(3, 2, 2 * B, K))
    expected = []
    for novel in heads:
        terms = []
        for view in (0, 1):
            targets = [[0] * L + [*row] for row in pseudo_labels(novel[1 - view, :B])] + [*np.eye(L + K)[Y]]
            terms += [-np.log(softmax(np.r_[known[view, i], novel[view, i]] / 0.1)) @ y for i, y in enumerate(targets)]
        expected.append(np.mean(terms))
    assert uno.swapped_loss(t(known), t(heads), t(Y)).tolist() == approx(expected)


def test_dual_ranking_compares_parts_with_a_dictionary_and_distils_both_ways(draw):
    parts, dictionary = draw(B, 3, D), unit(draw(7, D))
    expected = [
        [np.mean([part @ entry / sqrt(part @ part) for part in image]) for entry in dictionary] for image in parts
    ]
    assert dual_rs.part_likeness(t(parts), t(dictionary)).numpy() == approx(np.array(expected))
    cosines = np.tanh(draw(2, B, 9))
    g, p = softmax(cosines / 0.07, axis=2)
    assert dual_rs.mutual_loss(*t(cosines)).item() == approx(
        np.mean([kl(g[i], p[i]) + kl(p[i], g[i]) for i in IMAGES]) / 2
    )


def test_in_co_teaching_each_network_learns_what_the_other_finds_easy(draw):
    f, g = logits = draw(3, B, L)[1:]
    easy_f, easy_g = (sorted(IMAGES, key=lambda i: -softmax(net[i])[Y[i]])[:3] for net in logits)
    assert set(easy_f) != set(easy_g)
    expected = cross_entropy(f[easy_g], Y[easy_g]) + cross_entropy(g[easy_f], Y[easy_f])
    assert co_teaching.co_teaching_loss(t(logits), t(Y), 3).item() == approx(expected)


def test_dividemix_refines_trusted_labels_guesses_the_others_and_weighs_both(draw):
    (own, other), w = softmax(draw(2, B, L), axis=2), np.array([0.9, 0.2, 0.6, 0.4, 1, 0.7])
    q = np.array(
        [w[i] * np.eye(L)[Y[i]] + (1 - w[i]) * own[i] if w[i] > 0.5 else (own[i] + other[i]) / 2 for i in IMAGES]
    )
    q = q**2 / (q**2).sum(axis=1, keepdims=True)
    assert dividemix.targets(*(t(each).float() for each in (own, other)), t(Y), t(w).float()).numpy() == approx(
        q, rel=1e-5
    )

    logits, prior = draw(B, L), np.array([0.2, 0.3, 0.5])
    p = softmax(logits, axis=1)
    labelled = np.mean([-q[i] @ np.log(p[i]) for i in IMAGES if w[i] > 0.5])
    unlabelled = np.mean([dist(q[i], p[i]) ** 2 / L for i in IMAGES if w[i] <= 0.5])
    expected = labelled + 25 * unlabelled + kl(prior, p.mean(axis=0))
    assert dividemix.mixmatch_loss(t(logits), t(q), t(w > 0.5), t(prior), 25).item() == approx(expected)


def test_dividemix_trusts_the_smaller_losses(draw):
    w = dividemix.chance_of_clean(np.r_[0.2 + 0.05 * draw(30), 3 + 0.3 * draw(10)], seed=0)
    assert (w > 0.5).tolist() == [True] * 30 + [False] * 10
