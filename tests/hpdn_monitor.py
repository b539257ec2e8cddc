"""A monitor that remembers what it is told, and can cut a run short."""

from dataclasses import dataclass, field

from novum.ml.monitor import Monitor


class Interrupted(Exception):
    pass


@dataclass
class Recorder(Monitor):
    stop_at: tuple[str, float] | None = None
    checkpoints: dict[str, bytes] = field(default_factory=dict)
    reports: list[tuple[str, float]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def progress(self, stage, done):
        if self.stop_at and stage == self.stop_at[0] and done >= self.stop_at[1]:
            raise Interrupted
        self.reports.append((stage, done))

    def warn(self, message):
        self.warnings.append(message)

    def save(self, name, checkpoint):
        self.checkpoints[name] = checkpoint

    def load(self, name):
        return self.checkpoints.get(name)
