"""Reads `truth.csv`, which is for metrics alone."""

from novum.intake.columns import column_key, under_header
from novum.intake.errors import UnreadableFile
from novum.intake.labels import MISSING, label_key
from novum.intake.limits import Limits
from novum.intake.locator import Locator
from novum.intake.members import Member
from novum.intake.sheets import read_sheets

TRUTH = "truth.csv"


def read_truth(member: Member, locator: Locator, limits: Limits) -> tuple[dict[Member, str], list[str]]:
    """Return the true label of each file that has one, and the cells that name no file, or several."""
    tables = (
        under_header(sheet, line)
        for sheet in read_sheets(member, limits)
        for line, row in enumerate(sheet.rows)
        if {"path", "label"} <= set(map(column_key, row))
    )
    if (table := next(tables, None)) is None:
        raise UnreadableFile("it has no header with the columns path and label")
    rows = [(r["path"], r["label"]) for r in table.records() if r["path"] and r["label"].casefold() not in MISSING]
    labels: dict[Member, str] = {}
    strangers = []
    for (cell, label), found in zip(rows, locator.locate([cell for cell, _ in rows], member.folder), strict=True):
        if len(found) != 1:
            strangers.append(cell)
        elif label_key(labels.setdefault(found[0], label)) != label_key(label):
            raise UnreadableFile(f"it gives {cell} two labels, {labels[found[0]]} and {label}")
    return labels, strangers
