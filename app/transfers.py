"""Appends bodies to resumable uploads. The database says how much of a file is safe, and the rest is overwritten."""

import asyncio
import hashlib
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache
from http import HTTPStatus
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from fastapi.concurrency import run_in_threadpool

from novum.app.auth import Caller
from novum.app.bodies import Body, CutOff, repeating
from novum.app.problems import Problem
from novum.app.tus import ChecksumMismatch
from novum.store import uploads
from novum.store.jobs import Store
from novum.store.orphans import check_storage
from novum.store.tables.base import now
from novum.store.tables.jobs import Upload
from novum.worker.settings import Settings

SAVE_SECONDS = 1  # A crash loses about this much of an upload.
READ_BYTES = 2**20


class UploadNotFound(Problem):
    """No upload has this id. It may have expired."""

    status = HTTPStatus.NOT_FOUND


class UploadConflict(Problem):
    """The upload is not where the request takes it to be."""

    status = HTTPStatus.CONFLICT


def upload_of(caller: Caller, id: str, store: Store) -> Upload:
    """An upload is for the key that made it, and for those that manage its project."""
    upload = uploads.find_upload(store, caller.project_id, id) if id.isalnum() else None
    if upload is None or (upload.key_id != caller.key_id and "manage" not in caller.scopes):
        raise UploadNotFound(f"There is no upload {id!r}. It may have expired: start another with POST /uploads.")
    return upload


def expiry(settings: Settings) -> datetime:
    return now() + timedelta(seconds=settings.upload_expiry_seconds)


class _Digest:
    """The SHA-256 of a growing file, which is read back as far as it is safe. After a restart it catches up."""

    def __init__(self) -> None:
        self.hash, self.position = hashlib.sha256(), 0

    def up_to(self, path: Path, end: int) -> str:
        if end < self.position:
            self.hash, self.position = hashlib.sha256(), 0
        with path.open("rb") as file:
            file.seek(self.position)
            while block := file.read(min(READ_BYTES, end - self.position)):
                self.hash.update(block)
                self.position += len(block)
        return self.hash.hexdigest()


@lru_cache(10_000)
def _digest_of(upload_id: str) -> _Digest:
    return _Digest()


@dataclass
class Transfer:
    """One request's hold on an upload."""

    store: Store
    settings: Settings
    upload: Upload

    @property
    def path(self) -> Path:
        return uploads.partial_file(self.store, self.upload.id)

    def settle(self) -> None:
        """Bring the row in line with the disk, wherever a crash or a restore left it, and finish a whole upload."""
        if self.upload.finished:
            return
        if not (self.upload.sha256 and self.store.files.exists(self.upload.key)):
            self.path.touch()
            if self.path.stat().st_size < self.upload.received:
                self._record(received=0, sha256=None)
                _digest_of(self.upload.id).up_to(self.path, 0)
            if self.upload.received < self.upload.size:
                return
            self._record(sha256=_digest_of(self.upload.id).up_to(self.path, self.upload.size))
            check_storage(self.store)
            self.store.files.adopt(self.upload.key, self.path)
        self._record(finished=True)
        self.path.unlink(missing_ok=True)

    async def append(self, body: Body, checksum: tuple[str, bytes] | None) -> None:
        """Keep what arrives, also if it is cut off. With an algorithm and a checksum, keep all or nothing."""
        if self.upload.finished:
            await body.write_to(len)  # Refuses any byte, as there is room for none.
            return
        written, tally = self.upload.received, hashlib.new(checksum[0]) if checksum else None

        def write(chunk: bytes) -> None:
            nonlocal written
            file.write(chunk)
            file.flush()
            written += len(chunk)
            if tally:
                tally.update(chunk)

        def save() -> None:
            end = written
            os.fsync(file.fileno())
            if not tally and end > self.upload.received:
                self._record(received=end, expires_at=expiry(self.settings))
                _digest_of(self.upload.id).up_to(self.path, end)

        with self.path.open("r+b") as file:
            file.seek(written)
            try:
                async with repeating(save, SAVE_SECONDS, body):
                    await body.write_to(write)
                if checksum and tally and tally.digest() != checksum[1]:
                    raise ChecksumMismatch
                tally = None
            except CutOff as error:
                raise UploadConflict("The body was cut off, or a newer request took over. Ask HEAD.") from error
            finally:
                await run_in_threadpool(save)
        await run_in_threadpool(self.settle)

    def _record(self, **values: Any) -> None:
        if (changed := uploads.advance(self.store, self.upload, **values)) is None:
            raise UploadConflict("The upload has expired, or another server is writing to it. Ask HEAD.")
        self.upload = changed


@dataclass
class _Turn:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    latest: Body | None = None


_TURNS: WeakValueDictionary[str, _Turn] = WeakValueDictionary()


@asynccontextmanager
async def holding(
    caller: Caller, upload: Upload, store: Store, settings: Settings, body: Body | None = None
) -> AsyncIterator[Transfer]:
    """Take a turn on an upload. A request that is still sending is stopped: its link may be dead without a sign."""
    turn = _TURNS.setdefault(upload.id, _Turn())
    if turn.latest:
        turn.latest.stop()
    turn.latest = body
    async with turn.lock:
        yield Transfer(store, settings, await run_in_threadpool(upload_of, caller, upload.id, store))


async def settled(caller: Caller, upload: Upload, store: Store, settings: Settings) -> Upload:
    async with holding(caller, upload, store, settings) as transfer:
        await run_in_threadpool(transfer.settle)
        return transfer.upload


async def current(caller: Caller, id: str, store: Store, settings: Settings) -> Upload:
    """Return an upload without disturbing its sender, and finished if all of it has come."""
    upload = await run_in_threadpool(upload_of, caller, id, store)
    due = upload.received == upload.size and not upload.finished
    return await settled(caller, upload, store, settings) if due else upload


async def finished(caller: Caller, id: str, store: Store, settings: Settings) -> Upload:
    upload = await current(caller, id, store, settings)
    if not upload.finished:
        raise UploadConflict(f"The upload has {upload.received:,} of its {upload.size:,} bytes. Send the rest first.")
    return upload
