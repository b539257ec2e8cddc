"""K-means on the pile, with nothing learned from the known classes: the yardstick for the other baselines."""

import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from torch import Tensor
from torch.nn import functional as F

from novum.ml.baselines.baseline import Baseline
from novum.ml.baselines.learner import Learner
from novum.ml.batches import on_device

RESTARTS = 10


def k_means(z: Tensor, count: int, seed: int) -> tuple[Tensor, Tensor]:
    """Return the (n,) clusters and (count, d) centres of (n, d) points."""
    # Copies of one image can leave fewer clusters than were asked for.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = KMeans(count, n_init=RESTARTS, random_state=seed).fit(z.detach().cpu().numpy())
    return on_device(fitted.labels_.astype(np.int64)), on_device(fitted.cluster_centers_)


class Yardstick(Learner):
    FEWEST_KNOWN_CLASSES = 0

    def fit(self) -> list[float]:
        return []

    def discover(self, count: int) -> list[float]:
        self.count = count
        return []

    def clusters(self, z: Tensor) -> Tensor:
        return k_means(F.normalize(z), self.count, self.settings.seed)[0]


METHOD = Baseline(Yardstick)
