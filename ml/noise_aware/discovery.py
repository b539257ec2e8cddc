"""Noise-aware discovery, from a feature matrix to verdicts."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from novum.ml.labels import UNDECIDED
from novum.ml.methods import UnsuitableCollection
from novum.ml.monitor import Monitor
from novum.ml.neighbours import one_hot
from novum.ml.noise_aware.answers import answers_by_original, renumber, with_answered
from novum.ml.noise_aware.bursts import first_copy, witnesses
from novum.ml.noise_aware.cluster import Clustering, cluster
from novum.ml.noise_aware.extract import first_extract, second_extract
from novum.ml.noise_aware.metric import principal_axes
from novum.ml.noise_aware.noise import filings
from novum.ml.noise_aware.predictor import Predictor
from novum.ml.noise_aware.report import cluster_tree, confusions, count_report, mistake_rates
from novum.ml.noise_aware.strangers import stranger_chances
from novum.ml.noise_aware.verdicts import BLOCK, judge, runners_up
from novum.ml.questions import next_questions
from novum.ml.result import UNASSIGNED, Discovery
from novum.ml.tree import largest_first

# The fit learns from a sample of this many images. The others are judged by what it learned.
MOST_WITNESSES = 20_000
# The work is done in 32 bits.
LARGEST_FEATURE = 1e30


# How a sum is split among threads changes its rounding, and that can move a verdict.
@threadpool_limits.wrap(limits=1)  # type: ignore[untyped-decorator]
def discover(
    x: np.ndarray,
    given: csr_array,
    *,
    novel_classes: int | None = None,
    seed: int = 0,
    groups: np.ndarray | None = None,
    junk: np.ndarray | None = None,
    certain: np.ndarray | None = None,
    monitor: Monitor | None = None,
) -> Discovery:
    """Find the novel classes, and give every image a verdict.

    Args:
        x: (n, d) Features of any kind.
        given: (n, L + 1) Given labels, as in `novum.ml.labels`.
        novel_classes: How many there are. None: estimated, and possibly 0.
        seed: The same input and seed give the same result.
        groups: (n,) Event ids. The images of one event are one piece of evidence, as are bursts and copies.
        junk: (n,) Marks the images known to show nothing. They teach nothing, and are unassigned.
        certain: (n,) Reviewers' answers, as in `novum.ml.labels`. They overrule `junk` and `novel_classes`.
        monitor: Takes progress and warnings.

    Raises:
        UnsuitableCollection: There are no images, too few for `novel_classes`, or a feature is not finite.
    """
    monitor = monitor or Monitor()
    x, groups = np.asarray(x), None if groups is None else np.asarray(groups)
    junk = np.zeros(given.shape[0], bool) if junk is None else np.asarray(junk, bool)
    certain = np.full(given.shape[0], UNDECIDED) if certain is None else np.asarray(certain)
    check_input(x, given, groups, junk, certain, novel_classes)
    if given.shape[1] == 2 and given[:, 0].sum() == len(x) and not novel_classes:
        monitor.warn("Every image has the same label, so none can be checked. Add a second known class or a pile.")
    rng, reviewed = np.random.default_rng(seed), (certain != UNDECIDED).any()

    monitor.progress("fit", 0)
    original = first_copy(x)
    certain = answers_by_original(renumber(certain, given.shape[1] - 1), original)
    junk = np.where(certain == UNDECIDED, junk, certain == UNASSIGNED)
    # A fit needs one image, even if all are junk.
    rows = witnesses(x, original[:1] if junk.all() else original[~junk], groups, MOST_WITNESSES, rng)
    rows = with_answered(rows, certain)
    if novel_classes and novel_classes > len(rows) and not reviewed:
        raise UnsuitableCollection(
            f"novel_classes is {novel_classes}, but the count of distinct images is {len(rows)}, with each burst "
            "taken as one. Ask for fewer classes, or leave novel_classes out to have it estimated."
        )
    mean, axes = principal_axes(x[rows], rng)
    reduced, filed = ((x[rows] - mean) @ axes).astype(np.float32), filings(given[rows])
    monitor.progress("fit", 0.5)
    first = first_extract(reduced, filed)
    monitor.progress("fit", 1)

    monitor.progress("extract", 0)
    second = second_extract(reduced, filed, first)
    monitor.progress("extract", 1)

    monitor.progress("cluster", 0)
    clustering = cluster(reduced, filed, second, novel_classes, rng, monitor)
    if (certain >= 0).any():
        clustering = clustering.heeding(reduced, filed, certain[rows])
    predictor = Predictor.from_fit(clustering.fit, reduced, mean, axes)
    found = conclude(x, given, junk, certain, original, rows, clustering, predictor)
    if novel_classes and found.clusters < novel_classes and not reviewed:
        monitor.warn(f"novel_classes is {novel_classes}, but the novel images fill only {found.clusters}.")
    metrics = {
        "count": count_report(found.clusters, clustering.rival_counts, given=novel_classes is not None),
        **mistake_rates(filed, clustering.fit),
        "confusions": confusions(found.labels, given),
        "independent_images": len(rows),
        "prototype_movement": first.movement + second.movement + clustering.movement,
    }
    questions = next_questions(found, given, certain, rows, rng)
    monitor.progress("cluster", 1)
    return replace(found, metrics=metrics, questions=questions)


def check_input(
    x: np.ndarray,
    given: csr_array,
    groups: np.ndarray | None,
    junk: np.ndarray,
    certain: np.ndarray,
    novel_classes: int | None,
) -> None:
    if x.ndim != 2 or not x.shape[1] or len(x) != given.shape[0]:
        raise ValueError(f"x must have a row of features for each of {given.shape[0]} labels, but is {x.shape}.")
    for name, array in {"groups": groups, "junk": junk, "certain": certain}.items():
        if array is not None and array.shape != (len(x),):
            raise ValueError(f"{name} must have one entry for each of {len(x)} images, but is {array.shape}.")
    if certain.dtype.kind != "i" or (certain < UNDECIDED).any():
        raise ValueError(f"certain must hold signed integers from {UNDECIDED} up, but holds {np.unique(certain)}.")
    if novel_classes is not None and novel_classes < 1:
        raise ValueError(f"novel_classes must be at least 1, or None to estimate it, but is {novel_classes}.")
    if not len(x):
        raise UnsuitableCollection("There are no images. Add some under known/, novel/ or unlabelled/.")
    for start in range(0, len(x), BLOCK):
        if not (sound := (np.abs(x[start : start + BLOCK], dtype=float) < LARGEST_FEATURE).all(axis=1)).all():
            raise UnsuitableCollection(
                f"The features of image {start + sound.argmin()} hold NaN or a value beyond {LARGEST_FEATURE:g}. "
                "Mend or drop that row."
            )


def conclude(
    x: np.ndarray,
    given: csr_array,
    junk: np.ndarray,
    certain: np.ndarray,
    original: np.ndarray,
    rows: np.ndarray,
    clustering: Clustering,
    predictor: Predictor,
) -> Discovery:
    """Judge every image, and number the clusters that won an image from the largest down."""
    known, background = clustering.fit.known, len(predictor.prototypes)
    judged = judge(x, given, original, rows, clustering.fit, predictor)
    strange = np.where(junk, 1, stranger_chances(judged.q.argmax(axis=1), 1 - judged.unusualness, given, rows))
    judged.q[:] *= 1 - strange[:, None]
    judged.q[:, background] += strange
    judged.q[certain >= 0] = one_hot(certain[certain >= 0], background + 1)
    best = judged.q.argmax(axis=1)
    clusters = largest_first(np.where(best < background, best - known, -1))
    labels = np.where(best < known, best, np.where(clusters >= 0, known + clusters, UNASSIGNED))
    columns = np.arange(known + clusters.max() + 1)
    columns[labels[labels >= 0]] = best[labels >= 0]
    predictor = replace(
        predictor, prototypes=predictor.prototypes[columns], sizes=predictor.sizes[[*columns, background]]
    )

    # The posterior takes the grouping for granted, so it is discounted where a rival grouping would move the image.
    stability = np.append(clustering.stability_of_classes(), 1)[best]
    stability[rows] = np.where(best[rows] == clustering.fit.q.argmax(axis=1), clustering.stability, stability[rows])
    confidence = np.where(junk | (certain >= 0), 1, judged.q.max(axis=1) * np.minimum(stability[original], 1))
    runner_up, runner_up_confidence = runners_up(judged.q, columns, labels)
    return Discovery(
        known_classes=known,
        labels=labels,
        confidence=confidence,
        runner_up=runner_up,
        runner_up_confidence=np.minimum(runner_up_confidence, confidence),
        embedding=judged.embedding,
        prototypes=predictor.prototypes,
        predictor=predictor.to_arrays(),
        unusualness=judged.unusualness,
        tree=cluster_tree(judged.embedding, clusters, rows),
    )
