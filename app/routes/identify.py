"""Routes that identify photos with a job, and choose the example photos that apps may show."""

from http import HTTPStatus
from typing import Annotated, Any

from fastapi import APIRouter, Path, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from novum.app.auth import Identifier, IdentifierOrReader, Reviewer
from novum.app.dependencies import Store, job_of
from novum.app.identify import OPENAPI, Identifications, finished_job, identify, shareable
from novum.app.problems import JobHasNoResult, JobNotFound, Problem, documented
from novum.store import models
from novum.store.results import Result
from novum.store.thumbnails import find_thumbnail

router = APIRouter(prefix="/jobs/{id}", tags=["Identify"], responses=documented(JobNotFound))

Image = Annotated[str, Path(pattern=r"^[0-9a-f-]+$", max_length=200, description="The id of an assignment.")]
JPEG: dict[int | str, dict[str, Any]] = {200: {"content": {"image/jpeg": {}}}}


class ExampleNotFound(Problem):
    """There is no such job, or no such photo in it."""

    status = HTTPStatus.NOT_FOUND


class NotForSharing(Problem):
    """The job has no result, or the photo is labelled human or was skipped."""

    status = HTTPStatus.CONFLICT


class PublishedExamples(BaseModel):
    examples: list[str] = Field(description="The ids of their assignments.")


@router.post("/identify", responses=documented(JobHasNoResult), openapi_extra=OPENAPI)
async def identify_with_job(caller: Identifier, id: str, request: Request, store: Store) -> Identifications:
    """Say what each photo shows, by the job as it is decided now."""
    job = await run_in_threadpool(finished_job, caller, id, store)
    return Identifications(results=await identify(request, caller, job, None))


@router.get("/examples", responses=documented(JobHasNoResult))
def list_examples(caller: IdentifierOrReader, id: str, store: Store) -> PublishedExamples:
    """List the photos that apps may show. One that has since been labelled human is not among them."""
    job = finished_job(caller, id, store)
    rows = shareable(Result(store, job), models.list_examples(store, job))
    return PublishedExamples(examples=[row["id"] for row in rows])


@router.get("/examples/{image}", response_class=Response, responses=JPEG | documented(ExampleNotFound, JobHasNoResult))
def get_example(caller: IdentifierOrReader, id: str, image: Image, store: Store) -> Response:
    """The thumbnail of a published photo, with no EXIF."""
    job = finished_job(caller, id, store)
    for row in shareable(Result(store, job), models.list_examples(store, job, image)):
        if jpeg := find_thumbnail(store, job.project_id, row):
            return Response(jpeg, media_type="image/jpeg")
    raise ExampleNotFound(f"No such photo is published. GET /jobs/{id}/examples lists those that are.")


@router.put("/examples/{image}", status_code=204, responses=documented(ExampleNotFound, NotForSharing))
def publish_example(caller: Reviewer, id: str, image: Image, store: Store) -> None:
    """Let every key that may identify see this photo's thumbnail, in this job and in its other rounds."""
    result = Result(store, finished_job(caller, id, store))
    if not result.rows([image]):
        raise ExampleNotFound(f"The job has no such photo. GET /jobs/{id}/assignments lists their ids.")
    if not (rows := shareable(result, [image])):
        raise NotForSharing("This photo is labelled human or was skipped, so it is never shared. Choose another.")
    models.add_example(store, caller.project_id, rows[0]["collection_id"], image)


@router.delete("/examples/{image}", status_code=204)
def withdraw_example(caller: Reviewer, id: str, image: Image, store: Store) -> None:
    """Stop showing a photo, at once and for every version of a model. Withdrawing twice does no harm."""
    models.remove_example(store, job_of(caller, id, store), image)
