"""What a reviewer can decide. Each action checks what it names, and returns a decision with its marks."""

from collections.abc import Mapping, Sequence
from typing import Any

from novum.store.classes import Row
from novum.store.review import Conflict, Review, Unknown, members_of
from novum.store.tables.results import Assignment, Class
from novum.store.tables.review import NOWHERE, Decision
from novum.store.verdicts import contradicts

CLOSED = {"merge": "merged into another", "fold": "folded into a known class", "dismiss": "dismissed"}

type Draft = tuple[Decision, dict[int, str]]


def name(review: Review, cluster: str, naming: Mapping[str, Any]) -> Draft:
    source = _source(review, cluster)
    summary = f'Named {_called(source)} "{naming["name"]}"'
    return Decision(summary=summary, sources=[source.id], naming=naming, cluster=source.label), {}


def merge(review: Review, clusters: Sequence[str], into: str) -> Draft:
    target = _target(review, "novel", into)
    sources = [_source(review, label) for label in dict.fromkeys(clusters) if label not in (into, target.label)]
    if not sources:
        raise Unknown(f"clusters must name another cluster than {target.label}, which they are to be merged into.")
    summary = f"Merged {', '.join(map(_called, sources))} into {_called(target)}"
    return Decision(summary=summary, sources=[row.id for row in sources], target=target.id, cluster=target.label), {}


def split(review: Review, cluster: str, images: Sequence[str] | None, leaves: Sequence[int] | None) -> Draft:
    source = _source(review, cluster)
    rows = _images(review, images) if images else review.rows(*members_of(source), Assignment.leaf.in_(leaves or []))
    if stranger := next((row for row in rows if row["class_id"] != source.id), None):
        raise Conflict(f"{stranger['path']} is not in {source.label}, and so cannot be split from it. Move it instead.")
    if not 0 < len(rows) < source.size:
        raise Unknown(f"That is {len(rows):,} of the {source.size:,} images of {source.label}. Choose a part of them.")
    part = review.classes.add_cluster(rows[0]["id"])
    summary = f"Split {_count(rows)} from {_called(source)} into {part.label}"
    decision = Decision(summary=summary, sources=[source.id], target=part.id, made=True, cluster=part.label)
    return decision, {row["position"]: part.id for row in rows}


def dismiss(review: Review, cluster: str) -> Draft:
    source = _source(review, cluster)
    return Decision(summary=f"Dismissed {_called(source)}", sources=[source.id]), {}


def fold(review: Review, cluster: str, into: str) -> Draft:
    source, target = _source(review, cluster), _target(review, "known", into)
    return Decision(summary=f"Folded {_called(source)} into {target.label}", sources=[source.id], target=target.id), {}


def move(review: Review, images: Sequence[str], kind: str, label: str | None) -> Draft:
    rows = _images(review, images)
    if kind == "unassigned":
        return Decision(summary=f"Unassigned {_count(rows)}"), {row["position"]: NOWHERE for row in rows}
    target = review.classes.add_cluster(rows[0]["id"]) if label is None else _target(review, kind, label)
    cluster = target.label if kind == "novel" else None
    summary = f"Moved {_count(rows)} to {_called(target)}"
    decision = Decision(summary=summary, target=target.id, made=label is None, cluster=cluster)
    return decision, {row["position"]: target.id for row in rows}


def confirm(review: Review, images: Sequence[str]) -> Draft:
    rows = _images(review, images)
    return Decision(summary=f"Confirmed {_count(rows)}"), {row["position"]: row["class_id"] or NOWHERE for row in rows}


def accept(review: Review, images: Sequence[str] | None, min_confidence: float | None) -> Draft:
    corrections = _corrections(review, images, min_confidence)
    summary = f"Accepted the correction of {_count([row for row, _ in corrections])}"
    return Decision(summary=summary), {row["position"]: proposed.id for row, proposed in corrections}


def reject(review: Review, images: Sequence[str] | None, min_confidence: float | None) -> Draft:
    """A set or the pile is no one class. There the runner-up holds if it fits, and otherwise nothing does."""
    rows = [row for row, _ in _corrections(review, images, min_confidence)]
    known, marks = {(row.label,): row.id for row in review.classes.known()}, {}
    for row in rows:
        second = review.classes.fate(row["runner_up_class"])
        fitting = second.id if second and not contradicts(second, row) else NOWHERE
        marks[row["position"]] = known.get(tuple(row["classes"]), fitting) if row["filed_as"] == "known" else fitting
    return Decision(summary=f"Rejected the correction of {_count(rows)}"), marks


def _corrections(review: Review, images: Sequence[str] | None, least: float | None) -> list[tuple[Row, Class]]:
    """Return rows with the class that is proposed for each, also where a reviewer has rejected that before."""
    still_open = Assignment.correction_rank >= 0, ~Assignment.decided, Assignment.confidence >= (least or 0)
    corrections = []
    for row in _images(review, images) if images else review.rows(*still_open):
        proposed = review.classes.fate(row["class_id"] if row["corrected"] else row["method_class"])
        if proposed is None or not contradicts(proposed, row):
            raise Conflict(f"No correction is proposed for {row['path']}. Confirm or move it instead.")
        corrections.append((row, proposed))
    return corrections


def _images(review: Review, ids: Sequence[str]) -> list[Row]:
    found = {row["id"]: row for row in review.rows_with(Assignment.id, dict.fromkeys(ids))}
    for id in ids:
        if id not in found:
            raise Unknown(f"The job has no image {id!r}. Use the `id` of its assignment.")
        if reason := found[id]["reason"]:
            raise Unknown(f"{found[id]['path']} was skipped ({reason}), so it cannot be given a label.")
    return [found[id] for id in dict.fromkeys(ids)]


def _find(review: Review, kind: str, label: str) -> Class:
    if found := next((row for row in review.classes.values() if (row.kind, row.label) == (kind, label)), None):
        return found
    what, route = ("cluster", "clusters") if kind == "novel" else ("known class", "classes")
    raise Unknown(f"The job has no {what} {label!r}. GET /jobs/{review.job.id}/{route} lists them.")


def _source(review: Review, label: str) -> Class:
    """Return a cluster that is still as its reviewer saw it."""
    cluster = _find(review, "novel", label)
    if cluster.closed_by:
        raise _closed(cluster)
    if not cluster.size:
        raise Conflict(f"{label} holds no image any more.")
    return cluster


def _target(review: Review, kind: str, label: str) -> Class:
    """Images that are sent to a cluster which another reviewer has just merged go where that cluster went."""
    *_, last = way = list(review.classes.way(_find(review, kind, label).id))
    if ended := next((row for row in way if row.closed_by and row.closed_as != "merge"), None):
        raise _closed(ended)
    return last


def _closed(cluster: Class) -> Conflict:
    what = CLOSED[str(cluster.closed_as)]
    return Conflict(f"{cluster.label} was {what} by decision {cluster.closed_by}. Undo that first.")


def _called(row: Class) -> str:
    return f'{row.label} ("{row.name}")' if row.name and row.kind == "novel" else row.label


def _count(rows: Sequence[Row]) -> str:
    return rows[0]["path"] if len(rows) == 1 else f"{len(rows):,} images"
