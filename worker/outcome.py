"""Puts names to a discovery's numbers: everything that users get from a run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from novum.intake.collection import Collection
from novum.intake.labels import label_key
from novum.intake.photo import Photo
from novum.ml.result import Discovery
from novum.ml.summary import ClusterSummary, silhouette, summarise_clusters
from novum.worker.assignments import DIGITS, Names, Row, add_verdicts, conflicting_duplicates, file_rows
from novum.worker.progress import Tracker
lazy from novum.ml.metrics import against_truth


@dataclass(frozen=True, kw_only=True)
class Outcome:
    assignments: list[Row]
    prototypes: list[Row]
    metrics: Row
    duplicates: list[list[Row]]
    tree: Row | None
    predictor: dict[str, np.ndarray]


def describe(
    collection: Collection,
    photos: Sequence[Photo],
    classes: Sequence[str],
    given: csr_array,
    discovery: Discovery,
    tracker: Tracker,
) -> Outcome:
    """`photos` are the ones that the method judged, in its order."""
    tracker.progress("report", 0)
    clusters = [f"novel-{number}" for number in range(1, discovery.clusters + 1)]
    names = dict(enumerate([*(("known", name) for name in classes), *(("novel", name) for name in clusters)]))
    rows = file_rows(collection.photos)
    judged = [rows[photo] for photo in photos]
    add_verdicts(judged, discovery, given, names)
    duplicates = conflicting_duplicates(rows.values())
    if duplicates:
        example = " and ".join(copy["path"] for copy in duplicates[0][:2])
        tracker.warn(f"Identical files carry different labels, such as {example}. Groups in all: {len(duplicates):,}.")

    private = np.array([photo.human for photo in photos])
    summaries = {
        name: _cluster(name, summary, judged, classes)
        for name, summary in zip(clusters, summarise_clusters(discovery, private), strict=True)
    }
    prototypes = [
        {
            "position": label,
            "kind": kind,
            "label": name,
            "vector": discovery.prototypes[label].astype("<f4").tobytes(),
            "summary": summaries[name] if kind == "novel" else None,
        }
        for label, (kind, name) in names.items()
    ]
    metrics = {
        **discovery.metrics,
        **_named_confusions(discovery.metrics, names, classes),
        "files": {**Counter(row["kind"] for row in rows.values()), "system": collection.system_files},
        "corrections": sum(row["corrected"] for row in judged),
        "cluster_sizes": {name: summary["size"] for name, summary in summaries.items()},
        "cohesion": {name: summary["cohesion"] for name, summary in summaries.items()},
        "silhouette": silhouette(discovery),
        **_truth_metrics(photos, classes, given, discovery),
    }
    tracker.progress("report", 1)
    return Outcome(
        assignments=list(rows.values()),
        prototypes=prototypes,
        metrics=metrics | {"seconds_by_stage": tracker.seconds_by_stage()},
        duplicates=duplicates,
        tree=_tree(discovery, names),
        predictor=discovery.predictor,
    )


def _cluster(name: str, summary: ClusterSummary, judged: Sequence[Row], classes: Sequence[str]) -> Row:
    def examples(rows: np.ndarray) -> list[Row]:
        return [{key: judged[i][key] for key in ("image_id", "path", "box", "confidence")} for i in rows]

    members = [judged[i] for i in summary.members]
    sources = Counter((row["filed_as"], row["given_label"]) for row in members)
    return {
        "id": name,
        "size": len(summary.members),
        "sites": len({row["site"] for row in members if row["site"]}) or None,
        "events": len({(row["site"], row["event"] or row["image_id"]) for row in members}),
        "cohesion": round(summary.cohesion, DIGITS),
        "typical": examples(summary.typical),
        "doubtful": examples(summary.doubtful),
        "nearest_known": [{"label": classes[c], "likeness": round(v, DIGITS)} for c, v in summary.nearest_known],
        "folders": [{"filed_as": s[0], "given_label": s[1], "images": n} for s, n in sources.most_common()],
    }


def _named_confusions(metrics: Row, names: Names, classes: Sequence[str]) -> Row:
    if "confusions" not in metrics:
        return {}
    folders = [*classes, "novel"]
    confusions = [
        {
            "kind": names[confusion["true"]][0],
            "label": names[confusion["true"]][1],
            "given_label": folders[confusion["given"]],
            "images": confusion["images"],
            "share": round(confusion["share"], DIGITS),
        }
        for confusion in metrics["confusions"]
    ]
    return {"confusions": confusions}


def _tree(discovery: Discovery, names: Names) -> Row | None:
    if discovery.tree is None:
        return None
    in_tree = discovery.tree.leaf >= 0
    _, first, sizes = np.unique(discovery.tree.leaf[in_tree], return_index=True, return_counts=True)
    labels = discovery.labels[in_tree][first]
    leaves = [{"cluster": names[label][1], "size": size} for label, size in zip(labels, sizes.tolist(), strict=True)]
    return {"leaves": leaves, "merges": discovery.tree.merges.tolist()}


def _truth_metrics(photos: Sequence[Photo], classes: Sequence[str], given: csr_array, discovery: Discovery) -> Row:
    number = {label_key(name): index for index, name in enumerate(classes)}
    truth = {i: number.setdefault(label_key(p.truth), len(number)) for i, p in enumerate(photos) if p.truth}
    if not truth:
        return {}
    rows = np.array(list(truth))
    scores = against_truth(discovery.labels[rows], np.array(list(truth.values())), given[rows])
    return {"images_with_truth": len(rows), **scores}
