"""Which encoder to run and how, as chosen once for a job."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from novum.ml import machine
from novum.ml.encoders.weights import revision_of
from novum.ml.methods import FrozenEncoder

type Precision = Literal["float32", "float16", "int8"]

SIZE = 168
RECIPE = 2  # Raise it whenever the network's output changes, so that stored features are not mixed with new ones.


@dataclass(frozen=True, kw_only=True)
class EncoderChoice:
    name: str
    revision: str
    size: int
    precision: Precision

    @property
    def key(self) -> str:
        """Encoders with the same key give the same features."""
        return f"{self.revision}-{self.size}-{self.precision}-{RECIPE}"


def choose(name: str, size: int | None = None) -> EncoderChoice:
    precision: Precision = "float16" if machine.has_cuda() else "int8" if machine.has_fast_int8() else "float32"
    return EncoderChoice(name=name, revision=revision_of(name), size=size or SIZE, precision=precision)


@lru_cache(maxsize=1)
def load(choice: EncoderChoice) -> FrozenEncoder:
    """Return the encoder on the best runtime here. It starts on its first batch, which may never come."""
    if choice.precision != "int8" and machine.has_cuda():
        from novum.ml.encoders.on_torch import TorchEncoder

        return TorchEncoder(choice)
    from novum.ml.encoders.on_openvino import OpenVinoEncoder

    return OpenVinoEncoder(choice)
