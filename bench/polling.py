"""200 clients poll a job once a second, each on its own connection, while one job after another runs.

python -m bench.polling [--minutes 10] [--cluster]
"""

import asyncio
import re
import sys
import time
from argparse import ArgumentParser
from collections import Counter, deque
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import cycle
from subprocess import DEVNULL
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from bench.cluster import API, cluster, small_survey
from novum.store.keys import create_key
from novum.store.tables.base import DEFAULT_PROJECT
from novum.worker.settings import Settings
from tests.processes import Service, serving

PHOTOS_A_CLASS = 100
KEPT_JOBS = 4
TIMEOUT_SECONDS = 10
TARGET_MS = 100


@dataclass
class Load:
    job: str
    end: float
    seconds: list[float] = field(default_factory=list)
    errors: Counter[str] = field(default_factory=Counter)
    jobs: Counter[str] = field(default_factory=Counter)


async def poll(load: Load, port: int, key: str, due: float) -> None:
    """Bare HTTP, since a client library would take much of the two cores. Time counts from when a poll is due."""
    streams = None
    while due < load.end:
        await asyncio.sleep(due - time.monotonic())
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                reader, writer = streams = streams or await asyncio.open_connection("127.0.0.1", port)
                writer.write(f"GET {load.job} HTTP/1.1\r\nHost: novum\r\nAuthorization: Bearer {key}\r\n\r\n".encode())
                head = await reader.readuntil(b"\r\n\r\n")
                await reader.readexactly(int(re.findall(rb"(?i)content-length: (\d+)", head)[0]))
            if not head.startswith(b"HTTP/1.1 200"):
                load.errors[head.splitlines()[0].decode()] += 1
        except (OSError, EOFError) as error:
            load.errors[type(error).__name__] += 1
            streams = None
        load.seconds.append(time.monotonic() - due)
        due += 1
    if streams:
        streams[1].close()


def keep_busy(load: Load, service: Service, archives: list[bytes]) -> None:
    """One job always waits behind the running one. Old ones are deleted, so that their photos are encoded again."""
    jobs = deque([load.job])
    for archive in cycle(archives):
        jobs.append(service.submit(archive))
        while not (state := service.get(load.job).json())["finished_at"]:
            if time.monotonic() > load.end:
                return
            time.sleep(0.5)
        load.jobs[state["status"]] += 1
        load.job = jobs[-1]
        if len(jobs) == KEPT_JOBS:
            service.delete(jobs.popleft()).raise_for_status()


async def measure(service: Service, pid: int, key: str, clients: int, minutes: float) -> bool:
    *archives, first = (small_survey(number, PHOTOS_A_CLASS) for number in range(KEPT_JOBS + 1))
    service.wait(service.submit(small_survey(KEPT_JOBS + 1, 3)))  # The model is compiled and loaded.
    load = Load(service.submit(first), (start := time.monotonic()) + 60 * minutes)
    api, megabytes = psutil.Process(pid), []
    worked = sum(api.cpu_times()[:2])
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(asyncio.to_thread(keep_busy, load, service, archives))
        for client in range(clients):
            tasks.create_task(poll(load, service.base_url.port, key, start + client / clients))
        for _ in range(10):
            await asyncio.sleep(6 * minutes)
            megabytes.append(round(api.memory_info().rss / 1e6))
    median, p95, p99, worst = 1000 * np.percentile(load.seconds, [50, 95, 99, 100])
    print(f"{len(load.seconds):,} polls, errors: {dict(load.errors) or 'none'}, jobs: {dict(load.jobs)}")
    print(f"median {median:.1f} ms, p95 {p95:.1f} ms, p99 {p99:.1f} ms, worst {worst:.0f} ms")
    print(f"The API's processor time: {1000 * (sum(api.cpu_times()[:2]) - worked) / len(load.seconds):.2f} ms a poll")
    print(f"The API's memory in MB, after each tenth: {megabytes}")
    return not load.errors and p95 < TARGET_MS and not load.jobs["failed"]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--clients", type=int, default=200)
    parser.add_argument("--cluster", action="store_true", help="Postgres, Redis, S3 and a worker, in place of SQLite.")
    given = parser.parse_args()
    with ExitStack() as stack:
        settings = {"data_dir": stack.enter_context(TemporaryDirectory())}
        if given.cluster:
            parts = stack.enter_context(cluster(workers=1))
            service, process, settings = parts.service, parts.processes[API], settings | parts.settings
        else:
            service = stack.enter_context(serving(log=DEVNULL, **settings))
            process = service.process
        # A project's key, which unlike the operator's is looked up in the database.
        _, key = create_key(Settings(**settings).store(), DEFAULT_PROJECT, "polling", ["read"])
        sys.exit(not asyncio.run(measure(service, process.pid, key, given.clients, given.minutes)))


if __name__ == "__main__":
    main()
