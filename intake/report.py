"""How a source is read: what `novum inspect` prints, and what every job keeps."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from novum.intake.collection import Collection
from novum.intake.examine import examine

EXAMPLES = 100

type Report = dict[str, Any]


def inspect(collection: Collection) -> Report:
    """Examine the collection's files, and describe it. Counts of labels take each box as one."""
    examine(collection)
    photos, readings = collection.photos, collection.readings
    usable = [photo for photo in photos if not photo.skipped]
    images = dict.fromkeys(photo.member for photo in usable)
    skipped = {photo.member: photo.skipped for photo in photos if photo.skipped}
    filed = Counter(photo.filed_as for photo in usable)
    claimed = {claim.member for reading in readings for claim in (*reading.claims, *reading.detections)}
    has_rows = any(reading.claims or reading.detections or reading.rows_without_image for reading in readings)
    report = {
        "layout": collection.layout,
        "problem": collection.problem(),
        "tables": [table for reading in readings for table in reading.tables],
        "other_columns": list(dict.fromkeys(name for photo in photos for name in photo.columns)),
        "images": len(images),
        "boxes": sum(photo.box is not None for photo in usable),
        "classes": dict(sorted(Counter(p.classes[0] for p in usable if len(p.classes) == 1).items())),
        "label_sets": dict(sorted(Counter("+".join(p.classes) for p in usable if len(p.classes) > 1).items())),
        "read_as": {label: list(names) for label, names in collection.read_as.items()},
        "pile": filed["novel"],
        "unlabelled": filed["unlabelled"],
        "human": len({photo.member for photo in usable if photo.human}),
        "sites": len({photo.site for photo in usable if photo.site}),
        "events": len({(photo.site, photo.event) for photo in usable if photo.event}),
        "links": sum(reading.links for reading in readings),
        "system_files": collection.system_files,
        "skipped": _some([{"path": member.path, "reason": reason} for member, reason in skipped.items()]),
        "rows_without_image": _some([row for reading in readings for row in reading.rows_without_image]),
        "images_without_row": _some([{"path": image.path} for image in images if has_rows and image not in claimed]),
        "conflicts": _some([conflict for reading in readings for conflict in reading.conflicts]),
    }
    return report | {"warnings": [*collection.warnings[:EXAMPLES], *_warnings(report)]}


def _some(items: Sequence[dict[str, Any]]) -> dict[str, Any]:
    return {"count": len(items), "examples": items[:EXAMPLES]}


def _warnings(report: Report) -> list[str]:
    findings = {
        "rows_without_image": "Rows that name no image of the source: {count:,}, such as {cell} in {table}.",
        "images_without_row": "Images that no row names: {count:,}, such as {path}.",
        "conflicts": "Images whose rows give different labels: {count:,}, such as {path}.",
    }
    warnings = [
        text.format(count=report[name]["count"], **report[name]["examples"][0])
        for name, text in findings.items()
        if report[name]["count"]
    ]
    if report["links"] and report["images"]:
        warnings.append(
            f"Images that are only links, and were left out since Novum fetches nothing: {report['links']:,}."
        )
    return warnings
