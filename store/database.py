"""Connects to SQLite or Postgres, and brings the schema up to date."""

from typing import Any

from sqlalchemy import Double, Engine, create_engine, event, func, select
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement
lazy from alembic import command, config

MIGRATION_LOCK = int.from_bytes(b"novum")
SQLITE_PATIENCE = 120  # Seconds to wait for the one writer, which may be saving a large result.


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


def connect(url: str) -> Engine:
    if not url.startswith("sqlite"):
        return create_engine(url.replace("postgres://", "postgresql://", 1), pool_pre_ping=True, hide_parameters=True)
    engine = create_engine(url, connect_args={"timeout": SQLITE_PATIENCE}, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")

    return engine


def migrate(engine: Engine) -> None:
    """Upgrade in one transaction, under a lock, since the API and its workers may start together."""
    with engine.begin() as connection:
        if engine.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", "novum.migrations:")
        command.upgrade(settings, "head")
