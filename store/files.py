"""Files by key, in a local folder or an object store."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from obstore.store import LocalStore, from_url

STALE_SECONDS = 3600


class Files:
    def __init__(self, url: str, scratch: Path) -> None:
        self.scratch = scratch
        local = url.startswith("file:")
        self.store = LocalStore(Path.from_uri(url), automatic_cleanup=True, mkdir=True) if local else from_url(url)
        self.root = Path.from_uri(url) if local else None

    def put(self, key: str, content: bytes) -> None:
        self.store.put(key, content)

    def adopt(self, key: str, file: Path) -> None:
        """Store a scratch file for good, with no second copy where the disk is the same."""
        if self.root is None:
            self.store.put(key, file)
            return
        (self.root / key).parent.mkdir(parents=True, exist_ok=True)
        with Path(shutil.move(file, self.root / key)).open("r+b") as stored:
            os.fsync(stored.fileno())

    def get(self, key: str) -> bytes:
        return bytes(self.store.get(key).bytes())

    def open(self, key: str) -> IO[bytes]:
        """Return a real, seekable file, as zipfile needs."""
        if self.root:
            return (self.root / key).open("rb")
        copy = TemporaryFile(dir=self.scratch)  # noqa: SIM115
        copy.writelines(self.store.get(key).stream())
        return copy

    def keys(self, folder: str) -> list[str]:
        return [entry["path"] for entry in self.store.list(folder).collect()]

    def delete(self, *keys: str) -> None:
        for key in keys:
            with suppress(FileNotFoundError):
                self.store.delete(key)

    def sweep_scratch(self) -> None:
        """Remove the half-received uploads of a server that was killed."""
        for folder in self.scratch.glob("*/"):
            with suppress(OSError):
                if all(path.stat().st_mtime < time.time() - STALE_SECONDS for path in (folder, *folder.iterdir())):
                    shutil.rmtree(folder)

    def delete_folder(self, folder: str) -> None:
        self.delete(*self.keys(folder))


def job_folder(project_id: str, job_id: str) -> str:
    return f"{project_id}/jobs/{job_id}"


def checkpoint_folder(project_id: str, job_id: str) -> str:
    return f"{job_folder(project_id, job_id)}/checkpoints"
