"""Assignments as CSV."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from io import StringIO
from itertools import batched, chain
from typing import Any

from novum.app.schemas import Assignment, Box

PLAIN = [name for name in Assignment.model_fields if name not in ("box", "columns")]
COLUMNS = [*PLAIN, *(f"box_{side}" for side in Box.model_fields)]
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
NEGATIVE_NUMBER = re.compile(r"-\d+([.,]\d+)?")


def as_csv(assignments: Iterable[Mapping[Any, Any]], other_columns: Sequence[str]) -> Iterator[str]:
    """The user's `other_columns` follow Novum's own."""
    rows = (
        [
            *(row[name] for name in PLAIN),
            *(row["box"] and row["box"][side] for side in Box.model_fields),
            *map(row["columns"].get, other_columns),
        ]
        for row in assignments
    )
    for batch in batched(chain([_header(other_columns)], rows), 1000, strict=False):
        text = StringIO()
        csv.writer(text).writerows(map(_inert, row) for row in batch)
        yield text.getvalue()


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
