"""What holds for every request, whichever route takes it: safe headers, a bounded body, and CORS."""

from dataclasses import dataclass

from fastapi import FastAPI, Request
from fastapi.middleware.cors import CORSMiddleware
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from novum.app.auth import authenticate
from novum.app.problems import OUTAGES, UploadTooLarge, outage

MAX_JSON_BYTES = 2**23  # Room for a decision on 100,000 images.
MAX_SIGN_IN_BYTES = 2**12

SAFE_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def guard(app: FastAPI, cors_origins: str) -> None:
    app.add_middleware(KeyBeforeBody)
    app.add_middleware(SafeHeaders)
    if origins := [origin.strip().rstrip("/") for origin in cors_origins.split(",") if origin.strip()]:
        # With no credentials, a browser lets those sites send keys but never the page's cookie.
        app.add_middleware(
            CORSMiddleware, allow_origins=origins, allow_methods=["*"], allow_headers=["*"], expose_headers=["*"]
        )


@dataclass
class SafeHeaders:
    """Adds those of `SAFE_HEADERS` that a route has not set itself."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in SAFE_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await self.app(scope, receive, send_safely)


@dataclass
class KeyBeforeBody:
    """FastAPI reads a declared body into memory before it runs a route's checks. This checks the key first.

    A route that streams its own body has a caller by then, and sets its own limit.
    """

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] in ("GET", "HEAD"):
            await self.app(scope, receive, send)
            return
        request, limit, received = Request(scope), None, 0

        async def receive_checked() -> Message:
            nonlocal limit, received
            if limit is None and not hasattr(request.state, "caller"):
                limit = await _allowance(request)
                _check_size(int(request.headers.get("content-length", 0)), limit)
            message = await receive()
            if limit:
                received += len(message.get("body", b""))
                _check_size(received, limit)
            return message

        await self.app(scope, receive_checked, send)


async def _allowance(request: Request) -> int:
    if request.scope["route"].name == "sign_in":
        return MAX_SIGN_IN_BYTES
    try:
        await authenticate(request)
    except OUTAGES as error:
        raise outage(error) from error  # FastAPI would call it a body that cannot be parsed.
    return MAX_JSON_BYTES


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise UploadTooLarge(f"The body is over this route's limit of {limit:,} bytes. Send less at a time.")
