"""The figures of docs/noise-aware.md, as a Markdown table.

python -m bench.accuracy
python -m bench.accuracy misfiled counted --beside peer sketch ceiling
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib.util import find_spec

import numpy as np
from sklearn.metrics import roc_auc_score

from bench import answers, reviewer
from bench.answers import Answer, novum
from bench.features import features
from bench.surveys import JUNK, RARE_IMAGES, SETS, UNLABELLED, Draw, Survey, study
from novum.ml.metrics import novel_hits

OTHERS = {"peer": answers.peer, "sketch": answers.sketch, "ceiling": answers.ceiling}
CALIBRATION_BINS = 15

type Figures = dict[str, float]
type Method = Callable[[Survey, int | None], Answer]


def scores(survey: Survey, method: Method = novum, *, counted: bool = False) -> Figures:
    labels = method(survey, survey.novel if counted else None).labels
    novel, overall, f1, clusters = study("protocol").score(labels, survey.truth, survey.given, survey.known)
    figures = {"novel accuracy": novel, "overall accuracy": overall, "label-error F1": f1}
    return figures if counted else figures | {"count error": 100 * abs(clusters / survey.novel - 1)}


def accuracies(survey: Survey) -> Figures:
    return {name: value for name, value in scores(survey).items() if name != "label-error F1"}


def trust(draw: Draw) -> Figures:
    survey = draw.misfiled()
    answer = novum(survey)
    hits = survey.right(answer.labels)
    bins = np.minimum(answer.confidence * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    low, high = answer.count_range
    return {
        "calibration error": 100 * np.abs(np.bincount(bins, answer.confidence - hits)).sum() / len(hits),
        "AUROC": 100 * roc_auc_score(hits, answer.confidence),
        "count within its range": 100 * (low <= survey.novel <= high),
        "estimated rho": 100 * answer.rho,
    }


def clean(draw: Draw) -> Figures:
    survey = draw.misfiled(0)
    labels = novum(survey).labels
    changed = (labels >= 0) & (np.minimum(labels, survey.known) != survey.given)
    return {"labels changed": 100 * changed.mean(), "unassigned": 100 * (labels < 0).mean()}


def unlabelled(draw: Draw) -> Figures:
    survey = draw.third_unlabelled()
    rows = survey.given == UNLABELLED
    ours = 100 * survey.right(novum(survey).labels)[rows].mean()
    probe = 100 * (answers.probe(survey).labels == survey.truth)[rows].mean()
    return {"accuracy on those": ours, "points under a probe": probe - ours}


def nothing_new(draw: Draw) -> Figures:
    survey = draw.nothing_new()
    return {"runs with no cluster": 100 * (novum(survey).labels.max() < survey.known)}


def rare(draw: Draw, rho: float, *, reviewed: bool = False) -> Figures:
    survey = draw.rare(rho)
    labels = reviewer.refined(survey, reviewer.offered(survey)) if reviewed else novum(survey).labels
    sizes = np.bincount(labels[labels >= 0])
    held = np.bincount(labels[(labels >= survey.known) & (survey.truth == survey.known)], minlength=len(sizes))
    return {"runs where it gets a cluster": 100 * (10 * held >= 7 * np.maximum(sizes, RARE_IMAGES)).any()}


def junk(draw: Draw) -> Figures:
    survey = draw.junk()
    labels, off_topic = novum(survey).labels, survey.truth == JUNK
    after = scores(survey.only(~off_topic), lambda *_: Answer(labels[~off_topic]))["novel accuracy"]
    own_clusters = [label for label in range(survey.known, labels.max() + 1) if off_topic[labels == label].mean() > 0.5]
    return {
        "novel accuracy lost": scores(draw.misfiled())["novel accuracy"] - after,
        "kept out": 100 * np.isin(labels[off_topic], [-1, *own_clusters]).mean(),
    }


def copies(draw: Draw) -> Figures:
    survey = draw.misfiled()
    before, after = novum(survey).labels, novum(draw.copies()).labels[: len(survey.x)]
    # Clusters are numbered by size, so the copies may renumber them.
    same = np.where(before < survey.known, before == after, novel_hits(after, before, survey.known))
    return {"other verdicts changed (count)": (~same).sum()}


@dataclass(frozen=True)
class Case:
    """Some rows of the table. `measure` takes a draw, and also a method if the case is `compared`."""

    title: str
    measure: Callable[..., Figures]
    sets: tuple[str, ...] = SETS
    compared: bool = False


CASES = {
    "misfiled": Case("40% misfiled", lambda draw, method: scores(draw.misfiled(), method), compared=True),
    "counted": Case(
        "40% misfiled, count given", lambda draw, method: scores(draw.misfiled(), method, counted=True), compared=True
    ),
    "tail": Case("20% misfiled, sizes 10 to 1", lambda draw, method: scores(draw.long_tail(), method), compared=True),
    "tail-counted": Case(
        "Sizes 10 to 1, count given", lambda draw, method: scores(draw.long_tail(), method, counted=True), compared=True
    ),
    "people": Case("People's mistakes", lambda draw, method: scores(draw.people(), method), ("cifar10n",), True),
    "trust": Case("40% misfiled", trust),
    "clean": Case("Nothing misfiled", clean),
    "slips": Case("2% misfiled", lambda draw: scores(draw.misfiled(0.02))),
    "unlabelled": Case("A third unlabelled", unlabelled),
    "nothing-new": Case("Only known classes", nothing_new),
    "rare": Case("A class of 10, 40% misfiled", partial(rare, rho=0.4)),
    "rare-clean": Case("A class of 10, nothing misfiled", partial(rare, rho=0)),
    "rare-reviewed": Case("A class of 10, after 50 answers", partial(rare, rho=0.4, reviewed=True)),
    "junk": Case("5% off-topic", junk),
    "one-novel": Case("One novel class", lambda draw: accuracies(draw.one_novel())),
    "mostly-novel": Case("80 novel of 100", lambda draw: accuracies(draw.misfiled(novel=80)), ("cifar100",)),
    "large-known": Case("A known class is 80%", lambda draw: accuracies(draw.dominated(by_novel=False)), ("cifar10",)),
    "large-novel": Case("A novel class is 80%", lambda draw: accuracies(draw.dominated(by_novel=True)), ("cifar10",)),
    "copies": Case("1,000 copies of a photo", copies),
    "small": Case("150 photos, 20% misfiled", lambda draw: accuracies(draw.small())),
    "no-pile": Case("Novel images only unlabelled", lambda draw: accuracies(draw.no_pile())),
    "scattered": Case("Novel images only in known folders", lambda draw: accuracies(draw.scattered())),
    "no-known": Case("No known class", lambda draw: accuracies(draw.no_known())),
    "questions": Case("50 answers", reviewer.questions, ("produce", "butterflies")),
    "refining": Case("Refining 5,000 images", reviewer.refining_time, ("cifar10",)),
    "rounds": Case("Three rounds", reviewer.rounds),
}


def print_rows(case: Case, by: str, measure: Callable[[Draw], Figures], draws: dict[str, list[Draw]]) -> None:
    """Print a row for each figure: its mean over the draws of each set, and over the sets."""
    runs = {name: [measure(draw) for draw in draws[name]] for name in case.sets if name in draws}
    for figure in next(iter(runs.values()), [{}])[0]:
        means = {name: np.mean([run[figure] for run in runs[name]]) for name in runs}
        cells = [f"{means[name]:.1f}" if name in means else "" for name in SETS]
        print("|", " | ".join([case.title, figure, by, *cells, f"{np.mean([*means.values()]):.1f}"]), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", choices=CASES, metavar="case", help=f"Default: all of {', '.join(CASES)}.")
    parser.add_argument("--beside", nargs="+", choices=OTHERS, default=[], help="Other methods, on the same surveys.")
    parser.add_argument("--sets", nargs="+", choices=[*SETS, "cifar10n"], default=[*SETS, "cifar10n"])
    parser.add_argument("--draws", nargs=2, type=int, default=[20, 29], metavar=("FIRST", "LAST"))
    parser.add_argument("--size", type=int, help="The encoder's image size. Default: the product's.")
    parser.add_argument("--precision", help="The encoder's precision. Default: the product's.")
    args = parser.parse_args()
    if "peer" in args.beside and not (find_spec("cleanlab") and find_spec("umap")):
        print("Skipped the peer: it needs cleanlab and umap-learn, from `pip install -e '.[bench]'`.")
        args.beside.remove("peer")

    load = cache(partial(features, size=args.size, precision=args.precision))
    draws = {name: [Draw(load, name, seed) for seed in range(args.draws[0], args.draws[1] + 1)] for name in args.sets}
    print("| Case | Figure, in % | By |", " | ".join(SETS), "| mean |")
    print("|---" * (len(SETS) + 4) + "|")
    for case in (CASES[name] for name in args.cases or CASES):
        if not case.compared:
            print_rows(case, "Novum", case.measure, draws)
            continue
        for by, method in {"Novum": novum, **{name: OTHERS[name] for name in args.beside}}.items():
            print_rows(case, by, partial(case.measure, method=method), draws)


if __name__ == "__main__":
    main()
