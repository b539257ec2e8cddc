"""A whole deployment on loopback: Postgres, Redis, S3, the API and workers, which share no folder."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from tests import processes, servers
from tests.surveys import KNOWN, NOVEL, as_zip, picture

API = "api"


def small_survey(number: int, each: int) -> bytes:
    """Return an archive whose photos no other number has, so that its job finds no stored features."""
    places = {colour: f"known/{colour}/" for colour in KNOWN} | {colour: f"novel/{colour}-" for colour in NOVEL}
    seeds = range(1000 * number, 1000 * number + each)
    return as_zip({f"{place}{seed}.png": picture(colour, seed) for colour, place in places.items() for seed in seeds})


class Cluster:
    def __init__(self, stack: ExitStack, workers: int, settings: dict[str, object]) -> None:
        self.stack, self.folder = stack, Path(stack.enter_context(TemporaryDirectory()))
        self.postgres, self.redis = stack.enter_context(servers.postgres()), stack.enter_context(servers.redis())
        self.storage = stack.enter_context(servers.seaweed())
        stack.enter_context(patch.dict(os.environ, self.storage.environment))
        self.database = servers.new_database(self.postgres.url)
        urls = {"database_url": self.database, "broker_url": self.redis.url, "storage_url": self.storage.url}
        self.settings = settings | urls | {"api_key": processes.KEY, "log_level": "info"}
        [self.port] = servers.lasting_ports(1)
        self.workers = [f"worker-{number}" for number in range(workers)]
        self.processes: dict[str, subprocess.Popen] = {}
        self.revive()
        self.service = stack.enter_context(processes.client(self.port))
        processes.eventually(lambda: self.service.get("/ready").is_success)

    def revive(self) -> None:
        """Start whichever process is not running, as a supervisor would."""
        for name in (API, *self.workers):
            if name not in self.processes or self.processes[name].poll() is not None:
                log = self.stack.enter_context((self.folder / f"{name}.log").open("a"))
                command = ("serve", "--port", self.port) if name == API else ("worker",)
                process = processes.novum(*command, log=log, data_dir=self.folder / name, **self.settings)
                self.processes[name] = self.stack.enter_context(process)

    def log(self, name: str, last: int = 0) -> list[dict]:
        lines = (self.folder / f"{name}.log").read_text().splitlines()[-last:]
        return [json.loads(line) for line in lines if line.startswith("{") and line.endswith("}")]

    def sql(self, query: str) -> list[tuple]:
        return servers.sql(self.database, query)


@contextmanager
def cluster(workers: int = 2, **settings: object) -> Iterator[Cluster]:
    with ExitStack() as stack:
        yield Cluster(stack, workers, settings)
