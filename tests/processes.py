"""Novum's own processes, as the tests start and watch them."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import psutil
import pytest

KEY = "a-key-for-the-tests"
NOVUM = str(Path(sys.executable).with_name("novum"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=120, every=0.05):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx2.TransportError, ConnectionRefusedError):
            if value := condition():
                return value
        time.sleep(every)
    raise TimeoutError(f"Not true within {seconds} s: {condition}")


def program(name):
    places = [*map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)), os.environ["PATH"]]
    if found := shutil.which(name, path=os.pathsep.join(places)):
        return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


@contextmanager
def running(*command, **options):
    process = subprocess.Popen([str(word) for word in command], stdin=subprocess.DEVNULL, **options)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(30)
        finally:
            process.kill()


def novum(*arguments, log=None, under=(), **settings):
    """`under` is a command that ends by becoming Novum, such as `env`."""
    environment = os.environ | {f"NOVUM_{name.upper()}": str(value) for name, value in settings.items()}
    return running(*under, NOVUM, *arguments, env=environment, stdout=log, stderr=log)


class Service(httpx2.Client):
    def submit(self, archive, **options):
        reply = self.post("/jobs", files={"archive": ("photos.zip", archive)}, data=options)
        assert reply.status_code == 202, reply.text
        return reply.headers["Location"]

    def wait(self, job, condition=lambda state: state["finished_at"]):
        return eventually(lambda: condition(state := self.get(job).json()) and state)


def client(port):
    headers = {"Authorization": f"Bearer {KEY}"}
    return Service(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=60, trust_env=False)


@contextmanager
def serving(port=None, **settings):
    port = port or free_port()
    with novum("serve", "--port", port, **{"api_key": KEY} | settings) as process, client(port) as service:
        service.process, service.data_dir = process, settings["data_dir"]
        eventually(lambda: service.get("/health").is_success)
        yield service


def job_process(worker, seconds=120):
    """Return the child in which a worker that the test started runs its jobs."""

    def child():
        with suppress(psutil.Error):
            children = psutil.Process(worker.pid).children()
            return next((each for each in children if "spawn_main" in " ".join(each.cmdline())), None)

    return eventually(child, seconds)
