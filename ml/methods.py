"""The table of methods, and what a method's module provides."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

if TYPE_CHECKING:
    import numpy as np
    from scipy.sparse import csr_array

    from novum.ml.monitor import Monitor, Stage
    from novum.ml.options import Options
    from novum.ml.result import Discovery


class Entry(NamedTuple):
    """Where a `Method` is, below `novum.ml`. It is named and not imported, so that the API starts without torch."""

    place: str
    summary: str


METHODS = {
    "noise-aware": Entry("noise_aware.method", "Corrects wrong labels, and finds novel classes wherever they lie."),
    "hpdn": Entry("hpdn.method", "Fits a ResNet to the noisy labels, and clusters a hidden layer."),
    "kmeans": Entry("baselines.kmeans:METHOD", "K-means on the pile, with nothing learned: the yardstick."),
    "kcl": Entry("baselines.kcl:METHOD", "CCN: a learned similarity gives constraints, met by a KL loss."),
    "mcl": Entry("baselines.mcl:METHOD", "A learned similarity gives constraints, met by their likelihood."),
    "dtc": Entry("baselines.dtc:METHOD", "Deep transfer clustering: sharpens the clusters of K-means."),
    "mm": Entry("baselines.mm:METHOD", "Meta discovery: learns to cluster on tasks made of known classes."),
    "autonovel": Entry("baselines.autonovel:METHOD", "Ranking statistics (RS) say which images belong together."),
    "cd-knet": Entry("baselines.cd_knet:METHOD", "A kernel network, K-means, and then a wider network."),
    "openmix": Entry("baselines.openmix:METHOD", "Mixes the pile with known images, for surer pseudo-labels."),
    "ncl": Entry("baselines.ncl:METHOD", "Neighbourhood contrastive learning, with hard negatives."),
    "uno": Entry("baselines.uno:METHOD", "One cross-entropy for all classes, on evenly spread pseudo-labels."),
    "dual-rs": Entry("baselines.dual_rs:METHOD", "Global and local ranking statistics that teach each other."),
}
BASELINES = tuple(name for name, entry in METHODS.items() if entry.place.startswith("baselines."))

type Plan = dict[str, Any]
"""Every setting of a run, fit for JSON. It is made once and stored, so that a retry on another machine agrees."""


class UnsuitableCollection(ValueError):
    """The method cannot work on this collection. The message names the cause and the fix."""


class Encoder(Protocol):
    """Turns decoded images into the rows that a method works on."""

    @property
    def size(self) -> int: ...

    def __call__(self, pixels: "np.ndarray") -> "np.ndarray":
        """Map (b, size, size, 3) bytes to (b, ...) rows."""


type Waiting = Callable[[str], AbstractContextManager[None]]
"""Shows a message for as long as its context lasts."""


@runtime_checkable
class FrozenEncoder(Encoder, Protocol):
    """An encoder that never learns, so that its rows, vectors of float16, can be stored under its `key`."""

    key: str

    def prepare(self, waiting: Waiting) -> None:
        """Do whatever takes long the first time."""


class Method(Protocol):
    def check(self, given: "csr_array", options: "Options") -> None:
        """Raise `UnsuitableCollection` if these given labels cannot give a result."""

    def plan(self, options: "Options", *, images: int, side: int) -> Plan:
        """Settle every setting for this machine and this many images, whose shorter side is typically `side`."""

    def effort(self, plan: Plan) -> "dict[Stage, float]":
        """Say how long each stage takes beside the others, from `read` on and in their order."""

    def encoder(self, plan: Plan) -> Encoder: ...

    def discover(
        self,
        x: "np.ndarray",
        given: "csr_array",
        plan: Plan,
        monitor: "Monitor",
        groups: "np.ndarray | None" = None,
        certain: "np.ndarray | None" = None,
    ) -> "Discovery":
        """Pretrain, fit, extract and cluster.

        `x` holds the encoder's rows, and may be mapped from disk. Rows that share a number in `groups` show one event.
        `certain` holds reviewers' answers, as in `novum.ml.labels`. A method may leave both unused.
        """

    def embedder(self, predictor: "dict[str, np.ndarray]", plan: Plan) -> "Callable[[np.ndarray], np.ndarray]":
        """Return what maps the encoder's rows to the space of a discovery's embedding and prototypes."""


def load_method(name: str) -> Method:
    """Return the method, with the cleaner and the estimator that a job's options may put in front of it."""
    from novum.ml.prepared import Prepared

    return Prepared(resolve_name(f"novum.ml.{METHODS[name].place}"))
