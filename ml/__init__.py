"""Arrays in, arrays out: encoders, discovery methods and metrics."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from novum.ml.noise_aware.estimator import NoiseAwareDiscovery

__all__ = ["NoiseAwareDiscovery"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the API starts without scikit-learn.
    if name == "NoiseAwareDiscovery":
        from novum.ml.noise_aware.estimator import NoiseAwareDiscovery

        return NoiseAwareDiscovery
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
