"""The words of tus 1.0, the protocol for resumable uploads: https://tus.io/protocols/resumable-upload."""

from base64 import b64decode
from datetime import UTC
from email.utils import format_datetime
from http import HTTPStatus
from typing import ClassVar, Literal, override

from fastapi import Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, Field
from starlette.datastructures import MutableHeaders
from starlette.types import Message, Receive, Scope, Send

from novum.app.bodies import BINARY, Body, file_name
from novum.app.problems import MEDIA_TYPE, Problem, ProblemDocument
from novum.store.tables.jobs import Upload

VERSION = "1.0.0"
EXTENSIONS = "creation,creation-with-upload,expiration,termination,checksum"
ALGORITHMS = ("sha1", "sha256", "md5")
BYTES = "application/offset+octet-stream"
OPENAPI = {"requestBody": {"content": {BYTES: {"schema": BINARY}}}}


class BadHeader(Problem):
    """A header of the protocol is missing or cannot be read."""

    status = HTTPStatus.BAD_REQUEST


class WrongVersion(Problem):
    """`Tus-Resumable` is not 1.0.0."""

    status = HTTPStatus.PRECONDITION_FAILED
    extra_headers: ClassVar = {"Tus-Version": VERSION}


class WrongMediaType(Problem):
    """The body is not `application/offset+octet-stream`."""

    status = HTTPStatus.UNSUPPORTED_MEDIA_TYPE


class ChecksumMismatch(Exception):
    """The body differs from its Upload-Checksum, and was not kept. Send it again."""

    status = 460  # The protocol's own, which a `Problem` cannot carry.


class Route(APIRoute):
    """Names the version in every answer, errors included."""

    @override
    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_version(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Tus-Resumable"] = VERSION
            await send(message)

        try:
            await super().handle(scope, receive, send_with_version)
        except ChecksumMismatch as error:
            document = ProblemDocument(title="Checksum Mismatch", status=error.status, detail=str(error.__doc__))
            answer = Response(document.model_dump_json(), error.status, media_type=MEDIA_TYPE)
            await answer(scope, receive, send_with_version)


class Sending(BaseModel):
    tus_resumable: str = Field("", description=f"`{VERSION}`.")
    upload_checksum: str = Field("", description=f"Of this body: one of {', '.join(ALGORITHMS)}, a space, and base64.")

    def checked(self, body: Body) -> tuple[str, bytes] | None:
        """Refuse a request that breaks the protocol, and return its body's checksum."""
        if self.tus_resumable != VERSION:
            raise WrongVersion(f"Send the header `Tus-Resumable: {VERSION}`.")
        if not body.is_empty and body.media_type != BYTES:
            raise WrongMediaType(f"Send the bytes with `Content-Type: {BYTES}`.")
        if not self.upload_checksum:
            return None
        algorithm, _, encoded = self.upload_checksum.partition(" ")
        if algorithm not in ALGORITHMS:
            raise BadHeader(f"Upload-Checksum names {algorithm!r}. Use one of {', '.join(ALGORITHMS)}.")
        return algorithm, _decoded(encoded, "Upload-Checksum")


class Creating(Sending):
    upload_length: int | None = Field(None, ge=0, description="Of the whole file, in bytes. Required.")
    upload_metadata: str = Field("", max_length=4096, description="`filename` names the job.")

    def name(self) -> str | None:
        pairs = (pair.strip().partition(" ") for pair in self.upload_metadata.split(","))
        metadata = {key: _decoded(value, "Upload-Metadata") for key, _, value in pairs}
        return file_name(metadata.get("filename") or metadata.get("name"))


class Appending(Sending):
    upload_offset: int | None = Field(None, ge=0, description="Where this body belongs, as HEAD says. Required.")


class Overriding(Appending):
    x_http_method_override: Literal["HEAD", "PATCH", "DELETE"]


def state(upload: Upload) -> dict[str, str]:
    """Return the headers that tell a client where an upload stands."""
    headers = {"Upload-Offset": str(upload.received), "Upload-Length": str(upload.size), "Cache-Control": "no-store"}
    if upload.expires_at:
        headers["Upload-Expires"] = format_datetime(upload.expires_at.astimezone(UTC), usegmt=True)
    return headers


def _decoded(text: str, header: str) -> bytes:
    try:
        return b64decode(text, validate=True)
    except ValueError as error:
        raise BadHeader(f"{header} holds a value that is not base64.") from error
