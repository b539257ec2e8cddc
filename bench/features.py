"""The benchmark sets' features, from their image files through the product's own decoder and encoder."""

import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
from platformdirs import user_cache_path

from novum.intake.collection import open_collection
from novum.intake.limits import Limits
from novum.ml.encoders.choice import Precision, choose, load
from novum.ml.options import DEFAULT_ENCODER
from novum.worker.encoding import encode
from novum.worker.progress import Tracker

SHARED = Path(__file__).parents[2] / "shared"
CACHE = user_cache_path("novum-bench", appauthor=False)


def data_set(name: str) -> Path:
    path = SHARED / "data" / f"{name}.zip"
    if not path.exists():
        print(f"Skipped: this benchmark needs {path}.")
        sys.exit()
    return path


def features(
    name: str, size: int | None = None, precision: Precision | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the (n, d) features, true classes and paths of a set, by path. They are computed once."""
    choice = choose(DEFAULT_ENCODER, size)
    choice = replace(choice, precision=precision or choice.precision)
    file = CACHE / f"{name}-{choice.key}.npy"
    CACHE.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        photos = stack.enter_context(open_collection({"known": data_set(name)}, CACHE, Limits())).usable()
        if not file.exists():
            np.save(file, encode(photos, load(choice), Limits(), stack.enter_context(TemporaryFile()), Tracker()))
    classes = np.unique([photo.given_label for photo in photos], return_inverse=True)[1]
    return np.load(file).astype(np.float32), classes, np.array([photo.member.path for photo in photos])
