"""One row for each file or box, as it was read."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from hashlib import sha256

from novum.intake.events import evidence
from novum.intake.members import Member
from novum.intake.photo import Photo
from novum.store.classes import Row

NO_ANSWER = dict.fromkeys(["method_class", "method_confidence", "runner_up_class", "runner_up_chance"])
NOT_JUDGED = NO_ANSWER | dict.fromkeys(["unusualness", "unusual_rank", "leaf", "mark", "named_as", "likeness"])


def file_rows(photos: Sequence[Photo]) -> list[Row]:
    """Return each photo's row, with no verdict yet."""
    rows: dict[str, Row] = {}
    namesakes: dict[str, dict[Member, int]] = defaultdict(dict)
    for position, photo in enumerate(photos):
        # From the file alone, so that two runs on one archive give the same table.
        identity = f"{photo.digest}/{photo.member.path}"
        copy = namesakes[identity].setdefault(photo.member, len(namesakes[identity]) + 1)
        id = image_id = sha256(f"{copy}/{identity}".encode()).hexdigest()[:20]
        while id in rows or (photo.box and id == image_id):
            id = f"{image_id}-{sha256(f'{id}/{photo.box and tuple(photo.box)}'.encode()).hexdigest()[:8]}"
        rows[id] = NOT_JUDGED | {
            "position": position,
            "id": id,
            "collection_id": None,
            "image_id": image_id,
            "path": photo.member.path,
            "place": photo.place,
            "digest": photo.digest,
            "content_key": photo.content_key,
            "filed_as": photo.filed_as,
            "given_label": photo.given_label,
            "classes": photo.classes,
            "reason": photo.skipped,
            "box": photo.box._asdict() if photo.box else None,
            "site": photo.site,
            "event": photo.event,
            "evidence": None,
            "human": photo.human,
            "columns": photo.columns,
            "truth": photo.truth,
        }
    judged = judged_rows(rows.values())
    for row, number in zip(judged, evidence([photos[row["position"]] for row in judged]), strict=True):
        row["evidence"] = number
    return list(rows.values())


def judged_rows(rows: Iterable[Row]) -> list[Row]:
    """Return the rows that the method gets, in the order of their content: no name or layout changes a verdict."""

    def content(row: Row) -> tuple:
        return row["digest"], tuple((row["box"] or {}).values()), row["filed_as"], tuple(row["classes"])

    return sorted((row for row in rows if not row["reason"]), key=content)


def conflicting_duplicates(rows: Iterable[Row]) -> list[list[Row]]:
    """Group the files that are the same to the byte and were filed in different ways."""
    copies = defaultdict(list)
    for row in rows:
        if not row["reason"] and row["filed_as"] != "unlabelled":
            copies[row["content_key"]].append(row)
    return [
        [{key: row[key] for key in ("id", "image_id", "path", "given_label")} for row in group]
        for group in copies.values()
        if len({(row["filed_as"], *row["classes"]) for row in group}) > 1
    ]
