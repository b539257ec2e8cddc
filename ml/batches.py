"""Random draws that survive a restart, and the batches made with them."""

import math
import zlib

import numpy as np


def epoch_rng(seed: int, stage: str, epoch: int) -> np.random.Generator:
    """Give each epoch its own stream, so that a checkpoint needs no random state."""
    return np.random.default_rng([seed, zlib.crc32(stage.encode()), epoch])


def shuffled_batches(count: int, batch_size: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Deal `count` rows into ceil(count / batch_size) batches whose sizes differ by at most one.

    A short last batch would weigh as much as a full one, and a batch of one image has no BatchNorm statistics.
    """
    return np.array_split(rng.permutation(count), math.ceil(count / batch_size))
