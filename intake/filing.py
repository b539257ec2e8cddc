"""Makes the photos of one archive from its folders and from what its documents claim."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace

from novum.intake.boxes import Box
from novum.intake.choices import Choices
from novum.intake.labels import NO_ANIMAL, UNLABELLED, is_human, label_key
from novum.intake.layout import Filing
from novum.intake.members import Member
from novum.intake.photo import Photo
from novum.intake.reading import Claim, Reading

FEWEST_PLACEHOLDERS, SURELY_PLACEHOLDERS = 3, 10


def settle_boxes(reading: Reading, choices: Choices) -> None:
    """Drop all of an export's boxes if most are one and the same: a tool needed a box, and nobody drew any."""
    boxed = [(claim.box.x, claim.box.width, claim.label) for claim in reading.claims if claim.box]
    [(commonest, count)] = Counter(box[:2] for box in boxed).most_common(1) or [((0, 0), 0)]
    labels = {box[2] for box in boxed if box[:2] == commonest}
    enough = FEWEST_PLACEHOLDERS if len(labels) > 1 else SURELY_PLACEHOLDERS
    placeholders = choices.boxes == "auto" and count >= enough and count > len(boxed) / 2
    if placeholders:
        reading.warnings.append(
            f"{count:,} of {len(boxed):,} boxes are the same, so all were ignored as placeholders. "
            "Set boxes to all to use them."
        )
    if placeholders or choices.boxes == "none":
        for claim in reading.claims:
            claim.box = None
    if choices.boxes == "none":
        reading.detections = []


def make_photos(
    files: Sequence[Member], filings: Sequence[Filing], reading: Reading, pile: Container[str]
) -> list[Photo]:
    """Return a photo for each file, or for each of its boxes. Their classes are still spelled as they were given."""
    claims, detections = _by_file(reading.claims), _by_file(reading.detections)
    photos = []
    for file, filing in zip(files, filings, strict=True):
        frame = Photo(file, filing.filed_as, filing.classes, filing.problem)
        said, found = claims.get(file, []), detections.get(file, [])
        parts = _parts(frame, said, found, pile) if (said or found) and not filing.problem else [frame]
        labels = [*file.folder.split("/")[-1:], *filing.classes, *(claim.label for claim in (*said, *found))]
        if any(map(is_human, labels)):
            for part in parts:
                part.human = True
        photos += parts
    return photos


def _parts(frame: Photo, said: Sequence[Claim], found: Sequence[Claim], pile: Container[str]) -> list[Photo]:
    frame = _with_claims(frame, [claim for claim in said if not claim.box], pile)
    animals = tuple(name for name in frame.classes if label_key(name) not in NO_ANIMAL)
    if not any(claim.box for claim in said):
        seen = [claim.box for claim in found if not claim.label]
        if (animals or seen) and not any(seen):
            return [frame]  # The animal fills the frame, or a person named one that the detector missed.
        if not any(claim.box for claim in found):
            return [frame if frame.filed_as == "known" else _with_claims(frame, found, pile)]
        said = found
    boxes: dict[Box, list[Claim]] = defaultdict(list)
    for claim in said:
        if claim.box:
            boxes[claim.box].append(claim)
    classes = animals or frame.classes
    return [_with_claims(replace(frame, box=box, classes=classes), boxes[box], pile) for box in sorted(boxes)]


def _with_claims(photo: Photo, claims: Sequence[Claim], pile: Container[str]) -> Photo:
    for claim in claims:
        photo.site, photo.event = photo.site or claim.site or None, photo.event or claim.event or None
        photo.columns = {**photo.columns, **claim.columns, **photo.columns}
    labels = [claim.label for claim in claims if label_key(claim.label) and label_key(claim.label) not in UNLABELLED]
    if classes := tuple(dict.fromkeys(label for label in labels if label_key(label) not in pile)):
        photo.filed_as, photo.classes = "known", classes
    elif labels:
        photo.filed_as, photo.classes = "novel", ()
    return photo


def _by_file(claims: Iterable[Claim]) -> dict[Member, list[Claim]]:
    grouped = defaultdict(list)
    for claim in claims:
        grouped[claim.member].append(claim)
    return grouped
