"""What follows for each image from the method's answer and the decisions, worked out on plain rows."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from heapq import nsmallest
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from novum.store.classes import Classes, Row, origin
from novum.store.tables.results import Class

DIGITS = 4
EXAMPLES = 8
NEAREST_CLASSES = 3
POSITIONS = 2**30

SETTLED = ("mark", "class_id", "kind", "label", "confidence", "decided", "corrected")
RANKED = ("likeness", "typical_rank", "doubtful_rank", "correction_rank")
EXAMPLE = ("id", "image_id", "path", "box", "confidence")
SUMMARISED = (
    *EXAMPLE,
    *("class_id", "decided", "human", "likeness", "typical_rank", "doubtful_rank"),
    *("collection_id", "site", "event", "filed_as", "given_label"),
)


class Embedding(NamedTuple):
    """(n, d) float16 vectors, and (n,) the ascending positions of their rows."""

    vectors: np.ndarray
    positions: np.ndarray

    def directions(self, rows: Sequence[Row]) -> np.ndarray:
        return _unit(self.vectors[np.searchsorted(self.positions, [row["position"] for row in rows])])


def contradicts(verdict: Class | None, row: Mapping[str, Any]) -> bool:
    """Say whether a verdict calls the given label wrong. A class that was found in the pile does not belie the pile."""
    if verdict is None or row["filed_as"] == "unlabelled":
        return False
    if row["filed_as"] == "novel":
        return verdict.kind == "known" and not verdict.discovered
    return verdict.kind == "novel" or verdict.label not in row["classes"]


def settle(rows: Iterable[Row], classes: Classes) -> None:
    """Fill in the `SETTLED` columns. A merge joins two groups, and so decides nothing about single images."""
    fates = {id: classes.fate(id) for id in classes}
    judged = {id for id in classes if any(row.closed_as in ("fold", "dismiss") for row in classes.way(id))}
    for row in rows:
        start = origin(row) or ""
        verdict, decided = fates.get(start), row["mark"] is not None or start in judged
        row["kind"] = verdict.kind if verdict else "skipped" if row["reason"] else "unassigned"
        row["class_id"], row["label"] = (verdict.id, verdict.label) if verdict else (None, None)
        row["decided"], row["corrected"] = decided, contradicts(verdict, row)
        row["confidence"] = 1.0 if decided else row["method_confidence"]


def by_class(rows: Iterable[Row]) -> dict[str | None, list[Row]]:
    members = defaultdict(list)
    for row in rows:
        members[row["class_id"]].append(row)
    return members


def rank(rows: Iterable[Row], classes: Classes, embedding: Embedding) -> None:
    """Fill in the `RANKED` columns. A class that the run gave no prototype must come with all its rows."""
    for id, members in by_class(rows).items():
        likenesses: list[Any] = [None] * len(members)
        if id:
            directions, verdict = embedding.directions(members), classes[id]
            if verdict.position is None:
                verdict.vector = _unit(directions.mean(axis=0)).astype("<f4").tobytes()
            likenesses = (directions @ _direction(verdict)).round(DIGITS).tolist()
        for row, likeness in zip(members, likenesses, strict=True):
            # Each rank is one whole number that JavaScript can hold, and ends in the position, so that none repeats.
            distance = round((2 if likeness is None else 1 - likeness) * 10**DIGITS)
            confidence = round((1 if row["confidence"] is None else row["confidence"]) * 10**DIGITS)
            row["likeness"], row["typical_rank"] = likeness, distance * POSITIONS + row["position"]
            row["doubtful_rank"] = (confidence * 256 + 255 - distance // 80) * POSITIONS + row["position"]
            row["correction_rank"] = (
                (10**DIGITS - confidence) * POSITIONS + row["position"] if row["corrected"] else None
            )


def summarise(verdict: Class, members: Sequence[Row], classes: Classes) -> None:
    """Set a class's size and summary from the `SUMMARISED` columns. Images labelled human are never examples."""
    public = [row for row in members if not classes.is_private(row)]
    verdict.size, verdict.summary = len(members), {"typical": examples(public, "typical_rank")}
    if verdict.kind == "known" or not members:
        return
    known, direction = classes.known(), _direction(verdict)
    nearest = nsmallest(NEAREST_CLASSES, ((-float(_direction(row) @ direction), row.label) for row in known))
    folders = Counter((row["filed_as"], row["given_label"]) for row in members)
    verdict.summary |= {
        "doubtful": examples(public, "doubtful_rank"),
        "sites": len({row["site"] for row in members if row["site"]}) or None,
        "events": len({(row["collection_id"], row["site"], row["event"] or row["image_id"]) for row in members}),
        "cohesion": round(sum(row["likeness"] for row in members) / len(members), DIGITS),
        "nearest_known": [{"label": label, "likeness": round(-distance, DIGITS)} for distance, label in nearest],
        "folders": [
            {"filed_as": filed_as, "given_label": label, "images": images}
            for (filed_as, label), images in sorted(folders.items(), key=lambda item: (-item[1], str(item[0])))
        ],
    }


def examples(rows: Iterable[Row], order: str) -> list[Row]:
    first = nsmallest(EXAMPLES, rows, key=itemgetter(order))
    return [{key: row[key] for key in EXAMPLE} for row in first]


def cluster_summaries(classes: Classes) -> list[Row]:
    return [
        {"id": row.label, "class_id": row.id, "name": row.name, "size": row.size, **row.summary}
        for row in classes.clusters()
    ]


def counts(classes: Classes, files: Mapping[str, int], corrections: int) -> Row:
    """Return the metrics that change with the decisions."""
    return {
        "files": dict(files),
        "corrections": corrections,
        "cluster_sizes": {row.label: row.size for row in classes.clusters()},
        "cohesion": {row.label: row.summary["cohesion"] for row in classes.clusters()},
    }


def leaves(sizes: Iterable[tuple[Any, Any, int]], count: int) -> list[Row]:
    """Describe a tree's leaves, from how many images each (leaf, cluster) has. A leaf goes by most of its images."""
    found: list[Row] = [{"cluster": None, "size": 0} for _ in range(count)]
    for leaf, cluster, size in sorted(sizes, key=itemgetter(2, 1)):
        found[leaf] = {"cluster": cluster, "size": found[leaf]["size"] + size}
    return found


def _direction(verdict: Class) -> np.ndarray:
    return _unit(np.frombuffer(verdict.vector or b"", "<f4"))


def _unit(x: np.ndarray) -> np.ndarray:
    """In 64 bits, so that an image's rounded likeness is the same whichever rows it is worked out with."""
    x = x.astype(np.float64)
    return x / np.maximum(np.linalg.norm(x, axis=-1, keepdims=True), 1e-12)
