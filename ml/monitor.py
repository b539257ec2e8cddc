"""How a running method talks to whoever started it."""

from collections.abc import Callable
from typing import Literal

import numpy as np

type Stage = Literal["read", "prepare", "pretrain", "fit", "extract", "cluster", "report"]


class Monitor:
    """Takes progress, warnings and checkpoints. This one drops them all."""

    def progress(self, stage: Stage, done: float) -> None:
        """Note that the share `done` of a stage is over. Raises to cancel the work."""

    def epoch(self, labels: Callable[[], np.ndarray]) -> None:
        """Offer every image's label as it stands, before the first epoch of discovery and after each."""

    def warn(self, message: str) -> None:
        """Tell the user something that bears on the result."""

    def save(self, name: str, checkpoint: bytes) -> None:
        """Keep a checkpoint, in place of any earlier one of that name."""

    def load(self, name: str) -> bytes | None:
        """Return the checkpoint that an earlier attempt left."""
        return None
