"""The one training loop. It reports every step, and resumes from the last whole epoch with the same result."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Generator, Tensor, nn

from novum.ml import checkpoint
from novum.ml.batches import epoch_rng, shuffled_batches
from novum.ml.machine import device, limit_threads
from novum.ml.monitor import Monitor, Stage

MOMENTUM = 0.9
STEP_FACTOR = 0.1
WARM_UP_SHARE = 0.05

type Precision = Literal["float32", "bfloat16"]
type BatchLoss = Callable[[np.ndarray, Generator], Tensor]
"""Maps a batch's row numbers to its mean loss, taking every random draw from the generator."""


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How one stage trains. `min_area` is the smallest share of an image that a random crop keeps."""

    epochs: int
    batch_size: int
    optimizer: Literal["sgd", "adamw"]
    backbone_rate: float
    head_rate: float
    weight_decay: float
    schedule: Literal["step", "cosine"]
    min_area: float
    step_epochs: int = 40

    def rate_factor(self, epoch: float) -> float:
        """Scale the learning rates, after this many epochs and parts of one."""
        if self.schedule == "step":
            return STEP_FACTOR ** (epoch // self.step_epochs)
        done = epoch / self.epochs
        return min(1, done / WARM_UP_SHARE) * (1 + math.cos(math.pi * done)) / 2


def train(
    backbone: nn.Module,
    head: nn.Module,
    batch_loss: BatchLoss,
    *,
    rows: int,
    recipe: Recipe,
    stage: Stage,
    seed: int,
    monitor: Monitor,
    each_epoch: Callable[[int], None] = lambda _: None,
) -> list[float]:
    """Train both modules in place on `rows` rows, and return each epoch's mean loss.

    The head may hold the backbone, which still learns at its own rate. `each_epoch` is called before each epoch.
    """
    model = nn.ModuleList([backbone, head]).train()
    rates = (recipe.backbone_rate, recipe.head_rate)
    optimizer = _optimizer(backbone, head, recipe)
    losses: list[float] = []
    if saved := checkpoint.load(monitor, stage):
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        losses = saved["losses"]

    for epoch in range(len(losses), recipe.epochs):
        each_epoch(epoch)
        rng = epoch_rng(seed, stage, epoch)
        generator = Generator().manual_seed(int(rng.integers(2**63)))
        batches = shuffled_batches(rows, recipe.batch_size, rng)
        total = torch.zeros((), device=device())
        for step, batch in enumerate(batches):
            monitor.progress(stage, (epoch + step / len(batches)) / recipe.epochs)
            for group, rate in zip(optimizer.param_groups, rates, strict=True):
                # Taken at the middle of the step, so that neither end of the schedule wastes one at a rate of zero.
                group["lr"] = rate * recipe.rate_factor(epoch + (step + 0.5) / len(batches))
            loss = batch_loss(batch, generator)
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            total += loss.detach() * len(batch)
        losses.append(total.item() / rows)
        if not math.isfinite(losses[-1]):
            raise FloatingPointError(f"The {stage} stage diverged: its loss in epoch {epoch + 1} is {losses[-1]}.")
        checkpoint.save(monitor, stage, model=model.state_dict(), optimizer=optimizer.state_dict(), losses=losses)

    monitor.progress(stage, 1)
    model.eval()
    return losses


def autocast(precision: Precision) -> torch.autocast:
    return torch.autocast(device().type, torch.bfloat16, enabled=precision == "bfloat16")


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Draw new modules' weights from `seed`, and leave the caller's random state as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


@contextmanager
def repeatable(seed: int) -> Iterator[None]:
    """Make the same seed give the same run, within this process's share of the cores."""
    limit_threads()
    with seeded(seed), torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True):
        yield


def _optimizer(backbone: nn.Module, head: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    shared = set(backbone.parameters())
    parts = backbone.parameters(), (weight for weight in head.parameters() if weight not in shared)
    groups = [{"params": [weight for weight in part if weight.requires_grad]} for part in parts]
    if recipe.optimizer == "sgd":
        return torch.optim.SGD(groups, momentum=MOMENTUM, weight_decay=recipe.weight_decay)
    return torch.optim.AdamW(groups, weight_decay=recipe.weight_decay, fused=True)
