"""What runs beside the routes: a worker, unless there is a broker, and the housekeeping."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from threading import Event

from fastapi import FastAPI
from fastapi.concurrency import run_in_threadpool

from novum.store import orphans, uploads, workers
from novum.store.jobs import Store
from novum.worker import chores
from novum.worker.runner import Runner
from novum.worker.settings import Settings
lazy from novum.worker.queue import Queue

WATCH_SECONDS = 1
TIDY_SECONDS = 60
SWEEP_SECONDS = 3600


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    """Sets `wake`, which announces a new task, and `shutdown`, an event that is set once the server is told to stop."""
    settings: Settings = app.state.settings
    store: Store = app.state.store
    runner = None
    chores.attempt(partial(orphans.owns_storage, store))  # Before any upload can be on its way.
    if settings.broker_url:
        app.state.queue = Queue(settings.broker_url)
        app.state.wake, app.state.shutdown = app.state.queue.wake, Event()
    else:
        runner = Runner(settings)
        app.state.wake, app.state.shutdown = runner.woken.set, runner.stopping
        runner.start()
    app.state.stopping, app.state.probes = app.state.shutdown.is_set, {}
    for chore, seconds in (
        (partial(workers.explain_waits, store), WATCH_SECONDS),
        (partial(uploads.expire, store), min(TIDY_SECONDS, settings.upload_expiry_seconds)),
        (store.files.sweep_scratch, TIDY_SECONDS),
        (partial(orphans.owns_storage, store), TIDY_SECONDS),  # In case the storage was down at the start.
        (partial(orphans.sweep, store), SWEEP_SECONDS),
    ):
        chores.repeat(chore, seconds, app.state.shutdown)
    yield
    app.state.shutdown.set()
    if runner:
        await run_in_threadpool(runner.stop)
