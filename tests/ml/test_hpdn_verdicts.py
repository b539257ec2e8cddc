import numpy as np

from novum.ml.hpdn import verdicts
from novum.ml.labels import given_matrix

PILE = 3
PROTOTYPES = np.array([[0.0, 0], [10, 0]])


def test_the_network_chooses_only_where_the_given_label_leaves_a_choice():
    given = given_matrix([[0], [0, 1], [PILE], [], []], PILE)
    logits = np.array([[0.0, 1, 2, 3], [0, 1, 2, 3], [9, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    embedding = np.array([[0.0, 0], [0, 0], [9, 0], [0, 0], [1, 0]])
    assert verdicts.assign(embedding, logits, given, PROTOTYPES).tolist() == [0, 1, PILE + 1, 2, PILE]


def test_clusters_are_renumbered_largest_first_and_empty_ones_dropped():
    labels, prototypes = verdicts.largest_first(np.array([0, 1, 3, 3, 4, 4, 4]), 1, np.arange(4.0)[:, None])
    assert labels.tolist() == [0, 3, 2, 2, 1, 1, 1]
    assert prototypes.ravel().tolist() == [3, 2, 0]


def test_a_known_classs_prototype_is_its_mean_and_zero_if_it_has_no_image():
    means = verdicts.class_means(np.array([[1.0], [3], [7], [50]]), given_matrix([[0], [0], [2], [PILE]], PILE))
    assert means.ravel().tolist() == [2, 0, 7]


def test_an_image_halfway_between_two_prototypes_shares_the_piles_probability_between_them():
    logits = np.log([[0.1, 0.05, 0.05, 0.8]] * 2)
    embedding = np.array([[5.0, 0], [0, 0]])
    confidence, runner_up, second = verdicts.weigh(np.array([PILE, PILE]), embedding, logits, PROTOTYPES, 1)
    np.testing.assert_allclose([confidence, second], [[0.4, 0.8], [0.4, 0.1]])
    assert runner_up.tolist() == [PILE + 1, 0]


def test_variance_ignores_directions_that_do_not_tell_the_prototypes_apart():
    assert np.isclose(verdicts.cluster_variance(np.array([[2.0, 99], [8, -99]]), PROTOTYPES), 4)
