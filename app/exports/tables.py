"""Assignments as CSV and as xlsx."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from io import StringIO
from itertools import batched, chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

lazy from xlsxwriter import Workbook

from novum.app.schemas import Assignment, Box
from novum.store.classes import Row

PLAIN = [name for name in Assignment.model_fields if name not in ("box", "columns")]
COLUMNS = [*PLAIN, *(f"box_{side}" for side in Box.model_fields)]
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
NEGATIVE_NUMBER = re.compile(r"-\d+([.,]\d+)?")
SHEET_ROWS, SHEET_COLUMNS = 2**20, 2**14  # Excel's limits.
WIDE = {"path": 44, "given_label": 22, "label": 22, "name": 22}


def as_csv(assignments: Iterable[Row], other_columns: Sequence[str]) -> Iterator[str]:
    """The user's `other_columns` follow Novum's own."""
    rows = chain([_header(other_columns)], (_cells(row, other_columns) for row in assignments))
    return map(csv_text, batched(rows, 1000, strict=False))


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    text = StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def write_xlsx(
    file: IO[bytes],
    assignments: Iterable[Row],
    other_columns: Sequence[str],
    scratch: Path,
    sheet_rows: int = SHEET_ROWS,
) -> None:
    """Rows that do not fit a sheet go on to the next. Text is written as text, whatever it looks like."""
    header = _header(other_columns)
    with (
        TemporaryDirectory(dir=scratch) as folder,
        Workbook(file, {"constant_memory": True, "tmpdir": folder, "use_zip64": True}) as workbook,
    ):
        sheet, line = _add_sheet(workbook, header), 0
        for row in assignments:
            if (line := line + 1) == sheet_rows:
                sheet, line = _add_sheet(workbook, header), 1
            for column, cell in enumerate(_cells(row, other_columns)):
                if cell is not None:
                    (sheet.write_string if isinstance(cell, str) else sheet.write)(line, column, cell)


def _add_sheet(workbook: Workbook, header: Sequence[str]) -> Any:
    earlier = len(workbook.worksheets())
    sheet = workbook.add_worksheet(f"assignments {earlier + 1}" if earlier else "assignments")
    sheet.freeze_panes(1, 1)
    bold = workbook.add_format({"bold": True})
    for column, name in enumerate(header):
        sheet.set_column(column, column, WIDE.get(name, 14))
        sheet.write_string(0, column, name, bold)
    return sheet


def _cells(row: Row, other_columns: Sequence[str]) -> list[Any]:
    return [
        *(row[name] for name in PLAIN),
        *(row["box"] and row["box"][side] for side in Box.model_fields),
        *map(row["columns"].get, other_columns),
    ]


def _header(other_columns: Sequence[str]) -> list[str]:
    header, taken = list(COLUMNS), set(COLUMNS)
    for name in other_columns:
        while name.casefold() in taken:
            name = f"source_{name}"
        header.append(name)
        taken.add(name.casefold())
    return header


def _inert(cell: Any) -> Any:
    """Keep a spreadsheet from running a name as a formula."""
    risky = isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS)
    return f"'{cell}" if risky and not NEGATIVE_NUMBER.fullmatch(cell) else cell
