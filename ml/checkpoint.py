"""Checkpoints of tensors and plain values. Reading one runs no code."""

import io
from typing import Any

import torch

from novum.ml.monitor import Monitor


def save(monitor: Monitor, name: str, **state: Any) -> None:
    buffer = io.BytesIO()
    torch.save(state, buffer)
    monitor.save(name, buffer.getvalue())


def load(monitor: Monitor, name: str) -> dict[str, Any] | None:
    saved = monitor.load(name)
    return None if saved is None else torch.load(io.BytesIO(saved), map_location="cpu", weights_only=True)
