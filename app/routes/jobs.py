"""Routes that start, watch, cancel and delete jobs."""

from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import APIRouter, BackgroundTasks, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from novum.app import schemas, uploads
from novum.app.auth import Manager, Reader, Submitter
from novum.app.dependencies import NO_NUL, Store, TheJob, job_of
from novum.app.options import BadOptions, parse_options
from novum.app.problems import InvalidRequest, JobAlreadyEnded, JobNotFound, NotSignedIn, UploadTooLarge, documented
from novum.ml.options import Options
from novum.store import jobs
from novum.store.tables.base import Status

router = APIRouter(prefix="/jobs", tags=["Jobs"], responses=documented(NotSignedIn, InvalidRequest))


@router.post("", status_code=202, responses=documented(UploadTooLarge), openapi_extra=uploads.OPENAPI)
async def create_job(
    caller: Submitter, request: Request, response: Response, store: Store, background: BackgroundTasks
) -> schemas.Job:
    """Upload photos and queue a job. Poll its `Location`, or its clusters."""
    submission = uploads.Submission()
    for name, text in request.query_params.multi_items():
        submission.add_option(name, text)
    with TemporaryDirectory(dir=store.files.scratch) as folder:
        await uploads.receive(request, submission, Path(folder), request.app.state.settings.max_upload_bytes)
        options = asdict(_options(submission, request.app.state.settings.allowed_encoders))
        job = await run_in_threadpool(jobs.create_job, store, caller.project_id, submission.archives, options)
    background.add_task(request.app.state.wake)
    background.add_task(store.files.sweep_scratch)
    response.headers["Location"] = f"{request.scope['root_path']}/jobs/{job.id}"
    return schemas.Job.model_validate(job)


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
def get_job(job: TheJob) -> schemas.Job:
    return schemas.Job.model_validate(job)


@router.post("/{id}/cancel", responses=documented(JobNotFound, JobAlreadyEnded))
def cancel_job(caller: Manager, id: str, store: Store) -> schemas.Job:
    """Stop the work. Cancelling twice does no harm."""
    jobs.cancel_job(store, job_of(caller, id, store))
    job = job_of(caller, id, store)
    if job.status != "cancelled":
        raise JobAlreadyEnded(f"The job has {job.status} already. DELETE it to remove it.")
    return schemas.Job.model_validate(job)


@router.delete("/{id}", status_code=204, responses=documented(JobNotFound))
def delete_job(caller: Manager, id: str, store: Store) -> None:
    """Stop the work, and remove the job with its upload and results."""
    jobs.delete_job(store, job_of(caller, id, store))


def _options(submission: uploads.Submission, encoders: list[str]) -> Options:
    try:
        options = parse_options(submission.options)
    except BadOptions as error:
        raise InvalidRequest(str(error)) from error
    if options.encoder not in encoders:
        raise InvalidRequest(
            f"The encoder {options.encoder!r} is not allowed here. Choose from {', '.join(encoders)}, "
            "or ask the operator to add it to NOVUM_ENCODERS."
        )
    return options
