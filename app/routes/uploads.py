"""Resumable uploads, by the tus protocol."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Request, Response, Security
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from novum.app import previews, schemas, transfers, tus
from novum.app.auth import Caller, Manager, Reader, Submitter, signed_in
from novum.app.bodies import Body
from novum.app.dependencies import NO_NUL, Settings, Store, job_of
from novum.app.problems import UploadTooLarge, documented
from novum.app.quotas import check_upload_size, within_quota
from novum.app.starting import confined_to
from novum.app.transfers import UploadConflict, UploadNotFound, upload_of
from novum.store import uploads
from novum.store.files import keep_reserve
from novum.store.tables import jobs as tables
from novum.store.tables.base import new_id

router = APIRouter(prefix="/uploads", tags=["Uploads"], route_class=tus.Route)

FINDING = documented(UploadNotFound, UploadConflict)
SENDING = FINDING | documented(tus.BadHeader, tus.WrongVersion, tus.WrongMediaType)
SENDING[tus.ChecksumMismatch.status] = SENDING[400] | {"description": tus.ChecksumMismatch.__doc__}
OVERRIDING = SENDING | {200: {"description": "In place of HEAD."}}


class Upload(schemas.Schema):
    id: str
    name: str | None = Field(description="The `filename` of its metadata. Null for a key that cannot read.")
    size: int
    received: int
    finished: bool
    sha256: str | None = Field(description="Of the whole file, in hexadecimal, once it has all come.")
    created_at: datetime
    expires_at: datetime | None = Field(description="Each piece puts it off. Null while a job uses the upload.")


class UploadPage(schemas.Schema):
    uploads: list[Upload]
    next: str | None = Field(description="Pass this as `after` for the next page.")


def the_upload(caller: Submitter, id: str, store: Store) -> tables.Upload:
    return upload_of(caller, id, store)


TheUpload = Annotated[tables.Upload, Depends(the_upload)]
SubmitterOrManager = Annotated[Caller, Security(signed_in, scopes=["submit", "manage"])]


@router.options("", status_code=204)
def describe_protocol(_: Submitter, settings: Settings) -> Response:
    """Say what this server knows of tus."""
    abilities = {"Tus-Extension": tus.EXTENSIONS, "Tus-Checksum-Algorithm": ",".join(tus.ALGORITHMS)}
    return Response(None, 204, abilities | {"Tus-Version": tus.VERSION, "Tus-Max-Size": str(settings.max_upload_bytes)})


@router.post("", status_code=201, responses=SENDING, openapi_extra=tus.OPENAPI, response_class=Response)
async def create_upload(
    caller: Submitter, headers: Annotated[tus.Creating, Header()], request: Request, store: Store, settings: Settings
) -> Response:
    """Begin an upload, with or without its first bytes. Its `Location` takes the rest."""
    upload = tables.Upload(project_id=caller.project_id, id=new_id(), key_id=caller.key_id, received=0)
    body = _body(request, store, upload, 0)
    checksum = headers.checked(body)
    if headers.upload_length is None:
        raise tus.BadHeader("Send the size of the whole file as Upload-Length.")
    upload.size, upload.name, upload.tus_metadata = headers.upload_length, headers.name(), headers.upload_metadata
    upload.expires_at = transfers.expiry(settings)
    check_upload_size(settings, upload.size)
    with within_quota(settings) as quota:
        await run_in_threadpool(uploads.create_upload, store, upload, quota)
    try:
        keep_reserve(store.files.scratch, upload.size)
        state = await _append(caller, upload, 0, body, checksum, store, settings)
    except Exception:
        await run_in_threadpool(uploads.delete_upload, store, upload)  # Its sender never learns where it is.
        raise
    return Response(None, 201, state | {"Location": f"{request.scope['root_path']}/uploads/{upload.id}"})


@router.get("")
def list_uploads(
    caller: Manager,
    store: Store,
    after: Annotated[str | None, Query(pattern=NO_NUL)] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> UploadPage:
    """List the uploads that no job uses, newest first. They count towards the quota until they expire."""
    found = uploads.list_uploads(store, caller.project_id, after=after, limit=limit + 1)
    return UploadPage.model_validate({"uploads": found[:limit], "next": found[-2].id if found[limit:] else None})


@router.head("/{id}", responses=FINDING, response_class=Response)
async def find_offset(caller: Submitter, upload: TheUpload, store: Store, settings: Settings) -> Response:
    """Say where to go on. This ends a PATCH that is still open, so watch an upload with GET."""
    upload = await transfers.settled(caller, upload, store, settings)
    metadata = {"Upload-Metadata": upload.tus_metadata} if upload.tus_metadata else {}
    return Response(None, 200, tus.state(upload) | metadata)


@router.patch("/{id}", status_code=204, responses=SENDING, openapi_extra=tus.OPENAPI)
async def append_to_upload(
    caller: Submitter,
    upload: TheUpload,
    headers: Annotated[tus.Appending, Header()],
    request: Request,
    store: Store,
    settings: Settings,
) -> Response:
    """Send more bytes. What arrives is kept even if the link drops, unless there is a checksum."""
    body = _body(request, store, upload, headers.upload_offset or 0)
    checksum = headers.checked(body)
    if headers.upload_offset is None:
        raise tus.BadHeader("Say with Upload-Offset where the body belongs. HEAD tells.")
    return Response(None, 204, await _append(caller, upload, headers.upload_offset, body, checksum, store, settings))


@router.delete("/{id}", status_code=204, responses=FINDING)
async def delete_upload(caller: SubmitterOrManager, id: str, store: Store, settings: Settings) -> Response:
    """Give up an upload that no job uses."""
    upload = await run_in_threadpool(upload_of, caller, id, store)
    async with transfers.holding(caller, upload, store, settings):
        if not await run_in_threadpool(uploads.delete_upload, store, upload):
            raise UploadConflict("A job uses the upload. It goes when the job is deleted.")
    return Response(None, 204)


@router.post("/{id}", status_code=204, responses=OVERRIDING, openapi_extra=tus.OPENAPI)
async def override_method(
    caller: Submitter,
    upload: TheUpload,
    headers: Annotated[tus.Overriding, Header()],
    request: Request,
    store: Store,
    settings: Settings,
) -> Response:
    """Stand in for a method that a client or a proxy lacks, with that method's headers."""
    if headers.x_http_method_override == "HEAD":
        return await find_offset(caller, upload, store, settings)
    if headers.x_http_method_override == "DELETE":
        return await delete_upload(caller, upload.id, store, settings)
    return await append_to_upload(caller, upload, headers, request, store, settings)


@router.get("/{id}", responses=FINDING)
async def get_upload(caller: SubmitterOrManager, id: str, store: Store, settings: Settings) -> Upload:
    upload = Upload.model_validate(await transfers.current(caller, id, store, settings))
    return upload.model_copy(update={"name": None}) if confined_to(caller) else upload


@router.get("/{id}/report", responses=FINDING, openapi_extra=previews.OPENAPI)
async def get_upload_report(
    caller: Reader,
    id: str,
    request: Request,
    store: Store,
    settings: Settings,
    parent: Annotated[str | None, Query(description="Read it as a round that carries on from this job.")] = None,
) -> schemas.Report:
    """Say how a finished upload will be read, before any job starts. `problem` says why none could run."""
    upload = await transfers.finished(caller, id, store, settings)
    parent_id = (await run_in_threadpool(job_of, caller, parent, store)).id if parent else None
    return await previews.preview(upload, parent_id, request, settings)


def _body(request: Request, store: Store, upload: tables.Upload, offset: int) -> Body:
    def check_size(size: int) -> None:
        if offset + size > upload.size:
            raise UploadTooLarge(f"The body goes past the Upload-Length of {upload.size:,} bytes.")

    return Body(request, store.files.scratch, check_size)


async def _append(
    caller: Caller,
    upload: tables.Upload,
    offset: int,
    body: Body,
    checksum: tuple[str, bytes] | None,
    store: Store,
    settings: Settings,
) -> dict[str, str]:
    async with transfers.holding(caller, upload, store, settings, body) as transfer:
        await run_in_threadpool(transfer.settle)
        if offset != transfer.upload.received:
            raise UploadConflict(f"Upload-Offset is {offset}, and the upload goes on at {transfer.upload.received}.")
        await transfer.append(body, checksum)
        return tus.state(transfer.upload)
