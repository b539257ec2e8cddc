"""One row for each file or box, with the verdict on it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from novum.intake.members import Member
from novum.intake.photo import Photo
from novum.ml.labels import contradicted
from novum.ml.result import Discovery

DIGITS = 4

type Row = dict[str, Any]
type Names = Mapping[int, tuple[str, str]]
"""The kind and the name of each of a discovery's labels."""

NO_VERDICT: Row = {
    "kind": "skipped",
    "corrected": False,
    **dict.fromkeys(["label", "confidence", "runner_up_kind", "runner_up", "runner_up_confidence"]),
    **dict.fromkeys(["unusualness", "leaf", "correction_rank", "unusual_rank"]),
}


def file_rows(photos: Sequence[Photo]) -> dict[Photo, Row]:
    """Return each photo's row as if it were skipped."""
    rows: dict[Photo, Row] = {}
    namesakes: dict[str, dict[Member, int]] = defaultdict(dict)
    for position, photo in enumerate(photos):
        # From the file alone, so that two runs on one archive give the same table.
        identity = f"{photo.digest}/{photo.member.path}"
        copy = namesakes[identity].setdefault(photo.member, len(namesakes[identity]) + 1)
        rows[photo] = NO_VERDICT | {
            "position": position,
            "image_id": sha256(f"{copy}/{identity}".encode()).hexdigest()[:20],
            "path": photo.member.path,
            "digest": photo.digest,
            "filed_as": photo.filed_as,
            "given_label": photo.given_label,
            "classes": photo.classes,
            "reason": photo.skipped,
            "box": photo.box._asdict() if photo.box else None,
            "site": photo.site,
            "event": photo.event,
            "human": photo.human,
            "columns": photo.columns,
        }
    return rows


def add_verdicts(rows: Sequence[Row], discovery: Discovery, given: csr_array, names: Names) -> None:
    """Fill in the rows of the images that the method judged, which come in its order."""

    def fill(column: str, values: np.ndarray, where: Iterable[int] = range(len(rows))) -> None:
        for i, value in zip(where, values.tolist(), strict=True):
            rows[i][column] = round(value, DIGITS) if isinstance(value, float) else value

    for row, label, second in zip(rows, discovery.labels.tolist(), discovery.runner_up.tolist(), strict=True):
        row["kind"], row["label"] = names.get(label, ("unassigned", None))
        row["runner_up_kind"], row["runner_up"] = names.get(second, (None, None))
    fill("confidence", discovery.confidence)
    has_second = np.flatnonzero(discovery.runner_up >= 0)
    fill("runner_up_confidence", discovery.runner_up_confidence[has_second], has_second)

    corrected = contradicted(discovery.labels, given)
    surest_first = np.argsort(-discovery.confidence, stable=True)
    fill("corrected", corrected)
    fill("correction_rank", np.arange(corrected.sum()), surest_first[corrected[surest_first]])
    if discovery.unusualness is not None:
        fill("unusualness", discovery.unusualness)
        fill("unusual_rank", np.arange(len(rows)), np.argsort(-discovery.unusualness, stable=True))
    if discovery.tree is not None:
        in_tree = np.flatnonzero(discovery.tree.leaf >= 0)
        fill("leaf", discovery.tree.leaf[in_tree], in_tree)


def conflicting_duplicates(rows: Iterable[Row]) -> list[list[Row]]:
    """Group the files that are the same to the byte and were filed in different ways."""
    copies = defaultdict(list)
    for row in rows:
        if row["kind"] != "skipped" and row["filed_as"] != "unlabelled":
            copies[row["digest"], str(row["box"])].append(row)
    return [
        [{key: row[key] for key in ("image_id", "path", "given_label")} for row in group]
        for group in copies.values()
        if len({(row["filed_as"], row["classes"]) for row in group}) > 1
    ]
