"""Random draws that survive a restart, and the batches made with them."""

import math
import zlib

import numpy as np
import torch

from novum.ml.machine import device


def epoch_rng(seed: int, stage: str, epoch: int) -> np.random.Generator:
    """Give each epoch its own stream, so that a checkpoint needs no random state."""
    return np.random.default_rng([seed, zlib.crc32(stage.encode()), epoch])


def shuffled_batches(count: int, batch_size: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Deal `count` rows into ceil(count / batch_size) batches whose sizes differ by at most one.

    A short last batch would weigh as much as a full one, and a batch of one image has no BatchNorm statistics.
    """
    return np.array_split(rng.permutation(count), math.ceil(count / batch_size))


def sample(rows: np.ndarray, count: int, generator: torch.Generator) -> np.ndarray:
    """Draw `count` different rows, or all of them if there are no more."""
    rng = np.random.default_rng(int(torch.randint(2**62, (), generator=generator)))
    return rng.choice(rows, min(count, len(rows)), replace=False)


def on_device(values: np.ndarray | torch.Tensor) -> torch.Tensor:
    """Copy to the device without waiting for the work that is queued there."""
    return torch.as_tensor(values).to(device(), non_blocking=True)
