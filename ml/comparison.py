"""Trials of methods on simulated surveys, and the table that sums them up."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import mean, stdev
from typing import Any

type Row = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Trial:
    """`method` may have a cleaner in front, as in `dividemix+uno`. The seed draws the survey and seeds the method."""

    method: str
    rho: float
    tau: float
    seed: int

    @property
    def options(self) -> dict[str, Any]:
        cleaner, _, method = self.method.rpartition("+")
        return {"method": method, "seed": self.seed} | ({"cleaner": cleaner} if cleaner else {})


def grouped(rows: Iterable[Row], keys: Sequence[str]) -> dict[tuple, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row)
    return dict(groups)


def spread(rows: Iterable[Row], figure: str) -> tuple[float, float] | None:
    """Return the mean and the standard deviation of a figure, over the rows that have it."""
    values = [row[figure] for row in rows if row.get(figure) is not None]
    return (mean(values), stdev(values) if values[1:] else 0.0) if values else None


def table(rows: Sequence[Row], figure: str, down: str, across: Sequence[str]) -> Iterator[str]:
    """Yield the lines of a Markdown table of a share, in percent, with the mean seconds of each line's trials."""
    columns, cells = list(grouped(rows, across)), grouped(rows, [down, *across])
    titles = (", ".join(f"{key} {value}" for key, value in zip(across, column, strict=True)) for column in columns)
    yield _line([down, *titles, "seconds"])
    yield _line(["---"] * (len(columns) + 2))
    for (name,), own in grouped(rows, [down]).items():
        texts = (_percent(cells.get((name, *column), []), figure) for column in columns)
        seconds = spread(own, "seconds")
        yield _line([str(name), *texts, f"{seconds[0]:.1f}" if seconds else ""])


def _percent(rows: Sequence[Row], figure: str) -> str:
    """One trial has no deviation to show."""
    if not (score := spread(rows, figure)):
        return ""
    return f"{100 * score[0]:.1f}" + (f" ± {100 * score[1]:.1f}" if rows[1:] else "")


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"
