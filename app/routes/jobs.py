"""Routes that start, watch, cancel and delete jobs."""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, BackgroundTasks, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from novum.app import schemas, submissions
from novum.app.auth import Caller, Manager, Reader, Submitter, SubmitterOrReader
from novum.app.dependencies import NO_NUL, Settings, Store, job_of
from novum.app.problems import JobAlreadyEnded, JobNotFound, Problem, documented
from novum.app.quotas import within_quota
from novum.app.starting import CannotStart, Start, confined_to, visible_job
from novum.store import jobs, refinements
from novum.store.models import JobIsPublished
from novum.store.tables.base import Status
from novum.store.tables.jobs import Job

router = APIRouter(prefix="/jobs", tags=["Jobs"])

IdempotencyKey = Annotated[
    str | None,
    Header(max_length=255, description="Yours, and new for each job. A retry with it returns the first one's job."),
]


class JobInUse(Problem):
    """A named model answers from the job."""

    status = HTTPStatus.CONFLICT


@router.post("", status_code=202, responses=documented(JobNotFound, CannotStart), openapi_extra=submissions.OPENAPI)
async def create_job(
    caller: Submitter,
    request: Request,
    response: Response,
    store: Store,
    settings: Settings,
    background: BackgroundTasks,
    idempotency_key: IdempotencyKey = None,
) -> schemas.Job:
    """Queue a job on archives, on a finished upload or on the inbox. Poll its `Location`, or its clusters."""
    with within_quota(settings) as quota:
        job = await Start(caller, idempotency_key or None, store, settings, quota).job(request)
    background.add_task(request.app.state.wake)
    response.headers["Location"] = f"{request.scope['root_path']}/jobs/{job.id}"
    return _shown(job, caller)


@router.get("")
def list_jobs(
    caller: Reader,
    store: Store,
    status: Status | None = None,
    after: Annotated[str | None, Query(pattern=NO_NUL)] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> schemas.JobPage:
    """List jobs, newest first."""
    found = jobs.list_jobs(store, caller.project_id, status=status, after=after, limit=limit + 1)
    return schemas.JobPage.model_validate({"jobs": found[:limit], "next": found[-2].id if found[limit:] else None})


@router.get("/{id}", responses=documented(JobNotFound))
async def get_job(caller: SubmitterOrReader, id: str, store: Store) -> schemas.Job:
    """A key that cannot read gets the bare status, and only of the jobs that it started."""
    # Clients poll this all day. Were it not async, FastAPI would take a second thread to check the reply.
    return _shown(await run_in_threadpool(visible_job, caller, id, store), caller)


@router.post("/{id}/cancel", responses=documented(JobNotFound, JobAlreadyEnded))
def cancel_job(caller: Manager, id: str, store: Store) -> schemas.Job:
    """Stop the job, or its refinement. Cancelling a job twice does no harm."""
    job = job_of(caller, id, store)
    if refinements.cancel(store, job):
        return schemas.Job.model_validate(job)
    jobs.cancel_job(store, job)
    job = job_of(caller, id, store)
    if job.status != "cancelled":
        raise JobAlreadyEnded(f"The job has {job.status} already. DELETE it to remove it.")
    return schemas.Job.model_validate(job)


@router.delete("/{id}", status_code=204, responses=documented(JobNotFound, JobInUse))
def delete_job(caller: Manager, id: str, store: Store) -> None:
    """Stop the work, and remove the job with all that only it used."""
    try:
        jobs.delete_job(store, job_of(caller, id, store))
    except JobIsPublished as error:
        raise JobInUse(str(error)) from error


def _shown(job: Job, caller: Caller) -> schemas.Job:
    whole = schemas.Job.model_validate(job)
    if not confined_to(caller):
        return whole
    # Any sentence or option may quote a path, a column or a label.
    error = "The job failed. A key with the scope read can see why." if job.error else None
    return whole.model_copy(
        update={"name": None, "waiting_for": None, "warnings": [], "error": error, "options": {}, "plan": None}
    )
