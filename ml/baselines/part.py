"""Lets one stage hold several trainings."""

from dataclasses import dataclass

from novum.ml.monitor import Monitor, Stage


@dataclass
class Part(Monitor):
    """Reports from `start` to `end` of a stage, or of this `stage` instead, and keeps checkpoints under its name."""

    whole: Monitor
    name: str
    start: float = 0
    end: float = 1
    stage: Stage | None = None

    def progress(self, stage: Stage, done: float) -> None:
        self.whole.progress(self.stage or stage, self.start + done * (self.end - self.start))

    def save(self, name: str, checkpoint: bytes) -> None:
        self.whole.save(f"{self.name}-{name}", checkpoint)

    def load(self, name: str) -> bytes | None:
        return self.whole.load(f"{self.name}-{name}")
