"""Large jobs: 100,000 images, a million vectors, and two workers."""

import os
import time
from collections import defaultdict
from contextlib import ExitStack
from operator import itemgetter
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.linear_model import RidgeClassifier

from bench.features import features
from bench.inputs import RHO, TAU, cropped, packed, survey
from bench.measure import measured, time_job
from bench.pictures import first_screen
from novum.ml.labels import given_matrix
from novum.ml.metrics import against_truth
from novum.ml.noise import misfile
from novum.ml.noise_aware.discovery import discover
from novum.ml.vectors import unit
from tests import processes, servers

KNOWN, NOVEL = 200, 50
MILLION, SAMPLE, CHUNK = 1_000_000, 20_000, 20_000


def many_images(image_size: str) -> None:
    """10,000 and 100,000 images through HTTP, and the API's answers while a job has both cores."""
    archives = {images: packed(survey("butterflies", images, cropped)) for images in (10_000, 100_000, 3000)}
    latencies, rng, done = defaultdict(list), np.random.default_rng(0), []

    def poll(job: str) -> None:
        requests = {"status": (job, {})}
        for finished, images in done[-1:]:
            page = {"limit": 100, "after": int(rng.integers(images // 2))}
            requests[f"a page of {images:,}"] = f"{finished}/assignments", page
            requests[f"a cluster's page of {images:,}"] = f"{finished}/assignments", page | {"label": "novel-1"}
        for name, (url, query) in requests.items():
            latencies[name].append(service.get(url, params=query).raise_for_status().elapsed.total_seconds())
        time.sleep(0.2)

    with TemporaryDirectory() as folder, processes.serving(data_dir=folder, log=DEVNULL) as service:
        time_job(service, packed(survey("eurosat", 20)), image_size=image_size)
        for images, archive in archives.items():
            result, job, _ = time_job(service, archive, poll, image_size=image_size)
            done.append((job, images))
            print(f"  {images:>7,} images {result}", flush=True)
        first_screen(service, max(done, key=itemgetter(1))[0])
    for name, seconds in latencies.items():
        print(f"  {name:<28} p95 {1000 * np.quantile(seconds, 0.95):4.0f} ms of {len(seconds):,} requests")


def many_vectors() -> None:
    """A million vectors in 250 classes that overlap as much as cifar100's, and a sample of them."""
    rng = np.random.default_rng(0)
    truth = rng.integers(KNOWN + NOVEL, size=MILLION)
    filed = misfile(truth, KNOWN, KNOWN + NOVEL, RHO, TAU, seed=0)
    with TemporaryDirectory() as folder:
        x = _vectors(truth, Path(folder, "x"), rng)
        for rows in (SAMPLE, MILLION):
            given = given_matrix(filed[:rows, None].tolist(), KNOWN)
            with measured(os.getpid()) as result:
                found = discover(x[:rows], given)
            scores = against_truth(found.labels, truth[:rows], given)
            accuracy = f"novel accuracy {scores['novel_accuracy']:.1%}, overall {scores['overall_accuracy']:.1%}"
            print(f"  {rows:>9,} vectors {result} {found.clusters} clusters, {accuracy}", flush=True)


def two_workers() -> None:
    """10,000 images on one worker and on two, each held to one core."""
    archive, runs = packed(survey("butterflies", 10_000, cropped)), []
    for workers in (1, 2):
        with ExitStack() as stack:
            settings = {
                "data_dir": stack.enter_context(TemporaryDirectory()),
                "database_url": stack.enter_context(servers.postgres()).url + "/postgres",
                "broker_url": stack.enter_context(servers.redis()).url,
                "log": DEVNULL,
            }
            service, cores = stack.enter_context(processes.serving(**settings)), os.sched_getaffinity(0)
            for core in sorted(cores)[:workers]:
                os.sched_setaffinity(0, {core})
                stack.enter_context(processes.novum("worker", **settings))
            os.sched_setaffinity(0, cores)
            time_job(service, packed(survey("eurosat", 20)))
            result, _, table = time_job(service, archive, lambda _: time.sleep(0.4))
        runs.append((result.seconds, table))
        print(f"  {workers} workers {result.seconds:.1f} s, by stage {result.stages}", flush=True)
    (one, first), (two, second) = runs
    print(f"  {one / two:.2f} times as fast, with {'the same' if first == second else 'OTHER'} assignments")


def _vectors(truth: np.ndarray, file: Path, rng: np.random.Generator) -> np.ndarray:
    """Draw class means and spreads like cifar100's, and shrink the means until a linear probe is as often right."""
    real, classes, _ = features("cifar100")
    target = RidgeClassifier().fit(real[::2], classes[::2]).score(real[1::2], classes[1::2])
    real_means = np.stack([real[classes == c].mean(0) for c in range(classes.max() + 1)])
    residuals, centre = real - real_means[classes], real_means.mean(0)
    means = (rng.normal(size=(KNOWN + NOVEL, len(real_means))) @ (real_means - centre) / 10).astype(np.float32)
    spread, lengths = np.linalg.qr(residuals, mode="r"), np.linalg.norm(residuals, axis=1, keepdims=True)

    def draw(labels: np.ndarray, scale: float) -> np.ndarray:
        # The residuals' covariance and lengths. The residuals themselves would recur, and pass for classes.
        noise = unit(rng.standard_normal((len(labels), len(spread)), np.float32) @ spread)
        return centre + np.float32(scale) * means[labels] + noise * rng.choice(lengths, len(labels))

    low, high, labels = 0.1, 2.0, np.arange(2 * 30 * len(means)) // 2 % len(means)
    for _ in range(7):
        trial = draw(labels, scale := (low + high) / 2)
        score = RidgeClassifier().fit(trial[::2], labels[::2]).score(trial[1::2], labels[1::2])
        low, high = (low, scale) if score > target else (scale, high)
    print(f"  A linear probe is right for {score:.1%}, and for {target:.1%} of cifar100.")
    with file.open("wb") as vectors:
        for start in range(0, len(truth), CHUNK):
            vectors.write(draw(truth[start : start + CHUNK], scale).astype(np.float16).tobytes())
    return np.memmap(file, np.float16, "r", shape=(len(truth), real.shape[1]))
