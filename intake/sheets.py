"""From a CSV, TSV or xlsx file to rows of text."""

import csv
import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import BytesIO, StringIO
from unicodedata import normalize

lazy from charset_normalizer import from_bytes
lazy from clevercsv.consistency import ConsistencyDetector
lazy from clevercsv.dialect import SimpleDialect
lazy from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from novum.intake.errors import UnreadableFile
from novum.intake.limits import Limits
from novum.intake.members import DAMAGE, Member

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
SEPARATORS = ",;\t|"
SAMPLE_CHARACTERS = 2**13
CELL_COLUMN, CELL_ROW = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)"""), re.compile(rb"""\sr\s*=\s*["'][A-Za-z]*(\d+)""")

csv.field_size_limit(2**24)


@dataclass(frozen=True)
class Sheet:
    """Its rows are all as long, and none is empty."""

    member: Member
    name: str
    rows: list[list[str]]


def read_sheets(member: Member, limits: Limits) -> list[Sheet]:
    content = read_document(member, limits)
    if content.startswith(b"PK\x03\x04"):
        return list(_workbook(member, content, limits))
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise UnreadableFile("it has a password or is an old xls; save it as plain xlsx or CSV")
    limits.check("table_rows", max(content.count(b"\n"), content.count(b"\r")) - 1, member.path)
    limits.check("table_cells", max(map(content.count, SEPARATORS.encode())), member.path)
    readings = from_bytes(content, cp_isolation=ENCODINGS, threshold=1)
    # They come best first, but text that is valid UTF-8 is UTF-8, however odd its mix of scripts.
    decoded = max(readings, key=lambda reading: "utf_8" in reading.could_be_from_charset, default=None)
    if decoded is None:
        raise UnreadableFile("it is not text in UTF-8, UTF-16 or Windows-1252; save it as CSV UTF-8")
    text = str(decoded).replace("\0", "")
    try:
        rows = csv.reader(StringIO(text, newline=""), delimiter=_separator(text), skipinitialspace=True)
        return [_sheet(member, member.path, rows, limits)]
    except csv.Error as error:
        raise UnreadableFile(f"it is not a table with commas, semicolons or tabs ({error})") from error


def read_document(member: Member, limits: Limits) -> bytes:
    limits.check("table_bytes", member.size, member.path)
    return member.read(limits)


def as_text(cell: object) -> str:
    """Spell a cell as a spreadsheet shows it, in characters that any database can hold."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    text = "" if cell is None else str(cell).replace("\0", "").strip()
    return text if text.isascii() else normalize("NFC", text.encode(errors="replace").decode())


def _separator(text: str) -> str:
    """Not by csv.Sniffer, which gives up on the rows of unequal length that ODK Central writes."""
    dialects = [SimpleDialect(separator, '"', "") for separator in SEPARATORS]
    scores = ConsistencyDetector().compute_consistency_scores(text[:SAMPLE_CHARACTERS], dialects)
    return max(dialects, key=lambda dialect: scores[dialect].Q or 0).delimiter or ","


def _sheet(member: Member, name: str, rows: Iterable[Iterable[object]], limits: Limits) -> Sheet:
    filled = [cells for row in rows if any(cells := list(map(as_text, row)))]
    width = max(map(len, filled), default=0)
    limits.check("table_cells", width * len(filled), name)
    for cells in filled:
        cells += [""] * (width - len(cells))
    return Sheet(member, name, filled)


def _workbook(member: Member, content: bytes, limits: Limits) -> Iterator[Sheet]:
    try:
        _check_workbook(member, content, limits)
        workbook = CalamineWorkbook.from_filelike(BytesIO(content))
        for about in workbook.sheets_metadata:
            if about.visible == SheetVisibleEnum.Visible:
                sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=True)
                rows = sheet.to_python(skip_empty_area=False)
                for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
                    for row in rows[top + 1 : bottom + 1]:  # One label may be merged down beside several photos.
                        row[left : left + 1] = rows[top][left : left + 1]
                yield _sheet(member, f"{member.path} [{as_text(about.name)}]", rows, limits)
    except (CalamineError, RuntimeError, *DAMAGE) as error:
        raise UnreadableFile(f"it is not a readable xlsx ({error})") from error


def _check_workbook(member: Member, content: bytes, limits: Limits) -> None:
    """calamine allots memory to every cell up to the farthest one, so that is measured first."""
    with zipfile.ZipFile(BytesIO(content)) as archive:
        limits.check("table_bytes", sum(part.file_size for part in archive.infolist()), f"Unpacked, {member.path}")
        cells = 0
        for part in archive.infolist():
            xml = archive.read(part)
            if b"sheetData" in xml:
                limits.check("table_rows", xml.count(b"<row") - 1, member.path)
                limits.check("table_cells", xml.count(b"<c"), member.path)
                height = max((int(found[1][:12]) for found in CELL_ROW.finditer(xml)), default=0)
                cells += height * max(map(_column_number, set(CELL_COLUMN.findall(xml))), default=0)
                limits.check("table_cells", cells, member.path)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters.upper()[:8])))
