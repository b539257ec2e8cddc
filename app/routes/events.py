"""Progress as server-sent events."""

import asyncio
from collections.abc import AsyncIterator

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse

from novum.app import schemas
from novum.app.dependencies import Store, TheJob
from novum.app.problems import JobNotFound, documented
from novum.store.jobs import find_job
from novum.store.tables.base import UNFINISHED

POLL_SECONDS = 0.25

router = APIRouter(tags=["Jobs"])


@router.get("/jobs/{id}/events", response_class=EventSourceResponse, responses=documented(JobNotFound))
async def get_events(job: TheJob, store: Store, request: Request) -> AsyncIterator[schemas.Job]:
    """The job now and after each change. The stream ends with the job, when it is deleted, or when the server stops."""
    yield (state := schemas.Job.model_validate(job))
    while state.status in UNFINISHED and not request.app.state.stopping():
        await asyncio.sleep(POLL_SECONDS)  # The worker may be on another machine, so the database is all there is.
        if (latest := await run_in_threadpool(find_job, store, job.project_id, job.id)) is None:
            return
        if (now := schemas.Job.model_validate(latest)) != state:
            yield (state := now)
