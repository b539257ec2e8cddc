"""Figures for Prometheus. They cover the whole service, and name no project, job or file."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, REGISTRY, generate_latest
from prometheus_client.core import GaugeMetricFamily as Gauge
from sqlalchemy import func, select

from novum.app.auth import Reader
from novum.app.dependencies import Store
from novum.app.problems import NotAllowed
from novum.store import jobs
from novum.store.tables.base import DEFAULT_PROJECT, Status, now
from novum.store.tables.jobs import Job
from novum.store.tables.workers import Worker
from novum.store.workers import ALIVE

router = APIRouter(tags=["Probes"])


@router.get("/metrics", response_class=PlainTextResponse)
def service_metrics(caller: Reader, store: Store) -> PlainTextResponse:
    """Requests, jobs, workers, disk and memory, in Prometheus's text format. Only for keys of the project `default`."""
    if caller.project_id != DEFAULT_PROJECT:
        raise NotAllowed(f"The metrics cover every project, so they need a key of the project {DEFAULT_PROJECT!r}.")
    text = generate_latest(REGISTRY) + generate_latest(State(store))
    return PlainTextResponse(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


@dataclass
class State:
    """Read from the database at each scrape, so that workers need no port of their own."""

    store: jobs.Store

    def collect(self) -> Iterator[Gauge]:
        with self.store.sessions() as session:
            counts = {row[0]: row[1] for row in session.execute(select(Job.status, func.count()).group_by(Job.status))}
            oldest = session.scalar(select(func.min(Job.created_at)).where(Job.status == "queued"))
            workers = session.scalar(select(func.count(Worker.id)).where(ALIVE))
        by_status = Gauge("novum_jobs", "Jobs that exist.", labels=["status"])
        for status in get_args(Status.__value__):
            by_status.add_metric([status], counts.get(status, 0))
        yield by_status
        age = (now() - oldest).total_seconds() if oldest else 0
        yield Gauge("novum_oldest_queued_seconds", "The age of the oldest queued job.", age)
        yield Gauge("novum_workers", "Workers that are alive.", workers)
        free = shutil.disk_usage(self.store.files.scratch).free
        yield Gauge("novum_disk_free_bytes", "Room on the disk of the API's data folder.", free)
