"""Tells the errors that pass by themselves from those that another try would repeat."""

from sqlalchemy import exc

from novum.store.files import StorageUnavailable

# Both drivers file these under OperationalError too: a limit of Postgres, and a statement that SQLite refuses.
LIMIT_EXCEEDED, BAD_STATEMENT = "54", "SQLITE_ERROR"


def is_outage(error: BaseException) -> bool:
    if isinstance(error, exc.OperationalError):
        code = getattr(error.orig, "sqlstate", None) or getattr(error.orig, "sqlite_errorname", "")
        return not code.startswith((LIMIT_EXCEEDED, BAD_STATEMENT))
    if isinstance(error, exc.DBAPIError):
        return error.connection_invalidated
    return isinstance(error, StorageUnavailable | exc.TimeoutError)
