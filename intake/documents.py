"""Hands each table and export of a source to its reader."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from novum.intake.choices import Choices
from novum.intake.errors import UnreadableFile, UnreadableSource
from novum.intake.exports.camtrap import read_camtrap
from novum.intake.exports.coco import read_coco
from novum.intake.exports.megadetector import read_detections
from novum.intake.limits import Limits
from novum.intake.locator import Locator
from novum.intake.members import Member
from novum.intake.reading import Filed, Reading
from novum.intake.sheets import Sheet, read_document, read_sheets
from novum.intake.tables import read_tables

DESCRIPTORS = ("datapackage.json", "meta.xml", "eml.xml")
PROSE = re.compile(r"read[ _-]?me|licen[cs]e|citation|rights|^notes\.")
MOST_TEXT_FILES = 20  # More are one for each image, and no tables.


def read_documents(
    documents: Sequence[Member], locator: Locator, limits: Limits, choices: Choices, filed: Filed
) -> Reading:
    reading = Reading()
    texts = sum(member.name.endswith(".txt") for member in documents)
    folders: dict[str, list[Sheet]] = defaultdict(list)
    for member in documents:
        try:
            if member.name in DESCRIPTORS:
                reading.used.add(member)
            elif member.name.endswith(".json"):
                _read_json(reading, member, locator, limits)
            elif not member.name.endswith(".txt") or (texts <= MOST_TEXT_FILES and not PROSE.search(member.name)):
                folders[member.folder] += read_sheets(member, limits)
        except UnreadableFile as error:
            if member.name.endswith(".txt"):
                continue
            if filed == "no":
                raise UnreadableSource(f"{member.path} cannot be used: {error}. Mend it or leave it out.") from error
            reading.warnings.append(f"{member.path} was not used: {error}.")
    for folder, sheets in folders.items():
        with _standard(f"The package in {folder or 'the source'}", "Camtrap DP"):
            read_camtrap(reading, sheets, locator)
    others = [sheet for sheets in folders.values() for sheet in sheets if sheet.member not in reading.used]
    read_tables(reading, others, locator, choices, "surely" if reading.layout else filed)
    if reading.links and not reading.layout and not locator.members:
        reading.layout = "Darwin Core" if any(member.name == "meta.xml" for member in documents) else "table of links"
    return reading


def _read_json(reading: Reading, member: Member, locator: Locator, limits: Limits) -> None:
    content = read_document(member, limits)
    words = content.replace(b"\0", b"")  # So that they are found in UTF-16 too.
    if not any(word in words for word in (b'"file_name"', b'"detections"')):
        return
    limits.check("table_cells", content.count(b",") + content.count(b"{") + content.count(b"["), member.path)
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise UnreadableFile(f"it is not valid JSON, or is nested too deeply ({error})") from error
    if not (isinstance(document, dict) and isinstance(document.get("images"), list)):
        if b'"detections"' in words:
            reading.warnings.append(f"{member.path} was not used: it is not in MegaDetector's batch format.")
        return
    limits.check("table_rows", len(document["images"]), member.path)
    if "categories" in document:
        with _standard(member.path, "COCO"):
            read_coco(reading, member, document, locator, limits)
    elif b'"detections"' in words:
        with _standard(member.path, "MegaDetector output"):
            read_detections(reading, member, document, locator)


@contextmanager
def _standard(what: str, standard: str) -> Iterator[None]:
    """Turn a departure from a standard into a sentence."""
    try:
        yield
    except UnreadableSource:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise UnreadableSource(f"{what} is not valid {standard}: {cause}. Export it again.") from error
