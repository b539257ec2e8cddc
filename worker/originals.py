"""Reads the file behind an assignment from its archive, inbox or folder, with no listing."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from hashlib import sha256
from typing import Any

from novum.intake.collection import Collection, Role, Source
from novum.intake.errors import UnreadableFile, UnreadableSource
from novum.intake.limits import Limits
from novum.intake.places import member_at
from novum.store.jobs import Store
from novum.store.sources import collection_folder
from novum.store.tables.jobs import Job
from novum.worker.sources import open_sources

CHUNK = 2**23


def keep_unpacked(store: Store, job: Job, collection: Collection) -> None:
    """Store what a compressed tar was unpacked to. Without it, each photo would take unpacking all that precede it."""
    for role, spool in collection.unpacked.items():
        if not store.files.exists(key := _unpacked_key(job.project_id, job.collection_id, role)):
            size = spool.seek(0, os.SEEK_END)
            spool.seek(0)
            store.files.put(key, iter(partial(spool.read, CHUNK), b""), size)


def _unpacked_key(project_id: str, collection_id: str, role: str) -> str:
    return f"{collection_folder(project_id, collection_id)}/unpacked-{role}"


class Originals(ExitStack):
    """Opens each source once, and leaves it open until the context ends."""

    def __init__(self, store: Store, project_id: str, limits: Limits) -> None:
        super().__init__()
        self.store, self.project_id, self.limits = store, project_id, limits
        self.sources: dict[tuple[str, Role], Source] = {}

    def read(self, row: Mapping[Any, Any]) -> bytes:
        """Return the very bytes that the job read, or raise `UnreadableFile`."""
        role, size, *place = row["place"]
        if (key := (row["collection_id"], role)) not in self.sources:
            self.sources[key] = self._open(*key, unpacked=place[0] == "unpacked")
        content = member_at(self.sources[key], size, place).read(self.limits)
        if sha256(content).hexdigest() != row["digest"]:
            raise UnreadableFile("changed since the job read it")
        return content

    def _open(self, collection_id: str, role: Role, *, unpacked: bool) -> Source:
        try:
            if unpacked:
                return self.enter_context(self.store.files.open(_unpacked_key(self.project_id, collection_id, role)))
            return open_sources(self.store, self.project_id, collection_id, self)[role]
        except (UnreadableSource, FileNotFoundError) as error:
            raise UnreadableFile("in a folder or an archive that is not there any more") from error
