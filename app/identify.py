"""What the routes that identify share: the upload, the queue for the warm process, and what a key may see."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field
from starlette.datastructures import UploadFile

from novum.app.auth import Caller
from novum.app.dependencies import RETRY_SECONDS, job_of
from novum.app.guards import limit_body
from novum.app.problems import InvalidRequest, JobHasNoResult, Unavailable
from novum.app.schemas import Kind
from novum.store import models
from novum.store.jobs import Store
from novum.store.results import Result
from novum.store.tables.base import UNFINISHED
from novum.store.tables.jobs import Job
from novum.store.tables.models import ModelVersion
from novum.worker.settings import Settings
from novum.worker.warm import ProcessLost, WarmProcess

MOST_IMAGES, MOST_BYTES = 64, 10**8
MOST_WAITING = 64

FILES = {"type": "array", "items": {"type": "string", "format": "binary"}, "minItems": 1, "maxItems": MOST_IMAGES}
FORM = {"type": "object", "properties": {"images": FILES}, "required": ["images"]}
OPENAPI = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": FORM}}}}


class Class(BaseModel):
    kind: Kind
    label: str | None = Field(None, description="The known class, or the cluster's id.")
    name: str | None = Field(None, description="What to show for it.")
    class_id: str | None = Field(None, description="What to store: it stays over renames, refinements and rounds.")


class RunnerUp(Class):
    confidence: float


class Similar(Class):
    id: str = Field(description="Of its assignment.")
    likeness: float = Field(description="The cosine between the two images.")
    thumbnail: str = Field(description="The address of a JPEG that the same key can fetch.")
    path: str | None = Field(None, description="Only for a key with the scope `read`.")


class Identification(Class):
    confidence: float | None = None
    reason: str | None = Field(None, description="Why the image was skipped.")
    runners_up: list[RunnerUp] = []
    similar: list[Similar] = Field([], description="For a key without the scope `read`, only published examples.")


class Identifications(BaseModel):
    results: list[Identification] = Field(description="In the order of the images.")


class Turns:
    """Lets requests take turns at the warm process. One that waits holds no thread."""

    def __init__(self, settings: Settings) -> None:
        self.process, self.lock, self.waiting = WarmProcess(settings), asyncio.Lock(), 0

    @asynccontextmanager
    async def take(self) -> AsyncIterator[WarmProcess]:
        if self.waiting >= MOST_WAITING:
            raise Unavailable("Too many images are waiting. Try again shortly.", retry_after=RETRY_SECONDS)
        self.waiting += 1
        try:
            async with self.lock:
                yield self.process
        except ProcessLost as error:
            detail = "The model's process stopped on this request, perhaps for lack of memory. Try smaller images."
            raise Unavailable(detail, retry_after=RETRY_SECONDS) from error
        finally:
            self.waiting -= 1


async def the_turns(request: Request) -> Turns:
    return request.app.state.turns


TheTurns = Annotated[Turns, Depends(the_turns)]


def finished_job(caller: Caller, id: str, store: Store) -> Job:
    """Unlike `result_of`, this quotes no warning or error of the job, which may name private paths."""
    job = job_of(caller, id, store)
    if job.status in UNFINISHED:
        raise JobHasNoResult(f"The job is still {job.status}. Try again later.", retry_after=RETRY_SECONDS)
    if job.status != "succeeded":
        raise JobHasNoResult(f"The job has no result, since its status is {job.status}. Use another job.")
    return job


async def identify(request: Request, caller: Caller, job: Job, version: ModelVersion | None) -> list[Identification]:
    """Identify the request's images with a frozen version of the job, or else with the job as it is decided now."""
    store, turns = request.app.state.store, await the_turns(request)
    limit_body(request, MOST_BYTES)
    async with request.form(max_files=MOST_IMAGES, max_fields=MOST_IMAGES, max_part_size=2**12) as form:
        images = [part for part in form.getlist("images") if isinstance(part, UploadFile)]
        if not images or len(images) < len(form.getlist("images")):
            raise InvalidRequest(
                "Send multipart/form-data with each photo as a file in the field `images`: curl -F images=@photo.jpg"
            )
        among = None if "read" in caller.scopes else await run_in_threadpool(models.list_examples, store, job)
        async with turns.take() as process:
            files = [await image.read() for image in images]
            verdicts = await run_in_threadpool(process.call, "identify", version or job, files, among)
    await run_in_threadpool(_show_similar, verdicts, caller, Result(store, job), request.scope["root_path"])
    return [Identification.model_validate(verdict) for verdict in verdicts]


def _show_similar(verdicts: list[dict[str, Any]], caller: Caller, result: Result, root: str) -> None:
    ids = {image["id"] for verdict in verdicts for image in verdict.get("similar", ())}
    job, shown = f"{root}/jobs/{result.job.id}", {}
    for row in result.rows(ids):
        if "read" in caller.scopes:
            shown[row["id"]] = {"thumbnail": f"{job}/images/{row['id']}/thumbnail", "path": row["path"]}
        elif not row["human"]:
            shown[row["id"]] = {"thumbnail": f"{job}/examples/{row['id']}"}
    for verdict in verdicts:
        verdict["similar"] = [
            image | shown[image["id"]] for image in verdict.get("similar", ()) if image["id"] in shown
        ]
