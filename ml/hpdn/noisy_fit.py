"""The noisy fit (section 4.1): a classifier of the given labels, wrong ones and all, with the pile as one class."""

from functools import partial

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Generator, Tensor, nn

from novum.ml.augment import as_images, crop_and_flip
from novum.ml.hpdn.corrected import corrected_loss, reconstruction
from novum.ml.hpdn.settings import Settings
from novum.ml.labels import unlabelled
from novum.ml.machine import device
from novum.ml.monitor import Monitor
from novum.ml.resnet import ResNet
from novum.ml.training import autocast, train


def class_weights(given: csr_array) -> Tensor:
    """Equation 1, right: Δ_y = |D| / (n_y (C + 1)), for each known class and the pile.

    An image with a set of labels is shared among them. A class with no image counts as having one.
    """
    marks = given.sum(axis=1)
    n = given.T @ (1 / np.maximum(marks, 1))
    delta = np.count_nonzero(marks) / (np.where(n > 0, n, 1) * len(n))
    return torch.tensor(delta, dtype=torch.float32)


def reweighted_loss(logits: Tensor, e: Tensor, delta: Tensor) -> Tensor:
    """Equation 1, left: ℓ(x, y) = -Δ_y e_y log f(x), averaged over the batch.

    `e` marks the (b, C + 1) given labels. A set of labels has the sum of their probabilities and their mean weight.
    """
    log_f = logits.log_softmax(dim=1).masked_fill(~e, -torch.inf).logsumexp(dim=1)
    delta_y = (delta * e).sum(dim=1) / e.sum(dim=1)
    return (-delta_y * log_f).mean()


def noisy_fit(
    backbone: ResNet, pixels: np.ndarray, given: csr_array, settings: Settings, monitor: Monitor
) -> tuple[nn.Linear, list[float]]:
    """Train the backbone in place on the labelled images. Return its head, and each epoch's loss."""
    labelled = np.flatnonzero(~unlabelled(given))
    delta = class_weights(given).to(device())
    loss = partial(reweighted_loss, delta=delta)
    if settings.loss == "corrected":
        r = reconstruction(len(delta) - 1, settings.rho or 0, settings.tau or 0)
        loss = partial(corrected_loss, delta=delta, r=r.to(device()))
    # A head that starts at zero sends the backbone no gradient until it has learned something itself.
    head = nn.Linear(backbone.width, len(delta), device="meta").to_empty(device=device())
    nn.init.zeros_(head.weight)
    nn.init.zeros_(head.bias)

    def batch_loss(batch: np.ndarray, generator: Generator) -> Tensor:
        rows = labelled[batch]
        views = crop_and_flip(as_images(pixels[rows], device()), settings.image_size, settings.fit.min_area, generator)
        with autocast(settings.precision):
            features = backbone(views)
        return loss(head(features), torch.tensor(given[rows].toarray(), device=device()))

    losses = train(
        backbone,
        head,
        batch_loss,
        rows=len(labelled),
        recipe=settings.fit,
        stage="fit",
        seed=settings.seed,
        monitor=monitor,
    )
    # Equation 1 teaches the network that all classes are equally common. Its probabilities should know better.
    with torch.no_grad():
        head.bias.sub_(delta.log())
    return head, losses
