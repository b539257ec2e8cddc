"""Joins a round's new collection to the rows and classes of the rounds before."""

from collections.abc import Sequence

from novum.intake.collection import Collection
from novum.intake.labels import is_human, label_key, name_classes
from novum.store.classes import Classes, Row
from novum.worker.briefing import State
from novum.worker.progress import Tracker


def read_as_round(collection: Collection, classes: Classes) -> None:
    """Read labels in the light of the parent's names, which also tell class folders from those of days or cameras."""
    known = {row.key: row.name for row in classes.in_use() if row.name}
    labels = {label for photo in collection.photos for label in photo.classes}
    parts = name_classes([*labels, *known.values()])
    meaning = {
        label: {known.get(label_key(part), part) for part in ([label] if label_key(label) in known else parts[label])}
        for label in labels
    }
    familiar = {label for label in labels if meaning[label] <= {*known.values()}}
    in_doubt = collection.doubt and collection.layout == "class folders"
    if in_doubt and not familiar:
        collection.layout, collection.doubt = "unlabelled images", None
        collection.warnings.append("No folder is a known class, so all is unlabelled. Set pile if they are classes.")
        for photo in collection.photos:
            photo.filed_as, photo.classes = photo.filed_as and "unlabelled", ()
    elif in_doubt and familiar == labels:
        collection.doubt = None
    for photo in collection.photos:
        photo.classes = tuple(sorted({name for label in photo.classes for name in meaning[label]}))


def join(state: State, rows: Sequence[Row], tracker: Tracker) -> None:
    """Add new rows and their known classes. A photo that an earlier round has keeps the row that it has there."""
    earlier = {row["id"]: row for row in state.rows}
    paths = {row["content_key"]: row["path"] for row in state.rows if not row["reason"]}
    if again := sum(not row["reason"] and row["content_key"] in paths for row in rows):
        tracker.warn(f"Images that an earlier round has already, and that keep their labels from there: {again:,}.")
    for row in rows:
        if same := earlier.get(row["id"]):
            same["human"] |= row["human"]
            continue
        if not row["reason"] and row["content_key"] in paths:
            row["reason"] = f"sent again: an earlier round has it as {paths[row['content_key']]}"
        row["position"] = len(state.rows)
        state.rows.append(row)
    labels = {label for row in state.rows if not row["reason"] for label in row["classes"]}
    for label in sorted(labels - {row.label for row in state.classes.known()}):
        state.classes.add_known(label, label_key(label), human=is_human(label))
