"""Writes all rows as of one instant, with the files that they need, while the service runs.

A backup is a zip, whose checksums and closing directory give away one that is damaged or cut off:

    novum.json            the format, the revision of the rows' schema, the time, and the storage's mark
    rows/<table>.jsonl    the names of the columns, then a row a line: bytes in base64, times in UTC, JSON as text
    files/<key>           each file

Tables are read from the database and not from the models, so a new one needs no code here.
"""

import json
import time
import zipfile
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import IO, Any

from sqlalchemy import JSON, Connection, Engine, MetaData, Table, Text, cast, select, type_coerce

from novum.store.jobs import Store
from novum.store.orphans import check_storage, is_checkpoint, orphans_among, stored_mark

FORMAT = 1
MANIFEST, ROWS, FILES = "novum.json", "rows/{}.jsonl", "files/"
LEFT_OUT = {"alembic_version", "installation", "sign_ins", "workers"}  # They describe a running service.
BATCH = 500
PIECE = 2**22


class BackupError(ValueError):
    """A backup cannot be made or restored. The message names the cause and the fix."""


def back_up(store: Store, engine: Engine, out: IO[bytes]) -> dict[str, int]:
    """Return the numbers of rows and files. `out` may be a pipe."""
    archive, started = zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1), time.time()
    try:
        # The hold comes first: whoever deletes a row of the snapshot then leaves its file alone.
        with store.files.holding() as renew:
            with _snapshot(engine) as (connection, schema):
                check_storage(store)
                revision = connection.scalar(select(schema.tables["alembic_version"]))
                manifest = {"format": FORMAT, "revision": revision, "time": started, "mark": stored_mark(store.files)}
                archive.writestr(MANIFEST, json.dumps(manifest))
                tables = [table for name, table in schema.tables.items() if name not in LEFT_OUT]
                rows = sum(_write_rows(archive, connection, table, renew) for table in tables)
                projects = connection.scalars(select(schema.tables["projects"].c.id)).all()
                keys = {key for project in projects for key in store.files.keys(project) if not is_checkpoint(key)}
                keys -= orphans_among(keys, connection, schema)
            files = sum(_write_file(archive, store, key, renew) for key in sorted(keys))
    except BaseException:
        archive.fp = None  # Or it would write its directory as it closes, and a part would pass for the whole.
        raise
    archive.close()
    return {"rows": rows, "files": files}


@contextmanager
def _snapshot(engine: Engine) -> Iterator[tuple[Connection, MetaData]]:
    with engine.connect() as connection:
        if engine.name == "sqlite":
            connection.exec_driver_sql("BEGIN")
        else:
            connection.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)
        schema = MetaData()
        schema.reflect(connection)
        if "alembic_version" not in schema.tables:
            raise BackupError("The database holds no installation. Check NOVUM_DATA_DIR and NOVUM_DATABASE_URL.")
        yield connection, schema


def _write_rows(archive: zipfile.ZipFile, connection: Connection, table: Table, renew: Callable[[], None]) -> int:
    # JSON stays text, which keeps its null apart from NULL. SQLite holds a bare number as one, and a cast may round it.
    as_text = type_coerce if connection.dialect.name == "sqlite" else cast
    query = select(*(as_text(column, Text) if isinstance(column.type, JSON) else column for column in table.c))
    count = 0
    with archive.open(ROWS.format(table.name), "w", force_zip64=True) as member:
        member.write(_line(table.c.keys()))
        for rows in connection.execute(query.execution_options(yield_per=BATCH)).partitions():
            member.write(b"".join(_line(list(row)) for row in rows))
            count += len(rows)
            renew()
    return count


def _line(values: list[Any]) -> bytes:
    return json.dumps(values, default=_as_text).encode() + b"\n"


def _as_text(value: datetime | bytes) -> str:
    if isinstance(value, datetime):
        return (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)).isoformat()
    return b64encode(value).decode()


def _write_file(archive: zipfile.ZipFile, store: Store, key: str, renew: Callable[[], None]) -> bool:
    source = None
    with suppress(FileNotFoundError):  # Its deletion began before the hold, so the snapshot has no use for it.
        source = store.files.open(key)
    if source:
        # With a ZipInfo of its own it is stored as it is: photos do not shrink.
        with source, archive.open(zipfile.ZipInfo(FILES + key), "w", force_zip64=True) as member:
            while piece := source.read(PIECE):
                member.write(piece)
                renew()
    return source is not None
