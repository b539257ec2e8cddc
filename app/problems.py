"""Errors as RFC 9457 problem documents. Each is named for the fact, and says what to change."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, ClassVar

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

MEDIA_TYPE = "application/problem+json"


class ProblemDocument(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


class Problem(HTTPException):
    status: ClassVar[HTTPStatus]
    extra_headers: ClassVar[dict[str, str]] = {}

    def __init__(self, detail: str) -> None:
        super().__init__(self.status, detail, self.extra_headers)


class NotSignedIn(Problem):
    """The key is missing or wrong."""

    status = HTTPStatus.UNAUTHORIZED
    extra_headers: ClassVar = {"WWW-Authenticate": "Bearer"}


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


def documented(*problems: type[Problem]) -> dict[int | str, dict[str, Any]]:
    """Describe a route's problems for OpenAPI."""
    content = {MEDIA_TYPE: {"schema": ProblemDocument.model_json_schema()}}
    return {problem.status.value: {"description": problem.__doc__, "content": content} for problem in problems}


def answer_with_problems(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> JSONResponse:
        bare = error.detail == HTTPStatus(error.status_code).phrase
        detail = (
            f"{error.detail}: {request.method} {request.url.path}. /docs lists the routes." if bare else error.detail
        )
        return _problem(error.status_code, detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        return _problem(InvalidRequest.status, " ".join(f"{e['loc'][-1]}: {e['msg']}." for e in error.errors()))

    @app.exception_handler(Exception)
    async def broken(_: Request, __: Exception) -> JSONResponse:
        return _problem(HTTPStatus.INTERNAL_SERVER_ERROR, "The server failed, and its log says why. Try again later.")


def _problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    document = ProblemDocument(title=HTTPStatus(status).phrase, status=status, detail=detail)
    return JSONResponse(document.model_dump(), status, headers, MEDIA_TYPE)
