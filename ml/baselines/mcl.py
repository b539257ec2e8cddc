"""MCL: Hsu, Lv, Schlosser, Odom and Kira, "Multi-class classification without multi-class labels" (2019).

CCN's two networks, with the likelihood of the constraints in place of the KL divergence and its margin.
"""

import numpy as np
from torch import Generator, Tensor

from novum.ml.baselines.baseline import Baseline
from novum.ml.baselines.kcl import CCN
from novum.ml.baselines.losses import pairwise_bce


class MCL(CCN):
    def loss(self, rows: np.ndarray, generator: Generator) -> Tensor:
        p = self.novel_head(self.network(self.form.views(rows, generator))).softmax(dim=1)
        return pairwise_bce(p, p, self.constraints(rows))


METHOD = Baseline(MCL)
