"""What the routes that identify share: the upload, the queue for the warm process, and what a key may see."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from novum.app.auth import Caller
from novum.app.bodies import BINARY, Body, Part, scratch_folder
from novum.app.dependencies import RETRY_SECONDS, job_of
from novum.app.exports.people import showing_people
from novum.app.problems import InvalidRequest, JobHasNoResult, Unavailable, UploadTooLarge
from novum.app.schemas import Kind
from novum.store import models
from novum.store.classes import Row
from novum.store.jobs import Store
from novum.store.results import Result
from novum.store.tables.base import UNFINISHED
from novum.store.tables.jobs import Job
from novum.store.tables.models import ModelVersion
from novum.worker.settings import Settings
from novum.worker.warm import ProcessLost, WarmProcess

MOST_IMAGES, MOST_BYTES = 64, 10**8
MOST_WAITING = 64
HOW_TO_SEND = "Send a multipart form with each photo as a file in `images`: curl -F images=@photo.jpg"

FILES = {"type": "array", "items": BINARY, "minItems": 1, "maxItems": MOST_IMAGES}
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
    async with scratch_folder(store.files.scratch) as folder:
        files = await _receive(request, folder)
        among = None if "read" in caller.scopes else await run_in_threadpool(models.list_examples, store, job)
        async with turns.take() as process:
            verdicts = await run_in_threadpool(process.call, "identify", version or job, files, among)
    await run_in_threadpool(_show_similar, verdicts, caller, Result(store, job), request.scope["root_path"])
    return [Identification.model_validate(verdict) for verdict in verdicts]


async def _receive(request: Request, folder: Path) -> list[Path]:
    files: list[Path] = []

    def check_size(size: int) -> None:
        if size > MOST_BYTES:
            raise UploadTooLarge(f"The images are over the limit of {MOST_BYTES:,} bytes. Send fewer at a time.")

    def add_field(name: str, _: str) -> None:
        if name == "images":
            raise InvalidRequest(HOW_TO_SEND)

    def add_file(part: Part) -> None:
        if part.field != "images":
            raise InvalidRequest(HOW_TO_SEND)
        if len(files) == MOST_IMAGES:
            raise UploadTooLarge(f"There are over {MOST_IMAGES} images. Send fewer at a time.")
        files.append(part.path)

    if (body := Body(request, folder, check_size)).is_form:
        await body.read_form(folder, add_field, add_file)
    if not files:
        raise InvalidRequest(HOW_TO_SEND)
    return files


def shareable(result: Result, ids: Iterable[str]) -> list[Row]:
    """Return those of the assignments that have a picture, and whose file shows nobody in any box or copy."""
    rows = [row for row in result.rows(ids) if row["kind"] != "skipped"]
    people = showing_people(result.rows_of_files({row["digest"] for row in rows}))
    return [row for row in rows if row["digest"] not in people]


def withdraw_people(store: Store, job: Job) -> None:
    """Stop publishing what this job now calls human. Its other rounds, which apps may be using, do not know."""
    if published := models.list_examples(store, job):
        for id in set(published) - {row["id"] for row in shareable(Result(store, job), published)}:
            models.remove_example(store, job, id)


def _show_similar(verdicts: list[Row], caller: Caller, result: Result, root: str) -> None:
    ids, job = {image["id"] for each in verdicts for image in each.get("similar", ())}, f"{root}/jobs/{result.job.id}"
    if "read" in caller.scopes:
        shown = {
            r["id"]: {"thumbnail": f"{job}/images/{r['id']}/thumbnail", "path": r["path"]} for r in result.rows(ids)
        }
    else:
        shown = {row["id"]: {"thumbnail": f"{job}/examples/{row['id']}"} for row in shareable(result, ids)}
    for each in verdicts:
        each["similar"] = [image | shown[image["id"]] for image in each.get("similar", ()) if image["id"] in shown]
