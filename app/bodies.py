"""Streams a request's body to disk. FastAPI's own forms would read it all before the key is checked, and copy it."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp

import anyio
from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, FormParser, parse_options_header
from starlette.requests import ClientDisconnect

from novum.app.problems import InvalidRequest
from novum.store.files import keep_reserve

FORM_LIMITS = {"MAX_FIELDS": 100, "MAX_FIELD_SIZE": 2**16}
BINARY = {"type": "string", "format": "binary"}
MAX_NAME = 200
BATCH_BYTES = 2**20  # Enough to pay for a change of thread. With more, malloc keeps asking the system for new pages.
SYNC_SECONDS = 0.25
SILENCE_SECONDS, GRACE_SECONDS = 300, 0.25


class CutOff(InvalidRequest):
    """The body ended early."""


@dataclass(frozen=True)
class Part:
    """A file of a form. `name` is what the sender calls it."""

    field: str
    name: str | None
    path: Path


class Body:
    """A body bound for a disk. `check_size` refuses a number of bytes by raising, and first hears the declared one."""

    def __init__(self, request: Request, disk: Path, check_size: Callable[[int], None]) -> None:
        self.request, self.disk, self.check_size = request, disk, check_size
        media_type, self.parameters = parse_options_header(request.headers.get("content-type"))
        self.media_type = media_type.decode("latin-1").lower()
        self.is_form = self.media_type == "multipart/form-data"
        self.declared = int(request.headers.get("content-length", 0))
        self.is_empty = not self.declared and "transfer-encoding" not in request.headers
        self.deadline, self.waiting = inf, anyio.CancelScope()

    def stop(self) -> None:
        """Take what is on its way, and then end as if the link had dropped."""
        self.deadline = self.waiting.deadline = min(self.deadline, anyio.current_time() + GRACE_SECONDS)

    async def write_to(self, write: Callable[[bytes], object]) -> None:
        """Pass on all that arrives, even if the body is then cut off."""
        self.check_size(self.declared)
        keep_reserve(self.disk, self.declared)
        stream, received, passed, due = self.request.stream(), 0, 0, 0.0
        pending: list[bytes] = []

        def drain(chunks: list[bytes]) -> None:
            keep_reserve(self.disk)
            for chunk in chunks:
                write(chunk)

        writing = asyncio.create_task(asyncio.sleep(0))  # One batch is written while the next arrives.
        try:
            while chunk := await self._next(stream):
                received += len(chunk)
                self.check_size(received)
                pending.append(chunk)
                if received - passed >= BATCH_BYTES or time.monotonic() > due:  # A slow link fills no batch.
                    await writing
                    writing = asyncio.create_task(run_in_threadpool(drain, pending))
                    pending, passed, due = [], received, time.monotonic() + SYNC_SECONDS
        finally:
            await writing
        await run_in_threadpool(drain, pending)
        if chunk is None:
            raise CutOff("The body was cut off. Send it again.")

    async def _next(self, stream: AsyncIterator[bytes]) -> bytes | None:
        """Return nothing at the end of the body, and None if no more will come before it."""
        deadline = min(self.deadline, anyio.current_time() + SILENCE_SECONDS)
        with anyio.CancelScope(deadline=deadline) as self.waiting, suppress(ClientDisconnect):
            return await anext(stream, b"")
        return None

    async def read_form(
        self, folder: Path, add_field: Callable[[str, str], None], add_file: Callable[[Part], None]
    ) -> None:
        """Write a form's files into a folder. The functions hear of each part as it ends, and may refuse it."""
        ended: list[bool] = []

        def on_field(part: Field) -> None:
            add_field(_text(part.field_name), _text(part.value))

        def on_file(part: File) -> None:
            if not part.size and not part.file_name:
                return  # A browser's file input that was left empty.
            if part.in_memory:
                part.flush_to_disk()
            part.close()
            add_file(Part(_text(part.field_name), file_name(part.file_name), Path(part.file_object.name)))

        config = FORM_LIMITS | {"UPLOAD_DIR": str(folder), "UPLOAD_DELETE_TMP": False}
        boundary = self.parameters.get(b"boundary")
        try:
            parser = FormParser(self.media_type, on_field, on_file, lambda: ended.append(True), boundary, config=config)
            await self.write_to(parser.write)
            parser.finalize()
        except FormParserError as error:
            raise InvalidRequest(f"The multipart body cannot be read: {error}") from error
        if not ended:
            raise CutOff("The multipart body is cut off. Send it again.")


def file_name(given: bytes | None) -> str | None:
    """Return the last part of a sender's path, fit to store and to show."""
    name = _text(given).replace("\\", "/").rpartition("/")[2]
    return "".join(filter(str.isprintable, name))[-MAX_NAME:] or None


@asynccontextmanager
async def scratch_folder(scratch: Path) -> AsyncIterator[Path]:
    """A folder that goes with the request. Deleting gigabytes takes seconds, so not on the event loop."""
    folder = Path(mkdtemp(dir=scratch))
    try:
        yield folder
    finally:
        await run_in_threadpool(rmtree, folder, ignore_errors=True)


@asynccontextmanager
async def repeating(action: Callable[[], None], seconds: float, body: Body) -> AsyncIterator[None]:
    """Run an action in a thread now and then, while a body arrives. Its failure stops the body, and is raised."""
    over = asyncio.Event()

    async def repeat() -> None:
        try:
            while True:
                with anyio.move_on_after(seconds):
                    await over.wait()
                    return
                await run_in_threadpool(action)
        finally:
            body.stop()

    task = asyncio.create_task(repeat())
    try:
        yield
    finally:
        over.set()
        await task


def write_back(folder: Path) -> None:
    """Put what has arrived on the disk, so that the sync before the answer has little left to do."""
    for path in folder.iterdir():
        with path.open("r+b") as file:
            os.fsync(file.fileno())


def _text(value: bytes | None) -> str:
    return (value or b"").decode(errors="replace")
