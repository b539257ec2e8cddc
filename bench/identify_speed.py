"""The timings of docs/identify.md: one photo of a megapixel through a running service, with an app's key.

python -m bench.identify_speed
"""

import io
import subprocess
import time
import zipfile
from collections.abc import Callable
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from bench.features import data_set
from novum.ml.identify.gallery import Gallery
from novum.ml.identify.territory import Territory, sample
from novum.ml.vectors import unit
from novum.store.keys import create_key
from novum.worker.settings import Settings
from tests.processes import serving
from tests.surveys import as_zip, encoded

JOB_IMAGES, REQUESTS, LARGE_JOB = 200, 40, 100_000


def report(what: str, action: Callable[[], object], times: int = REQUESTS) -> None:
    seconds = []
    for _ in range(times):
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    print(f"{what}: median {1000 * np.median(seconds):.0f} ms, longest {1000 * max(seconds):.0f} ms", flush=True)


def through_the_service() -> None:
    with zipfile.ZipFile(data_set("butterflies")) as archive:
        names = [name for name in archive.namelist() if name.endswith(".jpg")]
        first, second = (
            {f"known/{name}": archive.read(name) for name in names[start : start + JOB_IMAGES]}
            for start in (0, JOB_IMAGES)
        )
    small = Image.open(io.BytesIO(next(iter(first.values()))))
    grainy = np.asarray(small.resize((1155, 866))) + np.random.default_rng(0).normal(0, 4, (866, 1155, 3))
    photo = encoded(Image.fromarray(grainy.clip(0, 255).astype(np.uint8)), "JPEG", quality=92)
    with TemporaryDirectory() as folder, serving(data_dir=folder, log=subprocess.DEVNULL) as service:
        service.wait(job := service.submit(as_zip(first)))
        secret = create_key(Settings(data_dir=folder).store(), "default", "app", ["identify"])[1]

        def identify() -> None:
            headers = {"Authorization": f"Bearer {secret}"}
            service.post(f"{job}/identify", files={"images": photo}, headers=headers).raise_for_status()

        report("The first request", identify, 1)
        report(f"A JPEG of {len(photo) // 1000} kB, idle", identify)
        busy = [service.submit(as_zip(second), seed=1), service.submit(as_zip(first | second), image_size=224)]
        service.wait(busy[0], lambda state: state["progress"])
        report("While a job encodes", identify, REQUESTS // 2)
        assert not service.get(busy[-1]).json()["finished_at"]


def in_a_large_job() -> None:
    """What grows with the job: the search among its images."""
    rng = np.random.default_rng(0)
    labels = rng.integers(100, size=LARGE_JOB)
    embedding = unit(rng.standard_normal((LARGE_JOB, 385), np.float32))
    rows = sample(labels, np.arange(LARGE_JOB))
    x = rng.standard_normal((len(rows), 1537), np.float32)
    gallery = Gallery.fit(embedding, labels, np.zeros(LARGE_JOB, bool), Territory.fit(x, labels[rows], 100))
    new = embedding[:1]
    report(f"Judging among {LARGE_JOB:,} images", lambda: gallery.chances(x[:1], new, gallery.distances(new)))


if __name__ == "__main__":
    through_the_service()
    in_a_large_job()
