"""The plots of a comparison."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from cycler import cycler
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from novum.ml.comparison import Row, grouped, spread

PANEL_INCHES = (5, 4)
LEGEND_INCHES = 2.2
STYLES = cycler(linestyle=["-", "--", ":", "-."]) * cycler(color=colormaps["tab10"](range(10)))


def against_rho(rows: Sequence[Row], file: Path) -> None:
    """A panel for each cross rate, with the mean and the deviation over the seeds."""
    by_tau = grouped(rows, ["tau"])
    figure, panels = _figure(len(by_tau), "Error rate ρ", "Novel accuracy (%)")
    styles = _styles(rows)
    for panel, ((tau,), own) in zip(panels, by_tau.items(), strict=True):
        panel.set_title(f"τ = {tau}")
        for (method,), trials in grouped(own, ["method"]).items():
            by_rho = sorted(grouped(trials, ["rho"]).items())
            scores = 100 * np.array([spread(each, "novel_accuracy") or (np.nan, np.nan) for _, each in by_rho])
            panel.errorbar([rho for (rho,), _ in by_rho], *scores.T, marker="o", capsize=3, **styles[method])
    _save(figure, file)


def against_epoch(rows: Sequence[Row], file: Path) -> None:
    """A panel for each error rate, at the first cross rate. A method with no epochs is a level line."""
    by_rho = grouped((row for row in rows if row["tau"] == rows[0]["tau"]), ["rho"])
    figure, panels = _figure(len(by_rho), "Epoch", "ACC over the pile (%)")
    styles, longest = _styles(rows), max(2, *(len(row.get("acc_by_epoch", [])) for row in rows))
    for panel, ((rho,), own) in zip(panels, by_rho.items(), strict=True):
        panel.set_title(f"ρ = {rho}, τ = {rows[0]['tau']}")
        for (method,), trials in grouped(own, ["method"]).items():
            curves = [row.get("acc_by_epoch") or [row["acc"]] * longest for row in trials if "acc" in row]
            panel.plot([100 * np.mean(epoch) for epoch in zip(*curves, strict=False)], **styles[method])
    _save(figure, file)


def _styles(rows: Sequence[Row]) -> dict[str, dict[str, Any]]:
    """A method looks the same in every panel, though failed trials may leave others out of some."""
    methods = dict.fromkeys(row["method"] for row in rows)
    return {method: style | {"label": method} for method, style in zip(methods, STYLES(), strict=False)}


def _figure(count: int, x_label: str, y_label: str) -> tuple[Figure, list[Axes]]:
    figure = Figure((PANEL_INCHES[0] * count + LEGEND_INCHES, PANEL_INCHES[1]), layout="constrained")
    panels = list(figure.subplots(1, count, sharey=True, squeeze=False)[0])
    for panel in panels:
        panel.set_xlabel(x_label)
        panel.grid(alpha=0.3)
    panels[0].set_ylabel(y_label)
    return figure, panels


def _save(figure: Figure, file: Path) -> None:
    lines = {
        label: line for panel in figure.axes for line, label in zip(*panel.get_legend_handles_labels(), strict=True)
    }
    figure.legend(lines.values(), lines.keys(), loc="outside right upper", fontsize="small")
    figure.savefig(file, dpi=120)
