"""The client's requests, which are tried again while the link or the service is down."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import httpx2

TIMEOUT_SECONDS, LONGEST_PAUSE = 60, 30
PASSING = (408, 423, 429, 502, 503, 504)


class NovumError(OSError):
    """The service refused with `status`, or could not be reached. The message says what to change."""

    def __init__(self, message: str, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after


class Connection:
    """`patience` is how long to go on trying, in seconds. `on_trouble` hears of each failure that is tried again."""

    def __init__(self, url: str, key: str, patience: float, on_trouble: Callable[[NovumError], object]) -> None:
        try:
            headers = {b"Authorization": f"Bearer {key.strip()}".encode()}
            self.http = httpx2.Client(base_url=url, headers=headers, timeout=TIMEOUT_SECONDS)
        except httpx2.InvalidURL as error:
            raise NovumError(f"{url} is no address: {error}") from error
        if self.http.base_url.scheme not in ("http", "https"):
            raise NovumError(f"{url} is no address. Begin it with https:// or http://.")
        if not (key.strip() and key.strip().isprintable()):
            raise NovumError("The key is empty, or holds a line break.")
        self.patience, self.on_trouble, self.reached = patience, on_trouble, False

    @contextmanager
    def stream(self, method: str, path: str, **parts: Any) -> Iterator[httpx2.Response]:
        """Make one request, and give its answer if that is a success."""
        try:
            with self.http.stream(method, path, **parts) as reply:
                self.reached = True
                if not reply.is_success:
                    raise _refusal(reply)
                if reply.headers.get("Content-Type", "").startswith("text/html") and not path.endswith(".html"):
                    raise NovumError(f"{reply.url} is a web page. Check the address, or sign in to the network.", 200)
                yield reply
        except httpx2.TransportError as error:
            self.reached |= not isinstance(error, httpx2.ConnectError)
            raise NovumError(f"{self.http.base_url} does not answer: {str(error) or type(error).__name__}") from error

    def once(self, method: str, path: str, **parts: Any) -> httpx2.Response:
        with self.stream(method, path, **parts) as reply:
            reply.read()
        return reply

    def request(self, method: str, path: str, **parts: Any) -> httpx2.Response:
        """Only for a request that does no harm if it arrives twice."""
        return self.persist(lambda: self.once(method, path, **parts))

    def persist[T](self, attempt: Callable[[], T], *also: int) -> T:
        """Repeat an attempt while its failure may pass. An address that has never answered is taken to be wrong."""
        deadline, longest = None, 0.1
        while True:
            try:
                return attempt()
            except NovumError as error:
                deadline, longest = deadline or time.monotonic() + self.patience, min(2 * longest, LONGEST_PAUSE)
                # At random, so that the phones of a team do not all come back at once.
                pause = error.retry_after or random.uniform(longest / 2, longest)
                may_pass = self.reached and error.status in (None, *PASSING, *also)
                if not may_pass or time.monotonic() + pause > deadline:
                    raise
                self.on_trouble(error)
                time.sleep(pause)


def _refusal(reply: httpx2.Response) -> NovumError:
    detail = f"{reply.request.url} answers {reply.status_code} {reply.reason_phrase}. Check the address."
    if reply.headers.get("Content-Type") == "application/problem+json" and reply.read():
        detail = reply.json()["detail"]
    wait = reply.headers.get("Retry-After", "")
    return NovumError(detail, reply.status_code, int(wait) if wait.isdecimal() else 0)
