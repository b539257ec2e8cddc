"""What the two label cleaners share. As in HPDN's paper, they learn the known classes and the pile as one more."""

from typing import Any, ClassVar

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Generator, Tensor, nn
from torch.nn import functional as F

from novum.ml.baselines.given import single_labels
from novum.ml.baselines.learner import Task, Trainee
from novum.ml.labels import UNDECIDED
from novum.ml.machine import device


class Cleaner(Trainee):
    """Two networks, each with a head, that learn from the images with a single given label."""

    PUBLISHED: ClassVar[dict[str, Any]]

    def __init__(self, task: Task) -> None:
        self.pair = [task.form.network((task.settings.seed + offset) % 2**32) for offset in (0, 1)]
        super().__init__(task, *self.pair)
        self.heads = nn.ModuleList(nn.Linear(network.width, self.known_classes + 1) for network in self.pair)
        self.heads.to(device())
        self.rows = np.flatnonzero(self.labels >= 0)
        if len(self.rows) < (self.steps_an_epoch or 0) * self.settings.fit.batch_size:
            # So many steps on so few images would learn the wrong labels by heart before the warm-up is over.
            self.steps_an_epoch = None
            self.start_at_class_means()

    @torch.no_grad()
    def start_at_class_means(self) -> None:
        """A few steps are too few for a random head to learn even the right labels."""
        members = F.normalize(F.one_hot(self.labels_of(self.rows), self.known_classes + 1).float(), p=1, dim=0)
        for network, head in zip(self.pair, self.heads, strict=True):
            head.get_parameter("weight").add_(F.normalize(members.T @ self.form.represent(network, self.rows)))

    def before_epoch(self, epoch: int) -> None:
        raise NotImplementedError

    def loss(self, rows: np.ndarray, generator: Generator) -> Tensor:
        raise NotImplementedError

    def logits(self, first: Tensor, second: Tensor) -> Tensor:
        """Return (2, b, L + 1) what each network makes of its own inputs."""
        return torch.stack([self.heads[0](self.pair[0](first)), self.heads[1](self.pair[1](second))])

    @torch.no_grad()
    def survey(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each network's (2, n) losses on the labelled images, and the (n,) labels that both would give."""
        losses, predictions = [], []
        self.eval()
        for rows in np.array_split(self.rows, 1 + len(self.rows) // self.form.rows_at_once):
            inputs = self.form.plain(rows)
            logits = self.logits(inputs, inputs)
            losses.append(cross_entropies(logits, self.labels_of(rows)))
            predictions.append(logits.softmax(dim=2).sum(dim=0).argmax(dim=1))
        self.train()
        return torch.cat(losses, dim=1).cpu().numpy(), torch.cat(predictions).cpu().numpy()

    def clean(self, certain: np.ndarray | None, clusters: int) -> csr_array:
        """Train, and return the given labels as the two networks together would have them."""
        self.train_on(self.rows, self.loss, self.settings.fit, "fit", self.task.monitor, self.before_epoch)
        cleaned = self.labels.copy()
        cleaned[self.rows] = self.survey()[1]
        if certain is not None:
            cleaned = np.where(certain == UNDECIDED, cleaned, self.labels)
        return relabelled(self.task.given, cleaned, clusters)


def cross_entropies(logits: Tensor, y: Tensor) -> Tensor:
    """Return each network's (2, b) losses, from (2, b, classes) logits."""
    return F.cross_entropy(logits.flatten(0, 1), y.repeat(2), reduction="none").view(2, -1)


def relabelled(given: csr_array, cleaned: np.ndarray, clusters: int) -> csr_array:
    """Replace the single labels. A class that would vanish, or a pile too small to cluster, keeps its images."""
    labels, columns = single_labels(given), given.shape[1]
    rows = np.flatnonzero(labels >= 0)
    before, after = labels[rows], cleaned[rows]
    fewest = np.minimum(np.r_[np.ones(columns - 1), max(clusters, 2)], np.bincount(before, minlength=columns))
    while (lost := np.bincount(after, minlength=columns) < fewest).any():
        after = np.where(lost[before], before, after)
    indices = given.indices.copy()
    indices[given.indptr[rows]] = after
    return csr_array((given.data, indices, given.indptr), shape=given.shape)
