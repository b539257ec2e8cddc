"""Novum beside the tuned peer, from files to table, with weights cached and features not."""

import json
import os
import sys
import time
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory

import numpy as np

from bench.features import SHARED
from bench.inputs import enlarged, packed, relabelled, survey
from bench.measure import Measurement, measured, time_command, time_job
from novum.intake.collection import open_collection
from novum.intake.limits import Limits
from novum.ml.encoders.choice import choose
from novum.ml.options import DEFAULT_ENCODER, Options
from novum.worker import pipeline
from novum.worker.encoding import NO_STORE
from novum.worker.progress import Tracker
from tests.processes import NOVUM, serving

WIDTH, BLOCKS, PATCH = 384, 12, 14  # Of DINOv2-S.
INPUTS = {
    "produce": lambda: survey("produce"),
    "butterflies": lambda: survey("butterflies"),
    "12-megapixel": lambda: survey("produce", 500, enlarged),
}


def limit() -> None:
    """The encoder's arithmetic over the machine's rate of matrix multiplication."""
    choice = choose(DEFAULT_ENCODER)
    tokens = (choice.size // PATCH) ** 2 + 1
    operations = 2 * BLOCKS * tokens * (12 * WIDTH**2 + 2 * tokens * WIDTH)
    import torch

    print(f"The encoder at {choice.size} px in {choice.precision}: {operations / 1e9:.1f} G operations an image")
    for dtype, multiply in ((torch.float32, torch.mm), (torch.int8, torch._int_mm)):
        a, times = torch.ones(2048, 2048, dtype=dtype), []
        for _ in range(5):
            start = time.perf_counter()
            multiply(a, a)
            times.append(time.perf_counter() - start)
        rate = 2 * 2048**3 / np.min(times)
        print(f"  {dtype}: {rate / 1e9:.0f} G operations a second, so at most {rate / operations:.0f} images a second")


def beside_the_peer(names: list[str], *, every_interface: bool) -> None:
    with TemporaryDirectory() as folder:
        _peer(survey("produce", 200))
        _command(survey("produce", 200), Path(folder))
    for name in names:
        source = INPUTS[name]()
        print(f"{name}\n  {'peer':<24}{(peer := _peer(source))}", flush=True)
        with TemporaryDirectory() as folder:
            results = {"command": _command(source, Path(folder))}
            if every_interface:
                results["command, other labels"] = _command(relabelled(source), Path(folder))
                results |= _service(source, Path(folder)) | {"library": _library(source, Path(folder))}
        for interface, result in results.items():
            print(f"  {interface:<24}{result}  ({peer.seconds / result.seconds:.1f} times the peer)", flush=True)


def small_job() -> None:
    """50 photos on a running service."""
    with TemporaryDirectory() as folder, serving(data_dir=folder, log=DEVNULL) as service:
        time_job(service, packed(survey("eurosat", 20)))
        for name, source in {"50 small": survey("produce", 50), "50 of 12 MP": survey("produce", 50, enlarged)}.items():
            print(f"  {name:<24}{time_job(service, packed(source))[0]}")


def _peer(source: Path) -> Measurement:
    with TemporaryDirectory() as folder:
        script = SHARED / "study/peer_pipeline.py"
        return time_command(sys.executable, "-B", script, source, Path(folder, "out.csv"), "--tuned")


def _command(source: Path, folder: Path) -> Measurement:
    result = time_command(NOVUM, "discover", source, "--out", folder, NOVUM_DATA_DIR=folder)
    result.stages = json.loads((folder / "result.json").read_bytes())["metrics"]["seconds_by_stage"]
    return result


def _service(source: Path, folder: Path) -> dict[str, Measurement]:
    archives = {"HTTP": packed(source), "HTTP, other labels": packed(relabelled(source))}
    with serving(data_dir=folder, log=DEVNULL) as service:
        time_job(service, packed(survey("eurosat", 20)))
        return {name: time_job(service, archive)[0] for name, archive in archives.items()}


def _library(source: Path, folder: Path) -> Measurement:
    tracker = Tracker()
    with measured(os.getpid()) as result, open_collection({"archive": source}, folder, Limits()) as collection:
        pipeline.run(collection, Options(), pipeline.make_plan(collection, Options()), folder, tracker, NO_STORE)
    result.stages = tracker.seconds_by_stage()
    return result
