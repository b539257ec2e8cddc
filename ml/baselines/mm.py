"""MM: Chi et al., "Meta discovery: learning to discover novel classes given very limited data" (2022).

Orthogonal experts sort the known images by the view that tells their class best. Clustering tasks, each drawn within
one view, then teach by MAML a start from which the pile is clustered with ranking statistics.
"""

from itertools import combinations
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Generator, Tensor, nn
from torch.nn import functional as F

from novum.ml.baselines.baseline import Baseline
from novum.ml.baselines.learner import Learner, Task
from novum.ml.baselines.losses import pairwise_bce
from novum.ml.baselines.networks import Network
from novum.ml.baselines.part import Part
from novum.ml.batches import sample

EXPERTS = 3
INNER_STEPS, INNER_RATE = 3, 4.0
META_SHARE = 0.25
META_SLOWING = 0.2  # At the full rate, a few known classes crowd everything else out of the representation.


def experts_loss(z: Tensor, y: Tensor, weights: Tensor) -> Tensor:
    """mean_v CE(W_v z, y) + mean_{u<v} |cos(W_u, W_v)|, for (experts, L, width) weights."""
    entropy = F.cross_entropy((z @ weights.mT).flatten(0, 1), y.repeat(len(weights)))
    overlaps = [F.cosine_similarity(u.flatten(), v.flatten(), dim=0).abs() for u, v in combinations(weights, 2)]
    return entropy + torch.stack(overlaps).mean()


def meta_loss(weight: Tensor, support: Tensor, support_pairs: Tensor, query: Tensor, query_pairs: Tensor) -> Tensor:
    """MAML: L_query(θ - α ∇L_support(θ)), for a few inner steps on the (K, width) head θ."""

    def loss(z: Tensor, pairs: Tensor) -> Tensor:
        p = (z @ weight.T).softmax(dim=1)
        return pairwise_bce(p, p, pairs)

    for _ in range(INNER_STEPS):
        weight = weight - INNER_RATE * torch.autograd.grad(loss(support, support_pairs), weight, create_graph=True)[0]
    return loss(query, query_pairs)


class MetaDiscovery(Learner):
    PUBLISHED: ClassVar[dict[str, Any]] = {"optimizer": "adamw", "backbone_rate": 1e-3, "head_rate": 1e-3}
    TOP_K = 90
    turn: Tensor

    def __init__(self, task: Task, network: Network) -> None:
        super().__init__(task, network)
        self.experts = nn.Parameter(torch.randn(EXPERTS, self.known_classes, self.width) / self.width)
        self.register_buffer("turn", nn.init.orthogonal_(torch.empty(self.width, self.width)))

    def pairs_by_rank(self, z: Tensor, *, soft: bool = False) -> Tensor:
        """A few principal axes hold the classes, and noise outranks them. Turned at random, every axis holds some."""
        return super().pairs_by_rank(z if self.settings.published else torch.cat([z, z @ self.turn], 1), soft=soft)

    def fit_loss(self, rows: np.ndarray, generator: Generator) -> Tensor:
        return experts_loss(self.network(self.form.views(rows, generator)), self.labels_of(rows), self.experts)

    def discover(self, count: int) -> list[float]:
        self.start(count)
        self.view = self.best_experts()
        part, rate = Part(self.task.monitor, "meta", end=0.4), META_SLOWING * self.settings.cluster.backbone_rate
        meta = self.train_on_pile(self.task_loss, part, META_SHARE, backbone_rate=rate)
        self.compared = self.form.represent(self.network, self.pile)
        return meta + self.train_on_pile(self.loss, Part(self.task.monitor, "adapt", start=0.4))

    @torch.no_grad()
    def best_experts(self) -> np.ndarray:
        """Return for each known image the expert that is surest of its label."""
        z, y = self.form.represent(self.network, self.known), self.labels_of(self.known)
        errors = [F.cross_entropy(z @ expert.T, y, reduction="none") for expert in self.experts]
        return torch.stack(errors).argmin(dim=0).cpu().numpy()

    def task_loss(self, rows: np.ndarray, generator: Generator) -> Tensor:
        """Draw a task as large as this batch of the pile: as many known classes as there are clusters, in one view."""
        view = self.known[self.view == sample(self.view, 1, generator)]
        classes = sample(np.unique(self.labels[view]), self.count, generator)
        chosen = sample(view[np.isin(self.labels[view], classes)], 2 * len(rows), generator)
        # A task of one image is its own query.
        support, query = np.array_split(np.resize(chosen, max(len(chosen), 2)), 2)
        z = self.network(self.form.views(np.concatenate([support, query]), generator))
        z, z_query = (z - z.mean(dim=0)).split(len(support))
        y, start = self.labels_of(query), self.get_parameter("novel_head.weight")
        return meta_loss(start, z, self.pairs_by_rank(z), z_query, (y[:, None] == y).float())

    def loss(self, rows: np.ndarray, generator: Generator) -> Tensor:
        """The pairs come from the representation as the known classes left it."""
        p = self.novel_head(self.network(self.form.views(rows, generator))).softmax(dim=1)
        return pairwise_bce(p, p, self.pairs_by_rank(self.compared[self.in_pile(rows)]))


METHOD = Baseline(MetaDiscovery)
