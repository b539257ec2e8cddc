"""What the baselines have in common: learn the known classes, add a head for the novel ones, and train on the pile."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Generator, Tensor, nn
from torch.nn import functional as F

from novum.ml.baselines import losses
from novum.ml.baselines.forms import Form
from novum.ml.baselines.given import single_labels
from novum.ml.baselines.networks import ClusterHead, Network
from novum.ml.baselines.settings import Settings
from novum.ml.batches import on_device, sample
from novum.ml.labels import in_pile
from novum.ml.machine import device
from novum.ml.monitor import Monitor, Stage
from novum.ml.training import BatchLoss, Recipe, train

IMAGES_A_CLUSTER = 4
LARGEST_BATCH = 1024
PUBLISHED_TOP_K = 5


@dataclass(frozen=True)
class Task:
    """The images, their given labels, and how to learn from them."""

    form: Form
    given: csr_array
    settings: Settings
    monitor: Monitor


class Trainee(nn.Module):
    """Networks, and heads that learn at a rate of their own. Whatever else changes in training is a buffer."""

    def __init__(self, task: Task, *networks: Network) -> None:
        super().__init__()
        self.task, self.form, self.settings = task, task.form, task.settings
        self.networks = nn.ModuleList(networks)
        self.labels, self.known_classes = single_labels(task.given), task.given.shape[1] - 1
        self.done, self.steps_an_epoch = 0.0, task.form.steps_an_epoch

    def labels_of(self, rows: np.ndarray) -> Tensor:
        return on_device(self.labels[rows])

    def train_on(
        self,
        rows: np.ndarray,
        loss: BatchLoss,
        recipe: Recipe,
        stage: Stage,
        monitor: Monitor,
        each_epoch: Callable[[int], None] = lambda _: None,
    ) -> list[float]:
        """Run the training loop on batches of these rows, and keep the share of it that is `done`."""
        steps = self.steps_an_epoch

        def batch_loss(batch: np.ndarray, generator: Generator) -> Tensor:
            return loss(sample(rows, len(batch), generator) if steps else rows[batch], generator)

        def begin(epoch: int) -> None:
            self.done = epoch / recipe.epochs
            each_epoch(epoch)

        return train(
            self.networks,
            self.to(device()),
            batch_loss,
            rows=steps * recipe.batch_size if steps else len(rows),
            recipe=recipe,
            stage=stage,
            seed=self.settings.seed,
            monitor=monitor,
            each_epoch=begin,
        )


class Learner(Trainee):
    """One paper's heads and losses. It must define `loss`, and may replace any other step."""

    PUBLISHED: ClassVar[dict[str, Any]] = {}
    """How the paper's recipe for discovery differs from HPDN's for its fit: SGD at 0.1, in batches of 256."""
    FEWEST_KNOWN_CLASSES: ClassVar[int] = 2
    TOP_K: ClassVar[int] = 50

    def __init__(self, task: Task, network: Network) -> None:
        super().__init__(task, network)
        self.network, self.width = network, network.width
        self.known = np.flatnonzero((self.labels >= 0) & (self.labels < self.known_classes))
        self.pile = np.flatnonzero(in_pile(task.given))
        self.known_head: nn.Module = nn.Linear(self.width, max(self.known_classes, 1))
        self.watch: Callable[[], None] = lambda: None

    def fit(self) -> list[float]:
        return self.train_on(self.known, self.fit_loss, self.settings.fit, "fit", self.task.monitor)

    def fit_loss(self, rows: np.ndarray, generator: Generator) -> Tensor:
        return F.cross_entropy(self.known_head(self.network(self.form.views(rows, generator))), self.labels_of(rows))

    def start(self, count: int) -> None:
        """Add what discovery needs for this many novel classes."""
        self.count = count
        self.compared = self.form.represent(self.network, self.pile)
        """The pile as the known classes left it, which stays while the network goes on learning."""
        self.novel_head: nn.Module = ClusterHead(self.compared, count)

    def discover(self, count: int) -> list[float]:
        self.start(count)
        return self.train_on_pile(self.loss, self.task.monitor)

    def train_on_pile(self, loss: BatchLoss, monitor: Monitor, share: float = 1, **changes: Any) -> list[float]:
        """Train for this share of the epochs of discovery, with any other changes to its recipe."""

        def each_epoch(epoch: int) -> None:
            self.watch()
            self.before_epoch(epoch)

        recipe = self.settings.cluster
        recipe = replace(
            recipe,
            epochs=int(np.ceil(share * recipe.epochs)),
            batch_size=max(recipe.batch_size, min(IMAGES_A_CLUSTER * self.count, LARGEST_BATCH)),
            **changes,
        )
        return self.train_on(self.pile, loss, recipe, "cluster", monitor, each_epoch)

    def before_epoch(self, epoch: int) -> None:
        """Refresh what is held still within an epoch."""

    def loss(self, rows: np.ndarray, generator: Generator) -> Tensor:
        """Return the loss of discovery for a batch of the pile."""
        raise NotImplementedError

    def clusters(self, z: Tensor) -> Tensor:
        """Map (n, width) representations to (n,) clusters."""
        return self.novel_head(z).argmax(dim=1)

    def in_pile(self, rows: np.ndarray) -> Tensor:
        """Number these rows within the pile."""
        return on_device(self.pile.searchsorted(rows))

    def two_views(self, rows: np.ndarray, generator: Generator) -> Tensor:
        """Return (2b, ...) inputs, where rows i and b + i show one image."""
        return self.form.views(np.tile(rows, 2), generator)

    def with_known(self, rows: np.ndarray, generator: Generator) -> tuple[np.ndarray, Tensor]:
        """Follow b rows of the pile with as many of the known classes. Return all 2b, and the latter's labels."""
        known = self.known[torch.randint(len(self.known), (len(rows),), generator=generator).numpy()]
        return np.concatenate([rows, known]), self.labels_of(known)

    def pairs_by_rank(self, z: Tensor, *, soft: bool = False) -> Tensor:
        """Say which (b, b) pairs are of one class: those whose k largest coordinates are the same ones."""
        z = z.detach()
        if self.settings.published:
            shared = losses.shared_ranks(z, self.settings.top_k or PUBLISHED_TOP_K)
            return shared if soft else (shared > 1 - 1e-6).float()
        # These coordinates have signs, and hardly two images share all k: take the pairs that share most.
        z = z - z.mean(dim=0)
        return losses.likeliest_pairs(
            losses.shared_ranks(torch.cat([z, -z], 1), self.settings.top_k or self.TOP_K), self.count
        )

    def pairs_by_cosine(self, z: Tensor, threshold: float | Tensor) -> Tensor:
        """Say which (b, b) pairs are of one class: those whose cosine is above the paper's threshold."""
        z = z.detach()
        if self.settings.published:
            return (losses.cosines(z) > threshold).float()
        return losses.likeliest_pairs(losses.cosines(z - z.mean(dim=0)), self.count)
