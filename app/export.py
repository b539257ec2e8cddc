"""Assignments as CSV."""

import csv
from collections.abc import Iterable, Iterator, Mapping
from io import StringIO
from itertools import batched, chain
from typing import Any

from novum.app.schemas import Assignment

COLUMNS = list(Assignment.model_fields)
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_csv(assignments: Iterable[Mapping[Any, Any]]) -> Iterator[str]:
    rows = ([_inert(assignment[column]) for column in COLUMNS] for assignment in assignments)
    for batch in batched(chain([COLUMNS], rows), 1000, strict=False):
        text = StringIO()
        csv.writer(text).writerows(batch)
        yield text.getvalue()


def _inert(cell: Any) -> Any:
    """Keep a spreadsheet from running a name as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS) else cell
