"""Reads `truth.csv`, which is for metrics alone."""

import csv
from collections import defaultdict
from collections.abc import Collection, Iterator
from io import StringIO
from unicodedata import normalize

from charset_normalizer import from_bytes

from novum.intake.archives import clean_path
from novum.intake.errors import UnreadableFile
from novum.intake.layout import label_key

TRUTH = "truth.csv"
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
SEPARATORS = ",;\t|"


def read_truth(content: bytes, paths: Collection[str], folder: str) -> tuple[dict[str, str], list[str]]:
    """Return the true label of each path that has one, and the cells that name no file.

    A cell gives a path from the table's own `folder`, or from the top of the archive.
    """
    by_key = defaultdict(list)
    for path in paths:
        by_key[path.casefold()].append(path)
    labels: dict[str, str] = {}
    strangers = []
    for cell, label in _rows(content):
        spellings = [clean_path(f"{folder}/{cell}"), clean_path(cell)]
        matches = [s for s in spellings if s in paths] or [p for s in spellings for p in by_key.get(s.casefold(), [])]
        if not matches:
            strangers.append(cell)
        elif label_key(labels.setdefault(matches[0], label)) != label_key(label):
            raise UnreadableFile(f"it gives {cell} two labels, {labels[matches[0]]} and {label}")
    return labels, strangers


def _rows(content: bytes) -> Iterator[tuple[str, str]]:
    text = str(from_bytes(content, cp_isolation=ENCODINGS).best() or "")
    for separator in SEPARATORS:
        rows = csv.reader(StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        try:
            headers = ([label_key(cell) for cell in row] for row in rows)
            header = next((row for row in headers if "path" in row and "label" in row), None)
        except csv.Error:
            continue  # Another separator may read the same quotes well.
        if header:
            columns = header.index("path"), header.index("label")
            try:
                cells = [[normalize("NFC", row[c].strip()) for c in columns] for row in rows if len(row) > max(columns)]
            except csv.Error as error:
                raise UnreadableFile(f"line {rows.line_num}: {error}") from error
            return ((path, label) for path, label in cells if path and label and [label_key(path)] != ["path"])
    raise UnreadableFile("it has no header with the columns path and label")
