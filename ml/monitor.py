"""How a running method talks to whoever started it."""

from typing import Literal

type Stage = Literal["read", "pretrain", "fit", "extract", "cluster", "report"]


class Monitor:
    """Takes progress, warnings and checkpoints. This one drops them all."""

    def progress(self, stage: Stage, done: float) -> None:
        """Note that the share `done` of a stage is over. Raises to cancel the work."""

    def warn(self, message: str) -> None:
        """Tell the user something that bears on the result."""

    def save(self, name: str, checkpoint: bytes) -> None:
        """Keep a checkpoint, in place of any earlier one of that name."""

    def load(self, name: str) -> bytes | None:
        """Return the checkpoint that an earlier attempt left."""
        return None
