"""Errors as RFC 9457 problem documents. Each is named for the fact, and says what to change."""

import json
import logging
import os
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, ClassVar

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from sqlalchemy import exc
from starlette.exceptions import HTTPException

from novum.store import files

MEDIA_TYPE = "application/problem+json"
OUTAGES = (OSError, files.StorageUnavailable, exc.OperationalError, exc.InterfaceError, exc.TimeoutError)
OUTAGE_SECONDS = 5
# In the words of the system, which Postgres and the object stores pass on, and in SQLite's.
DISK_FULL = (*map(os.strerror, files.DISK_FULL), "database or disk is full")
MOST_FAULTS = 10

log = logging.getLogger(__name__)


class ProblemDocument(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


class Problem(HTTPException):
    status: ClassVar[HTTPStatus]
    extra_headers: ClassVar[dict[str, str]] = {}

    def __init__(self, detail: str, *, retry_after: int | None = None) -> None:
        wait = {"Retry-After": str(retry_after)} if retry_after else {}
        super().__init__(self.status, detail, self.extra_headers | wait)


class NotSignedIn(Problem):
    """The key is missing or wrong."""

    status = HTTPStatus.UNAUTHORIZED
    extra_headers: ClassVar = {"WWW-Authenticate": "Bearer"}


class NotAllowed(Problem):
    """The key lacks the scope."""

    status = HTTPStatus.FORBIDDEN


class JobNotFound(Problem):
    """No job has this id."""

    status = HTTPStatus.NOT_FOUND


class JobHasNoResult(Problem):
    """The job failed or was cancelled."""

    status = HTTPStatus.CONFLICT


class JobHasNoTree(Problem):
    """The job failed, was cancelled, or has no tree."""

    status = HTTPStatus.CONFLICT


class JobAlreadyEnded(Problem):
    """The job has succeeded or failed already."""

    status = HTTPStatus.CONFLICT


class UploadTooLarge(Problem):
    """The body is over the limit."""

    status = HTTPStatus.CONTENT_TOO_LARGE


class InvalidRequest(Problem):
    """A parameter, an option or the archive cannot be used."""

    status = HTTPStatus.UNPROCESSABLE_CONTENT


class TooManyRequests(Problem):
    """A rate or a quota is used up. Wait for `Retry-After` seconds."""

    status = HTTPStatus.TOO_MANY_REQUESTS


class Unavailable(Problem):
    """A part of the service is down or busy. Wait for `Retry-After` seconds."""

    status = HTTPStatus.SERVICE_UNAVAILABLE


class DiskFull(Problem):
    """The server has no room. What is stored already is unharmed."""

    status = HTTPStatus.INSUFFICIENT_STORAGE


ANYWHERE = (NotSignedIn, NotAllowed, UploadTooLarge, InvalidRequest, TooManyRequests, Unavailable, DiskFull)
"""What any route that takes a key may answer."""


def outage(error: Exception) -> Problem:
    """The cause goes only to the log, since it may name hosts and files."""
    cause = error.__cause__ or error
    log.error("A request met %s: %s", type(cause).__name__, cause)
    if any(words in str(cause) for words in DISK_FULL):
        return DiskFull("The server's disk is full. Delete jobs, or ask the operator for more room, and try again.")
    part = "database" if isinstance(error, exc.SQLAlchemyError) else "storage"
    return Unavailable(f"The {part} cannot be used just now. Try again shortly.", retry_after=OUTAGE_SECONDS)


def documented(*problems: type[Problem]) -> dict[int | str, dict[str, Any]]:
    """Describe a route's problems for OpenAPI."""
    content = {MEDIA_TYPE: {"schema": ProblemDocument.model_json_schema()}}
    return {problem.status.value: {"description": problem.__doc__, "content": content} for problem in problems}


def answer_with_problems(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        status, detail = error.status_code, error.detail
        if detail == HTTPStatus(status).phrase:
            detail = f"{detail}: {request.method} {request.url.path}. /docs lists the routes."
        elif status == HTTPStatus.BAD_REQUEST and not isinstance(error, Problem):  # FastAPI's parser gave up.
            status, detail = InvalidRequest.status, f"The body cannot be read: {error.__cause__ or detail}"
        return _problem(status, detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        faults = [f"{_field(fault['loc'])}: {fault['msg']}." for fault in error.errors()[:MOST_FAULTS]]
        return _problem(InvalidRequest.status, " ".join(faults))

    async def down(request: Request, error: Exception) -> Response:
        return await refused(request, outage(error))

    for kind in OUTAGES:
        app.add_exception_handler(kind, down)

    @app.exception_handler(exc.NoResultFound)
    async def gone(_: Request, __: Exception) -> Response:
        return _problem(HTTPStatus.NOT_FOUND, "It was deleted while this request was under way.")

    @app.exception_handler(Exception)
    async def broken(_: Request, __: Exception) -> Response:
        return _problem(HTTPStatus.INTERNAL_SERVER_ERROR, "The server failed, and its log says why. Try again later.")


def _field(location: tuple[str | int, ...]) -> str:
    """Name the field, and not a position in it."""
    return next(part for part in reversed(location) if isinstance(part, str))


def _problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    document = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    # As ASCII, since a detail may quote a lone surrogate.
    return Response(json.dumps(document), status, headers, MEDIA_TYPE)
