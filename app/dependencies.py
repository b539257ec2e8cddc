"""What routes ask for: the store, the settings, and the caller's own job or result."""

from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.responses import JSONResponse
from sqlalchemy.exc import NoResultFound

from novum.app import schemas
from novum.app.auth import Caller, Reader
from novum.app.problems import JobHasNoResult, JobNotFound, documented
from novum.store import jobs, results
from novum.store.tables.base import UNFINISHED
from novum.store.tables.jobs import Job
from novum.worker import settings

NO_NUL = r"^[^\x00]*$"  # Postgres cannot hold or compare it.
RETRY_SECONDS = 2
RESULT_RESPONSES: dict[int | str, dict[str, Any]] = {
    202: {
        "description": "The job is not done. Ask again after `Retry-After` seconds.",
        "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Job"}}},
    },
    **documented(JobNotFound, JobHasNoResult),
}


class StillWorking(Exception):
    def __init__(self, job: Job) -> None:
        self.job = schemas.Job.model_validate(job)


async def answer_with_progress(_: Request, waiting: Any) -> JSONResponse:
    return JSONResponse(waiting.job.model_dump(mode="json"), 202, {"Retry-After": str(RETRY_SECONDS)})


async def the_store(request: Request) -> jobs.Store:
    return request.app.state.store


Store = Annotated[jobs.Store, Depends(the_store)]


async def the_settings(request: Request) -> settings.Settings:
    return request.app.state.settings


Settings = Annotated[settings.Settings, Depends(the_settings)]


def job_of(caller: Caller, id: str, store: jobs.Store) -> Job:
    """Another project's job is as good as none."""
    job = jobs.find_job(store, caller.project_id, id) if id.isalnum() else None
    if job is None:
        raise JobNotFound(f"There is no job {id!r}. GET /jobs lists them.")
    return job


def result_of(job: Job, store: jobs.Store) -> results.Result:
    if job.status in UNFINISHED:
        raise StillWorking(job)
    if job.status != "succeeded":
        raise JobHasNoResult(f"The job failed. {job.error}" if job.error else "The job was cancelled. Start another.")
    return results.Result(store, job)


def the_job(caller: Reader, id: str, store: Store) -> Job:
    return job_of(caller, id, store)


TheJob = Annotated[Job, Depends(the_job)]


async def the_result(job: TheJob, store: Store) -> AsyncIterator[results.Result]:
    try:
        yield result_of(job, store)
    except NoResultFound as error:
        raise JobNotFound(f"The job {job.id} was deleted just now.") from error


Result = Annotated[results.Result, Depends(the_result, scope="function")]
