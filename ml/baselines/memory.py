"""The queue of recent images that NCL and dual ranking statistics compare with."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from novum.ml.baselines.learner import Learner
from novum.ml.batches import sample

LENGTH, PUBLISHED_LENGTH = 256, 2000


class Queue(nn.Module):
    """The latest unit vectors and their given labels. It starts full, with a draw of the given rows."""

    vectors: Tensor
    labels: Tensor

    def __init__(self, learner: Learner, rows: np.ndarray) -> None:
        super().__init__()
        rows = sample(rows, PUBLISHED_LENGTH if learner.settings.published else LENGTH, torch.default_generator)
        self.register_buffer("vectors", F.normalize(learner.form.represent(learner.network, rows)))
        self.register_buffer("labels", learner.labels_of(rows))

    def push(self, vectors: Tensor, labels: Tensor) -> None:
        self.vectors = torch.cat([vectors.detach(), self.vectors])[: len(self.vectors)]
        self.labels = torch.cat([labels, self.labels])[: len(self.labels)]
