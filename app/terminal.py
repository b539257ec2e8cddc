"""What the commands print."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, override

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

from novum.ml.monitor import Stage
from novum.worker.progress import Tracker

SHOWN_CLUSTERS = 20
HEADLINES = {
    "novel_accuracy": "Novel accuracy",
    "acc": "ACC over the pile",
    "overall_accuracy": "Overall accuracy",
    "label_error_f1": "Label-error F1",
}


def printable(text: object) -> str:
    """Keep users' names from steering the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


class Bars(Tracker):
    """A progress bar for each stage, on standard error."""

    def __init__(self) -> None:
        super().__init__()
        columns = TextColumn("{task.description:<8}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
        self.display = Progress(*columns, TextColumn("{task.fields[left]}"), console=Console(stderr=True))
        self.bars: dict[str, TaskID] = {}

    @override
    def show(self, stage: Stage, stage_done: float, job_done: float, seconds_left: float | None) -> None:
        if stage not in self.bars:
            for bar in self.bars.values():
                self.display.update(bar, completed=1, left="")
            self.bars[stage] = self.display.add_task(stage, total=1, left="")
        left = f"{seconds_left:.0f} s left in all" if seconds_left else ""
        self.display.update(self.bars[stage], completed=stage_done, left=left)

    @override
    @contextmanager
    def waiting(self, message: str) -> Iterator[None]:
        print(printable(message), file=sys.stderr)
        with super().waiting(message):
            yield

    @override
    def warn(self, message: str) -> None:
        if message not in self.warnings:
            print(f"Warning: {printable(message)}", file=sys.stderr)
        super().warn(message)


def print_result(clusters: Sequence[Mapping[str, Any]], metrics: Mapping[str, Any]) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(f"Novel classes found: {len(clusters)}", style="bold")
    if clusters:
        table = Table(
            "Cluster", "Images", "Events", "Sites", "Cohesion", "Nearest known class", "Most typical image", box=None
        )
        for cluster in clusters[:SHOWN_CLUSTERS]:
            nearest = cluster["nearest_known"][0]["label"] if cluster["nearest_known"] else ""
            typical = cluster["typical"][0]["path"] if cluster["typical"] else ""
            spread = cluster["size"], cluster["events"], cluster["sites"] or ""
            cells = cluster["id"], *spread, f"{cluster['cohesion']:.2f}", nearest, typical
            table.add_row(*map(printable, cells))
        console.print(table)
    console.print("Files: " + ", ".join(f"{count:,} {kind}" for kind, count in metrics["files"].items() if count))
    console.print(f"Given labels that seem wrong: {metrics['corrections']:,}")
    for name, headline in HEADLINES.items():
        if name in metrics:
            console.print(f"{headline}: {metrics[name]:.1%}")
