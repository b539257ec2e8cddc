"""Progress as server-sent events."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Request
from fastapi.sse import EventSourceResponse

from novum.app import schemas
from novum.app.auth import SubmitterOrReader, look_up
from novum.app.dependencies import Store
from novum.app.problems import OUTAGES, JobNotFound, NotSignedIn, documented
from novum.app.routes.jobs import get_job
from novum.store.tables.base import UNFINISHED

POLL_SECONDS = 0.25

router = APIRouter(tags=["Jobs"])


@router.get("/jobs/{id}/events", response_class=EventSourceResponse, responses=documented(JobNotFound))
async def get_events(
    job: Annotated[schemas.Job, Depends(get_job)], caller: SubmitterOrReader, store: Store, request: Request
) -> AsyncIterator[schemas.Job]:
    """The job now and after each change, until it ends. If the stream ends before the job does, ask again."""
    yield job
    with suppress(JobNotFound, NotSignedIn, *OUTAGES):  # The status is sent, so the next request gets the problem.
        while job.status in UNFINISHED and not request.app.state.stopping():
            await asyncio.sleep(POLL_SECONDS)  # The worker may be on another machine, so the database is all there is.
            if (latest := await get_job(caller, job.id, store)) != job:
                await look_up(request)  # The key may have been revoked meanwhile.
                yield (job := latest)
