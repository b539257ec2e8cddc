"""Turns each stage's progress into the whole job's, with the time left."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

import numpy as np

from novum.ml.monitor import Monitor, Stage

ENOUGH_TO_FORECAST = 0.02


class Tracker(Monitor):
    """Keeps a job's clock and warnings. Subclasses show them, and may keep checkpoints."""

    def __init__(self) -> None:
        self.effort: dict[Stage, float] = {}
        self.earlier: dict[Stage, float] = defaultdict(float)
        self.warnings: list[str] = []
        self.epochs: list[np.ndarray] | None = None
        self._seconds: dict[Stage, float] = defaultdict(float)
        self._stage: Stage = "read"
        self._last_tick = monotonic()
        self._done: dict[Stage, float] = {}
        self._skipped: dict[Stage, float] = {}

    def seconds_by_stage(self) -> dict[Stage, float]:
        """Include the `earlier` seconds, which passed off this clock."""
        return {stage: round(self._seconds[stage] + self.earlier[stage], 2) for stage in self._seconds | self.earlier}

    @contextmanager
    def waiting(self, message: str) -> Iterator[None]:
        """Say what the job waits for. That time tells nothing of its speed."""
        started = monotonic()
        yield
        self.earlier["pretrain"] += monotonic() - started
        self._last_tick += monotonic() - started

    def show(self, stage: Stage, stage_done: float, job_done: float, seconds_left: float | None) -> None:
        """Tell whoever is watching."""

    def epoch(self, labels: Callable[[], np.ndarray]) -> None:
        """Keep each epoch's labels if `epochs` is a list, since working them out takes time."""
        if self.epochs is not None:
            self.epochs.append(labels().astype(np.int32))

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def progress(self, stage: Stage, done: float) -> None:
        tick = monotonic()
        # A stage's first report may follow some of its work, once the stage before it is over.
        spent_on = stage if self._done.get(self._stage, 0) >= 1 else self._stage
        self._seconds[spent_on] += tick - self._last_tick
        self._stage, self._last_tick = stage, tick
        for earlier in self.effort:
            if earlier == stage:
                break
            self._skipped.setdefault(earlier, 1.0)
            self._done[earlier] = 1.0
        # A resumed stage starts part-way, which says nothing about speed.
        self._skipped.setdefault(stage, done)
        self._done[stage] = done
        job_done = self._share(self._done)
        worked = job_done - self._share(self._skipped)
        left = sum(self._seconds.values()) * (1 - job_done) / worked if worked > ENOUGH_TO_FORECAST else None
        self.show(stage, done, job_done, left)

    def _share(self, done: dict[Stage, float]) -> float:
        return sum(effort * done.get(stage, 0) for stage, effort in self.effort.items()) / (
            sum(self.effort.values()) or 1
        )
