"""Times a command or a job, with the peak memory of its processes."""

import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import psutil

from tests.processes import Service

POLL_SECONDS = 0.1
CHUNK = 2**20  # The client shares the cores, and by itself would send 64 KB at a time.


@dataclass
class Measurement:
    seconds: float = 0
    peak_bytes: int = 0
    stages: dict[str, float] = field(default_factory=dict)

    def __str__(self) -> str:
        stages = ", ".join(f"{stage} {seconds:.1f}" for stage, seconds in self.stages.items())
        return f"{self.seconds:7.1f} s {self.peak_bytes / 1e9:5.2f} GB  {stages}"


@contextmanager
def measured(pid: int) -> Iterator[Measurement]:
    """Memory is the sum over the process and its children, sampled four times a second."""
    result, over = Measurement(), threading.Event()

    def watch() -> None:
        while not over.wait(0.25):
            with suppress(psutil.Error):
                family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
                result.peak_bytes = max(result.peak_bytes, sum(member.memory_info().rss for member in family))

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    yield result
    result.seconds = time.perf_counter() - start
    over.set()


def time_command(*command: object, **environment: object) -> Measurement:
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    process = subprocess.Popen(map(str, command), env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    with measured(process.pid) as result:
        output, _ = process.communicate()
    if process.returncode:
        raise RuntimeError(output.decode())
    return result


def time_job(
    service: Service, archive: Path, meanwhile: Callable[[str], object] = lambda job: None, **options: str
) -> tuple[Measurement, str, bytes]:
    """Time from the first byte of the upload to the last of the table. Also return the job and its table."""
    with measured(service.process.pid) as result, archive.open("rb") as body:
        chunks = iter(partial(body.read, CHUNK), b"")
        length = {"Content-Length": str(archive.stat().st_size)}
        job = (
            service.post("/jobs", content=chunks, params=options, headers=length).raise_for_status().headers["Location"]
        )
        while (reply := service.get(f"{job}/assignments.csv").raise_for_status()).status_code == 202:
            meanwhile(job)
            time.sleep(POLL_SECONDS)
    result.stages = service.get(f"{job}/metrics").json()["seconds_by_stage"]
    return result, job, reply.content
