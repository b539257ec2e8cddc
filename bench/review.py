"""Times a review through HTTP: a refinement of 5,000 images, and pages and decisions on a job of 100,000."""

import time
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import batched
from statistics import median
from subprocess import DEVNULL
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from bench.features import features
from bench.surveys import Draw
from novum.store.runs import save_run
from novum.worker.settings import Settings
from tests import drawn, processes

REPEATS = 9


@contextmanager
def served(x: np.ndarray, filed: list[str | None], database_url: str) -> Iterator[tuple[processes.Service, str]]:
    with TemporaryDirectory() as folder:
        settings = Settings(data_dir=folder, database_url=database_url)
        settings.upgrade_database()
        outcome, vectors = drawn.drawn_outcome(x, filed)
        job, lease = drawn.claimed_job(store := settings.store(), vectors)
        report(f"save {len(x):,} rows", lambda: save_run(store, lease, job, outcome, []), 1)
        with processes.serving(data_dir=folder, database_url=database_url, log=DEVNULL) as service:
            yield service, f"/jobs/{job.id}"


def report(name: str, action: Callable[[], Any], repeats: int = REPEATS) -> None:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    print(f"  {name:<40} {1000 * median(seconds):7,.0f} ms", flush=True)


def refine(database_url: str) -> None:
    survey = Draw(features, "cifar10", 0).misfiled()
    survey = survey.only(np.random.default_rng(0).choice(len(survey.x), 5000, replace=False))
    filed = [f"class-{label}" if label < survey.known else None for label in survey.given]
    with served(survey.x, filed, database_url) as (service, job):

        def refinement() -> None:
            state = service.post(f"{job}/refine").raise_for_status().headers["Location"]
            processes.eventually(lambda: service.get(state).json()["status"] == "succeeded")

        for row in service.get(f"{job}/questions").json()["questions"]:
            service.post(f"{job}/decisions", json={"action": "confirm", "images": [row["id"]]}).raise_for_status()
        report("the first refinement after a start", refinement, 1)
        report("a refinement", refinement, 3)


def pages(database_url: str) -> None:
    with served(*drawn.blobs(known=10, novel=10, each=5000, dimensions=64), database_url) as (service, job):

        def get(route: str, **query: Any) -> Any:
            return service.get(f"{job}/{route}", params=query).raise_for_status().json()

        def decide(action: str, **body: Any) -> int:
            return service.post(f"{job}/decisions", json={"action": action, **body}).raise_for_status().json()["id"]

        images = batched([row["id"] for row in get("assignments", label="novel-3")["assignments"]], 10, strict=False)
        report("move 10 images", lambda: decide("move", images=next(images), kind="known", label="class-0"))
        report("name a cluster", lambda: decide("name", cluster="novel-1", name="A name"))
        report("merge two clusters of 5,000", lambda: decide("merge", clusters=["novel-2"], into="novel-1"), 1)
        for order in ("typical", "doubtful"):
            query = {"kind": "novel", "label": "novel-1", "order": order, "limit": 100}
            report(f"100 of a cluster of 10,000, {order} first", lambda query=query: get("assignments", **query))
        report("100 undecided corrections", lambda: get("corrections", decided=False, limit=100))
        for route in ("clusters", "classes", "questions", "metrics", "tree", "map"):
            report(route, lambda route=route: get(route))


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["refine", "pages"])
    parser.add_argument("--database-url", default="", help="An empty Postgres database. Left out: SQLite.")
    arguments = parser.parse_args()
    {"refine": refine, "pages": pages}[arguments.part](arguments.database_url)
