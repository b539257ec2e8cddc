"""The table of methods, and what a method's module provides."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol, cast, runtime_checkable

if TYPE_CHECKING:
    import numpy as np
    from scipy.sparse import csr_array

    from novum.ml.monitor import Monitor, Stage
    from novum.ml.options import Options
    from novum.ml.result import Discovery

# Named and not imported, so that the API starts without torch.
METHODS = {
    "noise-aware": "novum.ml.noise_aware.method",
    "hpdn": "novum.ml.hpdn.method",
}
BASELINES = tuple(name for name, module in METHODS.items() if module.startswith("novum.ml.baselines."))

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
    return cast(Method, import_module(METHODS[name]))
