"""Puts names to a discovery's numbers: the rows that users get."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from novum.intake.collection import Collection, Photo
from novum.intake.layout import label_key
from novum.ml.methods import Plan
from novum.ml.metrics import against_truth
from novum.ml.result import UNASSIGNED, Discovery
from novum.ml.summary import ClusterSummary, silhouette, summarise_clusters
from novum.worker.progress import Tracker

DIGITS = 4

type Row = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Outcome:
    plan: Plan
    assignments: list[Row]
    prototypes: list[Row]
    metrics: Row
    predictor: dict[str, np.ndarray]


def describe(
    collection: Collection, classes: list[str], given: csr_array, discovery: Discovery, plan: Plan, tracker: Tracker
) -> Outcome:
    tracker.progress("report", 0)
    names: dict[int, tuple[str, str | None]] = {
        **{label: ("known", name) for label, name in enumerate(classes)},
        **{len(classes) + k: ("novel", f"novel-{k + 1}") for k in range(discovery.clusters)},
    }
    assignments = list(_files(collection.photos))
    judged = [row for row in assignments if not row["reason"]]
    for row, verdict in zip(judged, _verdicts(discovery, names), strict=True):
        row |= verdict

    clusters = {
        label: _cluster(names[label][1], summary, judged, classes)
        for label, summary in enumerate(summarise_clusters(discovery), len(classes))
    }
    vectors = discovery.prototypes.astype("<f4")
    prototypes = [
        {"position": i, "kind": kind, "label": name, "vector": vectors[i].tobytes(), "summary": clusters.get(i)}
        for i, (kind, name) in names.items()
    ]
    metrics = {
        **discovery.metrics,
        "files": {"system": collection.system_files, **Counter(row["kind"] for row in assignments)},
        "cluster_sizes": {cluster["id"]: cluster["size"] for cluster in clusters.values()},
        "cohesion": {cluster["id"]: cluster["cohesion"] for cluster in clusters.values()},
        "silhouette": silhouette(discovery),
        **_truth_metrics(collection.usable(), classes, given, discovery),
    }
    tracker.progress("report", 1)
    metrics["seconds_by_stage"] = {stage: round(seconds, 2) for stage, seconds in tracker.seconds.items()}
    return Outcome(
        plan=plan, assignments=assignments, prototypes=prototypes, metrics=metrics, predictor=discovery.predictor
    )


def _files(photos: Sequence[Photo]) -> Iterator[Row]:
    """Yield a row for each file, as if it were skipped."""
    seen: Counter[str] = Counter()
    for position, photo in enumerate(photos):
        # From the file alone, so that two runs on one archive give the same table.
        identity = f"{photo.digest}/{photo.member.path}"
        seen[identity] += 1
        yield {
            "position": position,
            "image_id": sha256(f"{seen[identity]}/{identity}".encode()).hexdigest()[:20],
            "path": photo.member.path,
            "digest": photo.digest,
            "filed_as": photo.filed_as,
            "given_label": photo.given_label,
            "classes": photo.classes,
            "kind": "skipped",
            "reason": photo.skipped,
            **dict.fromkeys(["label", "confidence", "runner_up_kind", "runner_up", "runner_up_confidence"]),
        }


def _verdicts(discovery: Discovery, names: dict[int, tuple[str, str | None]]) -> Iterator[Row]:
    columns = discovery.labels, discovery.confidence, discovery.runner_up, discovery.runner_up_confidence
    for label, confidence, second, second_confidence in zip(*(column.tolist() for column in columns), strict=True):
        kind, name = names.get(label, ("unassigned", None))
        verdict = {"kind": kind, "label": name, "confidence": round(confidence, DIGITS)}
        if second != UNASSIGNED:
            verdict["runner_up_kind"], verdict["runner_up"] = names[second]
            verdict["runner_up_confidence"] = round(second_confidence, DIGITS)
        yield verdict


def _cluster(name: str | None, summary: ClusterSummary, judged: Sequence[Row], classes: Sequence[str]) -> Row:
    def examples(rows: np.ndarray) -> list[Row]:
        return [{key: judged[i][key] for key in ("image_id", "path", "confidence")} for i in rows]

    sources = Counter((judged[i]["filed_as"], judged[i]["given_label"]) for i in summary.members)
    return {
        "id": name,
        "size": len(summary.members),
        "cohesion": round(summary.cohesion, DIGITS),
        "typical": examples(summary.typical),
        "doubtful": examples(summary.doubtful),
        "nearest_known": [{"label": classes[c], "likeness": round(v, DIGITS)} for c, v in summary.nearest_known],
        "folders": [{"filed_as": s[0], "given_label": s[1], "images": n} for s, n in sources.most_common()],
    }


def _truth_metrics(photos: Sequence[Photo], classes: Sequence[str], given: csr_array, discovery: Discovery) -> Row:
    number = {label_key(name): index for index, name in enumerate(classes)}
    truth = {i: number.setdefault(label_key(p.truth), len(number)) for i, p in enumerate(photos) if p.truth}
    if not truth:
        return {}
    rows = np.array(list(truth))
    scores = against_truth(discovery.labels[rows], np.array(list(truth.values())), given[rows])
    return {"images_with_truth": len(rows), **scores}
