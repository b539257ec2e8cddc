"""A simulated reviewer, who knows the true class of each image or cluster that is put before them."""

import time

import numpy as np
from scipy.sparse import csr_array

from bench.answers import ceiling, novum
from bench.surveys import Draw, Survey
from novum.ml.labels import UNDECIDED, after_review
from novum.ml.noise_aware.discovery import discover

QUESTIONS, ROUNDS = 50, 3


def offered(survey: Survey) -> np.ndarray:
    return novum(survey).questions[:QUESTIONS]


def review(survey: Survey, asked: np.ndarray) -> tuple[csr_array, np.ndarray]:
    """Move each image asked about to its class, its class's cluster or else a new one."""
    first, answered = novum(survey), np.isin(np.arange(len(survey.x)), asked)
    places, right = np.arange(survey.truth.max() + 1), survey.right(first.labels)
    places[survey.known :] += first.labels.max() + 1
    for label in np.unique(first.labels[right & (survey.truth >= survey.known)]):
        members = first.labels == label
        # The matching gives even a missed class some cluster, in which a reviewer would not recognise it.
        if right[members].sum() == np.bincount(survey.truth[members]).max():
            places[survey.truth[members & right]] = label
    labels = np.where(answered, places[survey.truth], first.labels)
    return after_review(survey.marks, labels, first.labels, answered, np.zeros_like(answered), first.likeness)


def refined(survey: Survey, asked: np.ndarray) -> np.ndarray:
    return novum(survey, review=review(survey, asked)).labels


def refining_time(draw: Draw) -> dict[str, float]:
    survey = draw.misfiled()
    given, certain = review(survey, offered(survey))
    start = time.process_time()
    discover(survey.x, given, certain=certain)
    return {"seconds of one core": time.process_time() - start}


def questions(draw: Draw) -> dict[str, float]:
    """Novel accuracy on the images that neither the offered questions nor the random ones showed."""
    survey = draw.misfiled()
    chosen, random = offered(survey), draw.rng().choice(len(survey.x), QUESTIONS, replace=False)
    counted = np.setdiff1d(np.flatnonzero(survey.truth >= survey.known), np.r_[chosen, random])
    verdicts = {
        "before": novum(survey).labels,
        "after random questions": refined(survey, random),
        "after the offered ones": refined(survey, chosen),
        "ceiling": ceiling(survey).labels,
    }
    return {name: 100 * survey.right(labels)[counted].mean() for name, labels in verdicts.items()}


def rounds(draw: Draw) -> dict[str, float]:
    """Each round brings a third of the novel classes, and more photos of every earlier class.

    The reviewer names each cluster after most of its images. The collectors never learn those names.
    """
    whole = draw.misfiled()
    first_round = np.maximum(whole.truth - whole.known, 0) % ROUNDS
    arrival = draw.rng().integers(first_round, ROUNDS)
    found, likeness, right = np.full(len(arrival), UNDECIDED), np.zeros(len(arrival)), np.zeros((ROUNDS, len(arrival)))
    given, certain, names = whole.marks, found.copy(), list(range(whole.known))
    for now in range(ROUNDS):
        known, labels, rows = len(names), found.copy(), arrival <= now
        for cluster in np.unique(found[found >= known]):
            name = np.bincount(whole.truth[found == cluster]).argmax()
            names += [] if name in names else [name]
            labels[found == cluster] = names.index(name)
        # The pile and the clusters make way for the new known classes.
        given = csr_array(np.insert(given.toarray(), [known] * (len(names) - known), False, axis=1))
        vouched = found >= known
        found[vouched] += len(names)
        given, certain = after_review(given, labels, found, certain != UNDECIDED, vouched, likeness)
        answer = novum(whole.only(rows), review=(given[rows], certain[rows]))
        found[rows], likeness[rows] = answer.labels, answer.likeness
        right[now, rows] = whole.only(rows).right(answer.labels)

    one_job, novel = whole.right(novum(whole).labels), whole.truth >= whole.known
    lost = [right[r, arrival <= r].mean() - right[-1, first_round <= r].mean() for r in range(ROUNDS - 1)]
    return {
        "points lost by the first round's classes": 100 * lost[0],
        "points lost by the second round's": 100 * lost[1],
        "overall points under one job": 100 * (one_job.mean() - right[-1].mean()),
        "novel points under one job": 100 * (one_job[novel].mean() - right[-1, novel].mean()),
    }
