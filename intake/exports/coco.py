"""COCO Camera Traps, and plain COCO: `images`, `annotations` and `categories`, joined on their ids."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from novum.intake.boxes import Box
from novum.intake.errors import UnreadableFile
from novum.intake.images import HEAD_BYTES, SIDEWAYS, opened, orientation, upright_size
from novum.intake.limits import Limits
from novum.intake.locator import Locator
from novum.intake.members import Member
from novum.intake.reading import Claim, Reading
from novum.intake.sheets import as_text

STRUCTURE = {"id", "file_name", "width", "height"}


def read_coco(reading: Reading, member: Member, document: Mapping[str, Any], locator: Locator, limits: Limits) -> None:
    images = document["images"]
    files = [as_text(image["file_name"]) for image in images]
    if locator.members and not any(map(locator.knows, files)):
        reading.warnings.append(f"{member.path} was not used: it names no image of the source.")
        return
    reading.layout = "COCO Camera Traps"
    roles = {"label_column": "category_id", "site_column": "location", "event_column": "seq_id"}
    reading.note(member, len(images), image_columns=["file_name"], **roles)
    names = {as_text(category["id"]): as_text(category["name"]) for category in document["categories"]}
    annotations = defaultdict(list)
    for annotation in document.get("annotations", []):
        annotations[as_text(annotation["image_id"])].append(annotation)
    for row, file in reading.join(member, files, locator):
        image = images[row]
        site, event = as_text(image.get("location")), as_text(image.get("seq_id"))
        carried = {as_text(key): as_text(value) for key, value in image.items() if key not in STRUCTURE}
        for annotation in annotations[as_text(image["id"])] or [{}]:
            label = names[as_text(annotation["category_id"])] if annotation else ""
            reading.claims.append(Claim(file, label, _box(annotation, image, file, limits), site, event, carried))


def _box(annotation: Mapping[str, Any], image: Mapping[str, Any], file: Member, limits: Limits) -> Box | None:
    if annotation.get("bbox_relative"):
        return Box.within(annotation["bbox_relative"])
    if not annotation.get("bbox"):
        return None
    # The stated size comes first, since the photos may have been shrunk since.
    frame = float(image.get("width") or 0), float(image.get("height") or 0)
    if min(frame) <= 0:
        try:
            with opened(file.read(limits), limits) as picture:
                frame = upright_size(picture)
        except UnreadableFile:
            return None  # The file is skipped, with its reason, when it is examined.
        return Box.within(annotation["bbox"], frame)
    if box := Box.within(annotation["bbox"], frame):
        # A tool that ignores EXIF states the size of the frame as it is stored, and draws on that.
        with suppress(UnreadableFile), opened(file.read(limits, HEAD_BYTES), limits) as picture:
            if (turn := orientation(picture)) in SIDEWAYS:
                width, height = upright_size(picture)
                if (width - height) * (frame[0] - frame[1]) < 0:
                    return box.turned(turn)
    return box
