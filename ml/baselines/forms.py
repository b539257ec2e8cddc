"""The two forms that a baseline runs in. Each gives a network, and its inputs as they are or augmented."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np
import torch
from torch import Generator, Tensor

from novum.ml import augment
from novum.ml.baselines.networks import Adapter, Convolutional, Network
from novum.ml.baselines.settings import STEPS_AN_EPOCH, Settings
from novum.ml.batches import on_device, sample
from novum.ml.hpdn import settings as hpdn
from novum.ml.hpdn.method import pretrain
from novum.ml.machine import device
from novum.ml.monitor import Monitor
from novum.ml.neighbours import nearest
from novum.ml.vectors import unit

WIDTH = 128
MOST_SAMPLED = 4096
JITTER = 0.5

type Arrays = dict[str, np.ndarray]


class Form(ABC):
    rows_at_once: int
    steps_an_epoch: int | None = None
    arrays: Arrays
    """What a predictor needs beside the network's weights."""

    @abstractmethod
    def network(self, seed: int, pretraining: Monitor | None = None) -> Network:
        """Return a new network, pretrained if there is a monitor for that."""

    @abstractmethod
    def plain(self, rows: np.ndarray) -> Tensor: ...

    @abstractmethod
    def views(self, rows: np.ndarray, generator: Generator) -> Tensor:
        """Augment each row with its own draw."""

    @torch.no_grad()
    def represent(self, network: Network, rows: np.ndarray, monitor: Monitor | None = None) -> Tensor:
        """Return the (n, width) representations. A monitor sees them as the stage `extract`."""
        training, blocks = network.training, [torch.empty(0, network.width, device=device())]
        network.eval()
        for start in range(0, len(rows), self.rows_at_once):
            if monitor:
                monitor.progress("extract", start / len(rows))
            blocks.append(network(self.plain(rows[start : start + self.rows_at_once])))
        network.train(training)
        return torch.cat(blocks)


class Features(Form):
    """The frozen encoder's rows, on their first principal axes."""

    rows_at_once, steps_an_epoch = 8192, STEPS_AN_EPOCH

    def __init__(self, x: np.ndarray, seed: int) -> None:
        chosen = np.sort(np.random.default_rng(seed).permutation(len(x))[:MOST_SAMPLED])
        some = x[chosen, :-1].astype(np.float32)
        centre = some.mean(axis=0)
        axes = torch.linalg.eigh(torch.tensor((some - centre).T @ (some - centre))).eigenvectors.flip(1)[:, :WIDTH]
        self.arrays = {"centre": centre, "axes": axes.contiguous().numpy()}
        reduced = project(x, self.arrays)
        # Stored features cannot be cropped. What sets an image apart from its nearest neighbour is much the same.
        some = reduced[chosen]
        self.nuisance = on_device(some - some[nearest(some, 1)[:, 0]])
        self.x = on_device(reduced)

    def network(self, seed: int, pretraining: Monitor | None = None) -> Network:
        return Adapter(self.x.shape[1])

    def plain(self, rows: np.ndarray) -> Tensor:
        return self.x[on_device(rows)]

    def views(self, rows: np.ndarray, generator: Generator) -> Tensor:
        drawn = torch.randint(len(self.nuisance), (len(rows),), generator=generator)
        amounts = JITTER * torch.randn(len(rows), 1, generator=generator)
        return self.plain(rows) + on_device(amounts) * self.nuisance[on_device(drawn)]


class Pixels(Form):
    """Images as (n, side, side, 3) bytes, which may be mapped from disk."""

    rows_at_once = 128

    def __init__(self, pixels: np.ndarray, settings: hpdn.Settings) -> None:
        self.pixels, self.settings, self.arrays = pixels, settings, {}

    def network(self, seed: int, pretraining: Monitor | None = None) -> Network:
        network = Convolutional(replace(self.settings, seed=seed))
        if pretraining:
            pretrain(network.resnet, self.pixels, self.settings, pretraining)
        rows = sample(np.arange(len(self.pixels)), self.rows_at_once, Generator().manual_seed(seed))
        network.centre_on(self.plain(rows))
        return network

    def plain(self, rows: np.ndarray) -> Tensor:
        return augment.resize(augment.as_images(self.pixels[rows], device()), self.settings.image_size)

    def views(self, rows: np.ndarray, generator: Generator) -> Tensor:
        images = augment.as_images(self.pixels[rows], device())
        return augment.crop_and_flip(images, self.settings.image_size, self.settings.fit.min_area, generator)


def form_of(x: np.ndarray, settings: Settings) -> Form:
    return Pixels(x, settings.resnet) if settings.resnet else Features(x, settings.seed)


def project(x: np.ndarray, arrays: Arrays) -> np.ndarray:
    """Map the encoder's rows, whose last column only marks blank frames, to (n, width) unit rows."""
    blocks = np.array_split(x, 1 + len(x) // Features.rows_at_once)
    return np.concatenate([unit((block[:, :-1] - arrays["centre"]) @ arrays["axes"]) for block in blocks])
