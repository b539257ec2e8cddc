"""Runs long experiments in pieces: side by side, up to a deadline, and on from there the next time."""

import json
import multiprocessing
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import torch
from threadpoolctl import threadpool_limits

from novum.ml import machine
from novum.ml.monitor import Monitor, Stage

type Work = Callable[[Monitor], list[dict[str, Any]]]


class Paused(Exception):
    pass


class Piece(Monitor):
    """Holds checkpoints in memory, and writes them when the time is up. `shared` ones are for later experiments."""

    def __init__(self, folder: Path, deadline: float, shared: Mapping[str, Path]) -> None:
        self.folder, self.deadline, self.shared = folder, deadline, shared
        self.checkpoints: dict[str, bytes] = {}

    def progress(self, stage: Stage, done: float) -> None:
        if time.time() > self.deadline:
            raise Paused

    def save(self, name: str, checkpoint: bytes) -> None:
        self.checkpoints[name] = checkpoint

    def load(self, name: str) -> bytes | None:
        return self.file(name).read_bytes() if self.file(name).exists() else None

    def file(self, name: str) -> Path:
        return self.shared.get(name, self.folder / name)

    def write(self, *, finished: bool) -> None:
        for name, checkpoint in self.checkpoints.items():
            if name in self.shared or not finished:
                self.file(name).parent.mkdir(parents=True, exist_ok=True)
                self.file(name).write_bytes(checkpoint)


def run_all(
    experiments: Mapping[str, tuple[Work, Mapping[str, Path]]], out: Path, deadline: float, workers: int
) -> list[dict[str, Any]] | None:
    """Run the experiments that have no result in `out`, each with its shared checkpoints. None: time ran out."""
    log = out / "results.jsonl"
    out.mkdir(parents=True, exist_ok=True)
    log.touch()
    done = dict(map(json.loads, log.read_text().splitlines()))
    threads = max(machine.cores() // workers, 1)
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        running = {
            name: pool.submit(_run, name, work, Piece(out / "checkpoints" / name, deadline, shared), log, threads)
            for name, (work, shared) in experiments.items()
            if name not in done
        }
    done |= {name: rows for name, future in running.items() if (rows := future.result()) is not None}
    if left := experiments.keys() - done.keys():
        print(f"The time is up, with {len(left)} experiments left. The same command goes on from here.")
        return None
    return [row for name in experiments for row in done[name]]


def _run(name: str, work: Work, piece: Piece, log: Path, threads: int) -> list[dict[str, Any]] | None:
    torch.set_num_threads(threads)
    started = time.process_time()  # Not the clock, which would count the wait for other workers.
    try:
        piece.progress("read", 0)
        with threadpool_limits(threads):
            rows = work(piece)
    except Paused:
        piece.write(finished=False)
        return None
    piece.write(finished=True)
    rows = [row | {"seconds": time.process_time() - started} for row in rows]
    with log.open("a") as file:
        file.write(json.dumps([name, rows]) + "\n")
    print(f"{name}: {time.process_time() - started:.0f} s", flush=True)
    return rows
