"""Files by key, in a local folder or an object store.

A key is `<project>/<table>/<id>`, then perhaps more such pairs and a name: the rows that the file belongs to. A file is
written before its rows and deleted after them, so no row ever lacks its file. The sweep and the backup rely on both.
"""

import errno
import io
import os
import re
import shutil
import time
from collections.abc import Buffer, Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from math import ceil
from pathlib import Path
from typing import IO, override
from uuid import uuid4

from obstore.exceptions import BaseError
from obstore.store import LocalStore, from_url

from novum.store.ranges import RangedFile

STALE_SECONDS, RENEW_SECONDS = 3600, 60
HOLDS = ".novum/holds"
UNFINISHED = re.compile(r"/[0-9a-f]{32}(/[\w./-]+)?#\d$")  # Below a row's id: the folder may hold people's files too.
DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
RESERVE_BYTES, RESERVE_SHARE = 2**29, 0.05
SMALLEST_PART, MOST_PARTS = 5 * 2**20, 10_000  # S3's limits on a multipart upload.


class StorageUnavailable(Exception):
    """Not an `OSError`, which readers of archives would take for a damaged file."""


@contextmanager
def _reaching() -> Iterator[None]:
    """Sort errors into a missing file, a full disk and an outage."""
    try:
        yield
    except (BaseError, OSError) as error:
        code = re.search(r"\(os error (\d+)\)", str(error))  # obstore gives the number only in its text.
        number = int(code[1]) if code else getattr(error, "errno", None)
        if number in DISK_FULL:
            raise OSError(number, os.strerror(number)) from error
        if isinstance(error, FileNotFoundError):
            raise
        raise StorageUnavailable("The storage cannot be reached, or refuses Novum's credentials.") from error


def keep_reserve(folder: Path, more: int = 0) -> None:
    """Leave room for a database on the same disk, or no job could be deleted to free it."""
    disk = shutil.disk_usage(folder)
    if disk.free - more < min(RESERVE_BYTES, RESERVE_SHARE * disk.total):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


class _LocalFile(io.FileIO):
    @override
    def readinto(self, buffer: Buffer) -> int:
        with _reaching():  # A network mount fails as a bucket does.
            return super().readinto(buffer)


class Files:
    def __init__(self, url: str, scratch: Path) -> None:
        self.scratch = scratch
        self.root = Path.from_uri(url) if url.startswith("file:") else None
        self.store = (
            LocalStore(self.root, automatic_cleanup=True, mkdir=True)
            if self.root
            # obstore would try for three minutes. Callers answer 503 or hand the job back instead.
            else from_url(url, retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=10)})
        )

    def put(self, key: str, content: bytes | Path | IO[bytes] | Iterable[bytes], size: int = 0) -> None:
        """Store a file whole or not at all. S3 takes one of over 50 GB only if its `size` is given."""
        part = SMALLEST_PART if self.root else max(SMALLEST_PART, ceil(size / MOST_PARTS))
        with _reaching():
            if self.root:
                keep_reserve(self.root)
            self.store.put(key, content, chunk_size=part, max_concurrency=4)
            self._sync(key)

    def adopt(self, key: str, file: Path) -> None:
        """Store a scratch file for good, with no second copy where the disk is the same."""
        if self.root:
            with suppress(OSError):
                keep_reserve(self.root)
                (self.root / key).parent.mkdir(parents=True, exist_ok=True)
                file.touch()  # The sweep judges by this time.
                file.replace(self.root / key)
        if file.exists():
            self.put(key, file, file.stat().st_size)
        else:
            self._sync(key)

    def get(self, key: str, start: int = 0, length: int | None = None) -> bytes:
        with _reaching():
            if length is None:
                return bytes(self.store.get(key, options={"range": {"offset": start}} if start else None).bytes())
            return bytes(self.store.get_range(key, start=start, length=length))

    def open(self, key: str) -> IO[bytes]:
        """Return a seekable file, as zipfile needs. Only the parts that are read are fetched."""
        with _reaching():
            if self.root:
                return io.BufferedReader(_LocalFile(self.root / key))
            return io.BufferedReader(RangedFile(partial(self.get, key), self.store.head(key)["size"]), 2**13)

    def exists(self, key: str) -> bool:
        with suppress(FileNotFoundError), _reaching():
            return bool(self.store.head(key))
        return False

    def listing(self, folder: str | None = None) -> Iterator[tuple[str, float]]:
        """Yield each key with the time at which its file was written."""
        with _reaching():
            for entries in self.store.list(folder, chunk_size=1000):
                yield from ((entry["path"], entry["last_modified"].timestamp()) for entry in entries)

    def keys(self, folder: str | None) -> list[str]:
        return [key for key, _ in self.listing(folder)]

    def delete(self, *keys: str) -> None:
        """Delete files whose rows are gone. A running backup may still need them, so then the sweep does it later."""
        if keys and not any(at > time.time() - STALE_SECONDS for _, at in self.listing(HOLDS)):
            self.discard(*keys)

    @contextmanager
    def holding(self) -> Iterator[Callable[[], None]]:
        """Keep every process from deleting. Yields a renewal to call often, since a hold ends after an idle hour."""
        key, renewed = f"{HOLDS}/{uuid4().hex}", 0.0

        def renew() -> None:
            nonlocal renewed
            idle = time.time() - renewed
            if renewed and idle > STALE_SECONDS / 2:
                raise TimeoutError("The backup stood still for so long that files may have gone. Start it again.")
            if idle > RENEW_SECONDS:
                with _reaching():
                    self.store.put(key, b"")  # Out of the reserve, if need be.
                renewed = time.time()

        renew()
        try:
            yield renew
        finally:
            self.discard(key)

    def discard(self, *keys: str) -> None:
        """Delete files that no backup can need."""
        for key in keys:
            with suppress(FileNotFoundError), _reaching():
                self.store.delete(key)

    def delete_folder(self, folder: str) -> None:
        self.sweep_unfinished(0, folder)
        self.delete(*self.keys(folder))

    def sweep_scratch(self) -> None:
        """Remove the half-received uploads of a server that was killed."""
        for folder in self.scratch.glob("*/"):
            with suppress(OSError):
                if all(path.stat().st_mtime < time.time() - STALE_SECONDS for path in (folder, *folder.iterdir())):
                    shutil.rmtree(folder)

    def sweep_unfinished(self, seconds: float, folder: str = "") -> None:
        """Remove what killed writers left in a local folder. obstore numbers such files, and never lists them."""
        for path in (self.root / folder).rglob("*#[0-9]") if self.root else ():
            with suppress(FileNotFoundError):
                if UNFINISHED.search(path.as_posix()) and path.stat().st_mtime <= time.time() - seconds:
                    path.unlink()

    def _sync(self, key: str) -> None:
        """Put a local file on the disk before its row is, in case the power fails."""
        if self.root:
            for path in (Path(key), *Path(key).parents):
                descriptor = os.open(self.root / path, os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)


def job_folder(project_id: str, job_id: str) -> str:
    return f"{project_id}/jobs/{job_id}"


def checkpoint_folder(project_id: str, job_id: str) -> str:
    return f"{job_folder(project_id, job_id)}/checkpoints"
