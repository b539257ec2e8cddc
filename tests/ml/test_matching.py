import numpy as np

from novum.ml.labels import UNDECIDED
from novum.ml.matching import match_clusters

KNOWN = 2


def match(*groups):
    """Each group is (how many images, their label before, their label after, whether they are certain)."""
    before, after, sure = np.repeat([group[1:] for group in groups], [group[0] for group in groups], axis=0).T
    return match_clusters(before, after, np.where(sure, before, UNDECIDED), KNOWN)


def test_ids_follow_their_images_and_the_larger_part_of_a_split_keeps_it():
    assert match((9, 2, 3, False), (4, 2, 4, False), (20, 3, 2, False), (5, 0, 0, True)) == {3: 2, 2: 3}


def test_a_new_class_does_not_get_the_id_of_a_cluster_whose_strays_it_took():
    assert match((8, 2, 0, False), (2, 2, 2, False), (30, UNDECIDED, 2, False)) == {}


def test_a_reviewers_cluster_keeps_its_id_when_it_wins_most_of_another():
    assert match((1, 3, 2, True), (39, 2, 2, False), (30, 2, 3, False)) == {2: 3, 3: 2}


def test_certain_images_mislead_no_match_for_a_method_that_ignores_them():
    assert match((1, 2, 3, True), (1, 2, 2, True), (20, 2, 2, False), (20, 3, 3, False)) == {2: 2, 3: 3}


def test_two_moved_images_do_not_carry_an_id_off_to_the_cluster_that_they_came_from():
    assert match((3, 3, 2, True), (170, 2, 2, False), (15, 3, 2, False), (44, 3, 3, False)) == {2: 2, 3: 3}
