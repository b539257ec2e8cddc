"""A MegaDetector results file: boxes around animals, people and vehicles."""

from collections.abc import Mapping
from typing import Any

from novum.intake.boxes import Box
from novum.intake.locator import Locator
from novum.intake.members import Member
from novum.intake.reading import Claim, Reading
from novum.intake.sheets import as_text

CATEGORIES = {"1": "animal", "2": "person", "3": "vehicle"}
LABELS = {"person": "human", "human": "human", "vehicle": "vehicle"}
THRESHOLD = 0.2  # Typical of version 5, for files that state none.


def read_detections(reading: Reading, member: Member, document: Mapping[str, Any], locator: Locator) -> None:
    """An animal's box has no label of its own. A frame in which nothing was found is `blank`."""
    images, categories = document["images"], document.get("detection_categories") or CATEGORIES
    about = (document.get("info") or {}).get("detector_metadata") or {}
    threshold = float(about.get("typical_detection_threshold", THRESHOLD))
    reading.note(member, len(images), image_columns=["file"])
    for row, file in reading.join(member, [as_text(image["file"]) for image in images], locator):
        if (detections := images[row].get("detections")) is None:
            continue  # The detector could not read the file.
        reading.detections += [
            Claim(file, LABELS.get(categories.get(str(found["category"]), ""), ""), Box.within(found["bbox"]))
            for found in detections
            if float(found["conf"]) >= threshold
        ] or [Claim(file, "blank")]
