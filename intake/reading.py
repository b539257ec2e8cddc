"""What the tables and exports of a source say about its files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from novum.intake.boxes import Box
from novum.intake.errors import UnreadableSource
from novum.intake.locator import LINK, Locator
from novum.intake.members import Member

type Filed = Literal["surely", "perhaps", "no"]
"""Whether folders give the labels. Surely: a column does only if it is chosen. Perhaps: if it is named like one."""


@dataclass(slots=True)
class Claim:
    """What one row says about a file, or about one box of it. An empty label says nothing."""

    member: Member
    label: str = ""
    box: Box | None = None
    site: str = ""
    event: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)


@dataclass
class Reading:
    """`layout` is set by a document that gives the labels. `detections` come from a model, and yield to `claims`."""

    layout: str | None = None
    tables: list[dict[str, Any]] = field(default_factory=list)
    used: set[Member] = field(default_factory=set)
    claims: list[Claim] = field(default_factory=list)
    detections: list[Claim] = field(default_factory=list)
    rows_without_image: list[dict[str, str]] = field(default_factory=list)
    links: int = 0
    conflicts: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def note(self, member: Member, rows: int, name: str | None = None, **columns: Any) -> None:
        self.used.add(member)
        roles: dict[str, Any] = {"image_columns": [], "label_column": None, "site_column": None, "event_column": None}
        self.tables.append({"name": name or member.path, "rows": rows, **roles, **columns})

    def join(
        self, table: Member, cells: Sequence[str], locator: Locator, hints: Sequence[Sequence[str]] = ()
    ) -> Iterator[tuple[int, Member]]:
        """Yield the number and the file of each row that has one, and keep count of the others."""
        matches = list(zip(cells, locator.locate(cells, table.folder, hints), strict=True))
        for cell, found in matches:
            if len(found) > 1:
                raise UnreadableSource(
                    f"{cell} in {table.path} may be {found[0].path} or {found[1].path}: write the folder into "
                    "the cell, or into a column of its own, or choose another image_column."
                )
        for row, (cell, found) in enumerate(matches):
            if found:
                yield row, found[0]
            elif LINK.match(cell):
                self.links += 1
            elif cell:
                self.rows_without_image.append({"table": table.path, "cell": cell})
