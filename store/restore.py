"""Loads a backup into an empty installation, on either database and either storage."""

import json
import zipfile
import zlib
from base64 import b64decode
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from itertools import batched
from pathlib import Path
from typing import IO, Any

import sqlalchemy as sa
from sqlalchemy import Connection, Engine, delete, func, insert, select, update
from sqlalchemy.schema import AddConstraint, DropConstraint

from novum.store.backup import BATCH, FILES, FORMAT, LEFT_OUT, MANIFEST, PIECE, ROWS, BackupError
from novum.store.database import changing_schema, migrate, revisions, upgrade
from novum.store.files import Files
from novum.store.orphans import MARK, OWN, is_checkpoint, stored_mark
from novum.store.tables.base import DEFAULT_PROJECT, Base, Project, new_id
from novum.store.tables.results import Task
from novum.store.tables.workers import Installation


def restore(files: Files, engine: Engine, path: Path) -> dict[str, int]:
    """Return the numbers of rows and files. The rows arrive all or none, so a restore that was cut can be repeated."""
    with _opened(path) as (archive, manifest):
        keys = {name.removeprefix(FILES) for name in archive.namelist() if name.startswith(FILES)}
        migrate(engine)
        with engine.connect() as connection:
            _refuse_rows(connection)
        for key in sorted(_missing(files, keys, manifest)):
            with archive.open(FILES + key) as member:
                files.put(key, iter(partial(member.read, PIECE), b""), archive.getinfo(FILES + key).file_size)
        with changing_schema(engine) as connection:
            rows = _replace_rows(connection, archive, manifest["revision"])
            connection.execute(update(Task).values(leased_until=None))  # Or the lapse would count as a crash.
            # A new mark, so that the database that the backup came from can never sweep this storage.
            connection.execute(insert(Installation).values(mark=(mark := new_id())))
            files.put(MARK, mark.encode())
    return {"rows": rows, "files": len(keys)}


@contextmanager
def _opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    """Check every byte before anything is written."""
    with path.open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            manifest = json.loads(archive.read(MANIFEST))
            version, revision = manifest["format"], manifest["revision"]
            if damaged := archive.testzip():
                raise ValueError(f"{damaged} fails its checksum")
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
            raise BackupError(f"{path} is cut off, damaged or not from `novum backup` ({error}).") from error
        if version != FORMAT or revision not in revisions():
            raise BackupError(f"{path} comes from a later release of Novum. Upgrade, and restore it then.")
        yield archive, manifest


def _missing(files: Files, keys: set[str], manifest: dict[str, Any]) -> set[str]:
    """The storage may be the one that was backed up, if nothing has been added to it since."""
    present = {key: written for key, written in files.listing() if not key.startswith(OWN) and not is_checkpoint(key)}
    since = manifest["time"] if manifest["mark"] and manifest["mark"] == stored_mark(files) else 0
    if others := [key for key, written in present.items() if key not in keys and written >= since]:
        raise BackupError(
            f"The storage holds files that are not in the backup, such as {min(others)}. "
            "Name an empty one with NOVUM_DATA_DIR or NOVUM_STORAGE_URL."
        )
    return keys - present.keys()


def _refuse_rows(connection: Connection) -> None:
    for name, each in Base.metadata.tables.items():
        query = select(sa.literal(1)).select_from(each).limit(1)
        if each is Project.__table__:
            query = query.where(Project.id != DEFAULT_PROJECT)
        if name not in LEFT_OUT and connection.scalar(query):
            raise BackupError(
                f"This installation is not empty: it has {name}. Name an empty one with NOVUM_DATA_DIR or "
                "NOVUM_DATABASE_URL."
            )


def _replace_rows(connection: Connection, archive: zipfile.ZipFile, revision: str) -> int:
    """Build the schema that the backup had, fill it, and migrate it like any other installation."""
    postgres = connection.dialect.name == "postgresql"
    if postgres:
        connection.exec_driver_sql("LOCK TABLE projects")  # Every new row refers to one.
    _refuse_rows(connection)
    Base.metadata.drop_all(connection)
    connection.execute(delete(sa.table("alembic_version")))
    upgrade(connection, revision)
    schema = sa.MetaData()
    schema.reflect(connection)
    tables = [each for name, each in schema.tables.items() if name not in LEFT_OUT]
    # Rows may refer to later ones, so references are checked at the end. SQLite's are off already.
    references = [key for each in schema.tables.values() for key in each.foreign_key_constraints] if postgres else []
    for reference in references:
        connection.execute(DropConstraint(reference))
    count = 0
    for each in tables:
        if ROWS.format(each.name) not in archive.NameToInfo:
            raise BackupError(f"The backup lacks the table {each.name}, or this database has tables besides Novum's.")
        connection.execute(delete(each))
        with archive.open(ROWS.format(each.name)) as lines:
            count += _load(connection, each, lines)
        if postgres and (serial := each.autoincrement_column) is not None:
            connection.execute(
                select(func.setval(func.pg_get_serial_sequence(each.name, serial.name), func.max(serial)))
            )
    for reference in references:
        connection.execute(AddConstraint(reference))
    if not postgres and (loose := connection.exec_driver_sql("PRAGMA foreign_key_check").first()):
        raise BackupError(f"The backup is damaged: a row of {loose.table} refers to one that is missing.")
    upgrade(connection)
    return count


def _load(connection: Connection, target: sa.Table, lines: IO[bytes]) -> int:
    columns = [target.c[name] for name in json.loads(next(lines))]
    readers = {each.name: _reader(each) for each in columns}
    # JSON goes in with no type, as the text that it is.
    plain = sa.table(
        target.name, *(sa.column(c.name, None if isinstance(c.type, sa.JSON) else c.type) for c in columns)
    )
    count = 0
    for batch in batched(map(json.loads, lines), BATCH, strict=False):
        rows = [
            {name: None if v is None else read(v) for (name, read), v in zip(readers.items(), row, strict=True)}
            for row in batch
        ]
        connection.execute(insert(plain), rows)
        count += len(rows)
    return count


def _reader(target: sa.Column) -> Callable[[Any], Any]:
    kinds: dict[type, Callable[[Any], Any]] = {
        sa.JSON: str,
        sa.DateTime: datetime.fromisoformat,
        sa.LargeBinary: b64decode,
    }
    return next((read for kind, read in kinds.items() if isinstance(target.type, kind)), lambda value: value)
