"""Connects to SQLite or Postgres, and brings the schema up to date."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, Double, Engine, create_engine, event, func, select, text
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm import Session
from sqlalchemy.sql.functions import FunctionElement
lazy from alembic import command, config, script

MIGRATION_LOCK = int.from_bytes(b"novum")
SQLITE_PATIENCE = 120  # Seconds to wait for the one writer, which may be saving a large result.
# Without these, a server that vanishes from the network holds a caller for a quarter of an hour or more.
POSTGRES_PATIENCE = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 30_000}
CONNECTIONS = 20


class Clock(FunctionElement[float]):
    """Seconds since 1970 on the database's clock, which all workers share."""

    type = Double()
    inherit_cache = True


@compiles(Clock, "postgresql")
def _postgres_clock(*_: Any, **__: Any) -> str:
    return "CAST(EXTRACT(EPOCH FROM clock_timestamp()) AS DOUBLE PRECISION)"


@compiles(Clock, "sqlite")
def _sqlite_clock(*_: Any, **__: Any) -> str:
    return "((julianday('now') - julianday('1970-01-01')) * 86400)"


def connect(url: str, lease_seconds: float = 0) -> Engine:
    """A worker gives its lease. Postgres ends a transaction that idles as long, so a frozen worker keeps no lock."""
    sqlite = url.startswith("sqlite")
    engine = create_engine(
        url.replace("postgres://", "postgresql://", 1),
        connect_args={"timeout": SQLITE_PATIENCE} if sqlite else POSTGRES_PATIENCE,
        pool_size=CONNECTIONS,
        pool_pre_ping=not sqlite,
        hide_parameters=True,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        if sqlite:
            connection.executescript("PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
            if lease_seconds:  # For saving large results. The API has too many connections to give each as much.
                connection.execute("PRAGMA cache_size = -32768")
        elif lease_seconds:
            connection.execute(f"SET idle_in_transaction_session_timeout = {round(1000 * lease_seconds)}")
            connection.commit()

    return engine


def erase_log(session: Session) -> None:
    """Empty SQLite's log, which still holds deleted rows. It stops all writers, so it hardly waits for readers."""
    if session.get_bind().dialect.name == "sqlite":
        session.execute(text("PRAGMA busy_timeout = 1000"))
        try:
            session.execute(text("PRAGMA wal_checkpoint(TRUNCATE)"))
        finally:
            session.execute(text(f"PRAGMA busy_timeout = {1000 * SQLITE_PATIENCE}"))


@contextmanager
def changing_schema(engine: Engine) -> Iterator[Connection]:
    """One transaction, under a lock, since the API and its workers may start together."""
    with engine.begin() as connection:
        if engine.name == "sqlite":
            # To alter a table is to copy and drop it, and the drop would delete every row that refers to it.
            connection.detach()
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))
        yield connection


def _alembic(connection: Connection | None = None) -> config.Config:
    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "novum.migrations:")
    return settings


def revisions() -> list[str]:
    return [each.revision for each in script.ScriptDirectory.from_config(_alembic()).walk_revisions()]


def upgrade(connection: Connection, revision: str = "head") -> None:
    command.upgrade(_alembic(connection), revision)


def migrate(engine: Engine) -> None:
    with changing_schema(engine) as connection:
        upgrade(connection)
