"""Puts names to a discovery's numbers: everything that users get from a run."""

from collections.abc import Iterable, Sequence

import numpy as np

from novum.intake.labels import label_key
from novum.ml.result import Discovery
from novum.ml.summary import silhouette
from novum.store.classes import Classes, Row
from novum.store.runs import Outcome
from novum.store.tables.results import Class
from novum.store.verdicts import DIGITS
from novum.worker.assignments import conflicting_duplicates
from novum.worker.briefing import Briefing, State
from novum.worker.progress import Tracker
lazy from novum.ml.matching import match_clusters
lazy from novum.ml.metrics import against_truth


def describe(
    state: State, briefing: Briefing, discovery: Discovery, tracker: Tracker, *, encoder: str | None, system_files: int
) -> Outcome:
    """Write a discovery into `state`, which may hold decisions that came after the `briefing`."""
    positions = np.array([row["position"] for row in briefing.rows])
    judged = [state.rows[position] for position in positions.tolist()]
    found = _classes_found(state.classes, briefing, discovery)
    _add_answers(judged, briefing.held, discovery, found)
    if duplicates := conflicting_duplicates(state.rows):
        example = " and ".join(copy["path"] for copy in duplicates[0][:2])
        tracker.warn(f"Identical files carry different labels, such as {example}. Groups in all: {len(duplicates):,}.")
    metrics = {
        **discovery.metrics,
        **_named_confusions(discovery, found),
        "files": {"system": system_files},
        "silhouette": silhouette(discovery),
        **_truth_metrics(briefing, discovery, found, tracker.epochs or []),
    }
    order = np.argsort(positions)
    return Outcome(
        rows=state.rows,
        classes=state.classes,
        embedding=discovery.embedding.astype(np.float16)[order],
        positions=positions[order],
        predictor=discovery.predictor,
        metrics=metrics,
        encoder=encoder,
        questions=[] if discovery.questions is None else positions[discovery.questions].tolist(),
        duplicates=duplicates,
        tree={"merges": discovery.tree.merges.tolist()} if discovery.tree else None,
    )


def _classes_found(classes: Classes, briefing: Briefing, discovery: Discovery) -> list[Class]:
    """Return the class of each of the discovery's labels, with its new prototype. A new cluster gets a new id."""
    known, earlier = discovery.known_classes, {}
    if (briefing.labels >= known).any():
        certain = np.full(len(briefing.rows), -1) if briefing.certain is None else briefing.certain
        earlier = match_clusters(briefing.labels, discovery.labels, certain, known)
    for row in classes.values():
        row.position = row.vector = None
    found = []
    for label, prototype in enumerate(discovery.prototypes):
        if label < known or label in earlier:
            row = classes[briefing.ids[earlier.get(label, label)]]
        else:
            row = classes.add_cluster(briefing.rows[np.argmax(discovery.labels == label)]["content_key"])
        row.position, row.vector = label, prototype.astype("<f4").tobytes()
        found.append(row)
    return found


def _add_answers(rows: Sequence[Row], held: np.ndarray, discovery: Discovery, found: Sequence[Class]) -> None:
    def fill(column: str, values: Iterable, where: np.ndarray) -> None:
        for row, value, wanted in zip(rows, values, where.tolist(), strict=True):
            if wanted:
                row[column] = round(value, DIGITS) if isinstance(value, float) else value

    ids, every = np.array([*(row.id for row in found), None], object), np.ones(len(rows), bool)
    fill("method_class", ids[discovery.labels], ~held)
    fill("method_confidence", discovery.confidence.tolist(), ~held)
    fill("runner_up_class", ids[discovery.runner_up], ~held)
    fill("runner_up_chance", discovery.runner_up_confidence.tolist(), ~held)
    if discovery.unusualness is not None:
        fill("unusualness", discovery.unusualness.tolist(), every)
        fill("unusual_rank", np.argsort(np.argsort(-discovery.unusualness, stable=True)).tolist(), every)
    leaves = discovery.tree.leaf.tolist() if discovery.tree else [-1] * len(rows)
    fill("leaf", (None if leaf < 0 else leaf for leaf in leaves), every)


def _named_confusions(discovery: Discovery, found: Sequence[Class]) -> Row:
    if "confusions" not in discovery.metrics:
        return {}
    folders = [*(row.label for row in found[: discovery.known_classes]), "novel"]
    confusions = [
        {
            "kind": found[confusion["true"]].kind,
            "label": found[confusion["true"]].label,
            "given_label": folders[confusion["given"]],
            "images": confusion["images"],
            "share": round(confusion["share"], DIGITS),
        }
        for confusion in discovery.metrics["confusions"]
        if not (found[confusion["true"]].discovered and confusion["given"] == discovery.known_classes)
    ]
    return {"confusions": confusions}


def _truth_metrics(
    briefing: Briefing, discovery: Discovery, found: Sequence[Class], epochs: Sequence[np.ndarray]
) -> Row:
    number = {row.key: index for index, row in enumerate(found[: discovery.known_classes])}
    truths = {i: label_key(row["truth"]) for i, row in enumerate(briefing.rows) if row["truth"]}
    if not truths:
        return {}
    rows, truth = np.array(list(truths)), np.array([number.setdefault(key, len(number)) for key in truths.values()])
    final, *by_epoch = (against_truth(y[rows], truth, briefing.given[rows]) for y in (discovery.labels, *epochs))
    history = {"acc_by_epoch": [scores.get("acc") for scores in by_epoch]} if epochs else {}
    return {"images_with_truth": len(rows), **final, **history}
