"""Finds the rows that a file belongs to, from its key alone, and sweeps the files whose rows are gone."""

import logging
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import batched

from sqlalchemy import Column, Connection, MetaData, select

from novum.store.files import HOLDS, Files, StorageUnavailable
from novum.store.tables.base import Base, new_id
from novum.store.tables.inbox import Observation
from novum.store.tables.jobs import Job, Upload
from novum.store.tables.workers import Installation
lazy from novum.store.jobs import Store

OWN, MARK = ".novum", ".novum/installation"
GRACE_SECONDS = 24 * 3600  # A file comes before its row, and S3 dates a long upload from its start.
BATCH = 1000
ID = re.compile(r"[0-9a-f]{32}")
FOREIGN = (
    "The storage does not belong to this database. Check NOVUM_DATABASE_URL, "
    "or give this database a storage of its own with NOVUM_STORAGE_URL or NOVUM_DATA_DIR."
)

log = logging.getLogger(__name__)


def is_checkpoint(key: str) -> bool:
    return key.split("/")[1:4:2] == ["jobs", "checkpoints"]


def _owners(key: str, schema: MetaData) -> Iterator[tuple[Column, str]]:
    """Yield each row that the key names, as a column and its value. A key of another form names none."""
    parts = key.split("/")
    for name, value in zip(parts[1::2], parts[2::2], strict=False):
        if name not in schema.tables or "id" not in schema.tables[name].c or not ID.fullmatch(value):
            return
        yield schema.tables[name].c.id, value
        if is_checkpoint(key):
            yield schema.tables["tasks"].c.job_id, value


def orphans_among(keys: Iterable[str], connection: Connection, schema: MetaData = Base.metadata) -> set[str]:
    orphans: set[str] = set()
    for some in batched(keys, BATCH, strict=False):
        named: dict[Column, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for key in some:
            for column, value in _owners(key, schema):
                named[column][value].append(key)
        for column, files in named.items():
            for missing in files.keys() - connection.scalars(select(column).where(column.in_(files))).all():
                orphans.update(files[missing])
    return orphans


def stored_mark(files: Files) -> str | None:
    with suppress(FileNotFoundError):
        return files.get(MARK).decode()
    return None


def recorded_mark(store: Store) -> str | None:
    with store.sessions() as session:
        return session.scalar(select(Installation.mark))


def check_storage(store: Store) -> None:
    """Raise `StorageUnavailable`, also where a file would be lost: under a missing mount, or to another's sweep."""
    if found := stored_mark(store.files):
        if found != recorded_mark(store):
            raise StorageUnavailable(FOREIGN)
        return
    with suppress(FileNotFoundError):
        store.files.keys(OWN)  # Only a listing tells a missing bucket from a missing file.
        if not recorded_mark(store):
            return
    raise StorageUnavailable("The storage lacks this installation's files. Check NOVUM_STORAGE_URL and its mount.")


def owns_storage(store: Store) -> bool:
    """Say if the storage is this database's. One with no mark becomes so, if it holds the files that it should."""
    mark = recorded_mark(store)
    if found := stored_mark(store.files):
        return found == mark
    keys = store.files.keys(None)
    with store.sessions.begin() as session:
        with_files = select(Job.id), select(Observation.id), select(Upload.id).filter_by(finished=True)
        emptied = mark and not keys and any(session.scalar(query.limit(1)) for query in with_files)
        if emptied or 2 * len(orphans_among(keys, session.connection())) > len(keys):
            return False
        if mark is None:
            session.add(Installation(mark=(mark := new_id())))
    store.files.put(MARK, mark.encode())
    return True


def sweep(store: Store) -> None:
    if not owns_storage(store):
        log.warning(FOREIGN)
        return
    long_ago = time.time() - GRACE_SECONDS
    old = (key for key, written in store.files.listing() if written < long_ago)
    for keys in batched(old, BATCH, strict=False):
        with store.sessions() as session:
            orphans = orphans_among(keys, session.connection())
        if orphans:
            log.info("Sweeping files that no row refers to", extra={"files": len(orphans)})
            store.files.delete(*orphans)
    store.files.discard(*(key for key, written in store.files.listing(HOLDS) if written < long_ago))
    store.files.sweep_unfinished(GRACE_SECONDS)
