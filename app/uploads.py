"""Streams the body of `POST /jobs` to disk. FastAPI's own forms would read it all before the key is checked."""

from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, FormParser, parse_options_header
from starlette.requests import ClientDisconnect

from novum.app.options import SCHEMAS
from novum.app.problems import InvalidRequest, UploadTooLarge
from novum.intake.archives import archive_kind
from novum.intake.errors import UnreadableSource

ROLES = {
    "archive": "A zip or tar of photos: in class folders, with a table of labels, or as a field tool exports them.",
    "known": "In place of `archive`: an archive of class folders.",
    "novel": "In place of `archive`: an archive of the pile.",
}
HOW_TO_SEND = "Send one file as `archive`, or one each as `known` and `novel`, or an archive as the raw body."
FORM_LIMITS = {"MAX_FIELDS": 100, "MAX_FIELD_SIZE": 2**16}
WRITE_BYTES = 2**20

BINARY = {"type": "string", "format": "binary"}
OPENAPI = {
    "parameters": [{"name": name, "in": "query", "schema": schema} for name, schema in SCHEMAS.items()],
    "requestBody": {
        "required": True,
        "content": {
            "multipart/form-data": {
                "schema": {
                    "type": "object",
                    "description": "The options of the query may be sent as fields instead.",
                    "properties": {role: BINARY | {"description": text} for role, text in ROLES.items()},
                }
            },
            "application/octet-stream": {"schema": BINARY},
        },
    },
}


@dataclass
class Submission:
    archives: dict[str, Path] = field(default_factory=dict)
    options: dict[str, str] = field(default_factory=dict)

    def add_option(self, name: str, text: str) -> None:
        if name in ROLES and text:
            raise InvalidRequest(f"`{name}` came as text, not as a file. With curl, write -F {name}=@photos.zip.")
        if text and self.options.setdefault(name, text) != text:
            raise InvalidRequest(f"{name} is given twice, as {self.options[name]!r} and {text!r}. Keep one.")

    def add_archive(self, role: str, path: Path) -> None:
        if role not in ROLES or role in self.archives:
            raise InvalidRequest(
                f"The file field {role!r} is {'repeated' if role in ROLES else 'unknown'}. {HOW_TO_SEND}"
            )
        try:
            with path.open("rb") as file:
                archive_kind(file)
        except UnreadableSource as error:
            raise InvalidRequest(f"`{role}` cannot be used. {error}") from error
        self.archives[role] = path


async def receive(request: Request, submission: Submission, folder: Path, max_bytes: int) -> None:
    """Write the request's archives into `folder`, and add them and its fields to the submission."""
    media_type, parameters = parse_options_header(request.headers.get("content-type"))
    if media_type.lower() == b"multipart/form-data":
        await _receive_form(_body(request, max_bytes), parameters.get(b"boundary"), submission, folder)
    else:
        with (folder / "body").open("wb") as file:
            await _pump(_body(request, max_bytes), file.write)
            size = file.tell()
        if size:
            await run_in_threadpool(submission.add_archive, "archive", folder / "body")
    if not submission.archives or ("archive" in submission.archives and len(submission.archives) > 1):
        raise InvalidRequest(HOW_TO_SEND)


async def _receive_form(
    body: AsyncIterator[bytes], boundary: bytes | None, submission: Submission, folder: Path
) -> None:
    ended: list[bool] = []

    def on_field(part: Field) -> None:
        submission.add_option(_text(part.field_name), _text(part.value))

    def on_file(part: File) -> None:
        if not part.size and not part.file_name:
            return  # A browser's file input that was left empty.
        if part.in_memory:
            part.flush_to_disk()
        part.close()
        submission.add_archive(_text(part.field_name), Path(part.file_object.name))

    config = FORM_LIMITS | {"UPLOAD_DIR": str(folder), "UPLOAD_DELETE_TMP": False}
    try:
        parser = FormParser(
            "multipart/form-data", on_field, on_file, lambda: ended.append(True), boundary, config=config
        )
        await _pump(body, parser.write)
        parser.finalize()
    except FormParserError as error:
        raise InvalidRequest(f"The multipart body cannot be read: {error}") from error
    if not ended:
        raise InvalidRequest("The multipart body is cut off. Send it again.")


async def _body(request: Request, max_bytes: int) -> AsyncIterator[bytes]:
    too_large = UploadTooLarge(f"The upload is over the limit of {max_bytes:,} bytes (NOVUM_MAX_UPLOAD_BYTES).")
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise too_large
    received = 0
    try:
        async for chunk in request.stream():
            received += len(chunk)
            if received > max_bytes:
                raise too_large
            yield chunk
    except ClientDisconnect as error:
        raise InvalidRequest("The upload was cut off. Send it again.") from error


async def _pump(body: AsyncIterator[bytes], write: Callable[[bytes], Any]) -> None:
    """Write off the event loop, in pieces large enough to pay for the change of thread."""
    pending = bytearray()
    async for chunk in body:
        pending += chunk
        if len(pending) >= WRITE_BYTES:
            await run_in_threadpool(write, pending.take_bytes())
    await run_in_threadpool(write, pending.take_bytes())


def _text(value: bytes | None) -> str:
    return (value or b"").decode(errors="replace")
