"""What Novum and its peers answer to a survey. Answers are cached by the survey and by the code that gave them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from hashlib import blake2b
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.cluster import contingency_matrix
from sklearn.preprocessing import normalize

from bench.features import CACHE
from bench.surveys import UNLABELLED, Survey, study
from novum.ml import noise_aware
from novum.ml.labels import UNDECIDED
from novum.ml.noise_aware.discovery import discover


@dataclass(frozen=True)
class Answer:
    """(n,) verdicts. Only Novum gives (n,) confidences, a range for the count, an estimate of rho, and so on."""

    labels: np.ndarray
    confidence: np.ndarray | None = None
    count_range: np.ndarray | None = None
    rho: np.ndarray | None = None
    likeness: np.ndarray | None = None
    questions: np.ndarray | None = None


def cached(author: str, survey: Survey, count: int | None, compute: Callable[[], Answer], *more: np.ndarray) -> Answer:
    digest = blake2b(f"{author} {count} {survey.known}".encode(), digest_size=16)
    for array in (survey.x, survey.given, *more):
        digest.update(np.ascontiguousarray(array))
    file = CACHE / "answers" / f"{digest.hexdigest()}.npz"
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_suffix(".partial.npz")
        np.savez(partial, **{name: value for name, value in vars(compute()).items() if value is not None})
        partial.replace(file)
    with np.load(file) as arrays:
        return Answer(**arrays)


@cache
def method_digest() -> str:
    folder = Path(noise_aware.__file__).parent
    files = [*sorted(folder.glob("*.py")), folder.parent / "neighbours.py", folder.parent / "questions.py"]
    return blake2b(b"".join(file.read_bytes() for file in files if file.stem != "method")).hexdigest()


def novum(survey: Survey, count: int | None = None, review: tuple[csr_array, np.ndarray] | None = None) -> Answer:
    """`review` holds the given and the certain labels, as a review leaves them."""
    given, certain = review or (survey.marks, np.full(len(survey.x), UNDECIDED))

    def compute() -> Answer:
        found = discover(survey.x, given, novel_classes=count, certain=certain)
        count_range = np.array([found.metrics["count"]["low"], found.metrics["count"]["high"]])
        likeness = (found.embedding * found.prototypes[found.labels]).sum(axis=1)
        return Answer(found.labels, found.confidence, count_range, found.metrics["rho"], likeness, found.questions)

    return cached(method_digest(), survey, count, compute, given.toarray(), certain)


def peer(survey: Survey, count: int | None = None) -> Answer:
    """cleanlab, then UMAP, then k-means if the count is given and HDBSCAN if not."""
    peers = study("peers")
    cleaned = cached("cleanlab", survey, None, lambda: Answer(peers.cleanlab_relabel(survey.x, survey.given)))
    return cached("peer", survey, count, lambda: Answer(peers.umap_pile(survey.x, cleaned.labels, survey.known, count)))


def sketch(survey: Survey, count: int | None = None) -> Answer:
    arguments = survey.x, survey.given, survey.known, count
    return cached("sketch", survey, count, lambda: Answer(study("sketch").discover(*arguments)))


def ceiling(survey: Survey, count: int | None = None) -> Answer:
    """The study's probe, cross-validated on the true classes, times the true chance of each given label."""
    # In an order that no draw changes, so that the draws of a set share one slow probe.
    order = np.lexsort(survey.x.T[:8])
    classes = survey.truth[order][np.sort(np.unique(survey.truth[order], return_index=True)[1])]
    truth = classes.argsort()[survey.truth[order]]
    plain = Survey(survey.x[order], truth, truth, 0)
    looks = cached("probe", plain, None, lambda: Answer(study("peers").probe(plain.x, truth, C=100))).labels
    filed = contingency_matrix(survey.truth, survey.given)[classes] + 0.5
    chances = (filed / filed.sum(axis=1, keepdims=True)).T[survey.given]
    return Answer(classes[(looks[order.argsort()] * chances).argmax(axis=1)])


def probe(survey: Survey) -> Answer:
    """The ceiling's classifier, trained on the true classes of the labelled images."""

    def compute() -> Answer:
        x, labelled = normalize(survey.x), survey.given != UNLABELLED
        return Answer(LogisticRegression(alpha=0.01, max_iter=300).fit(x[labelled], survey.truth[labelled]).predict(x))

    return cached("labelled probe", survey, None, compute)
