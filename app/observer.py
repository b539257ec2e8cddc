"""Gives each request an id, a line in the log and a count in the metrics."""

import logging
from dataclasses import dataclass
from http import HTTPMethod, HTTPStatus
from time import perf_counter

from prometheus_client import Counter, Histogram
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from structlog.contextvars import bind_contextvars, clear_contextvars

from novum.store.orphans import ID
from novum.store.tables.base import new_id

REQUESTS = Counter("novum_requests", "Requests answered.", ["method", "route", "status"])
SECONDS = Histogram("novum_request_seconds", "Time until the answer begins.", ["method", "route"])

log = logging.getLogger(__name__)


@dataclass
class Observer:
    """Records a route's template, and no path, query or header: those may hold secrets, and labels must stay few."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        request_id, started = new_id(), perf_counter()
        clear_contextvars()
        bind_contextvars(request_id=request_id)

        async def send_observed(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["X-Request-ID"] = request_id
                _record(scope, message["status"], headers.get("location", ""), perf_counter() - started)
            await send(message)

        await self.app(scope, receive, send_observed)


def _record(scope: Scope, status: int, location: str, seconds: float) -> None:
    method = scope["method"] if scope["method"] in HTTPMethod else "other"
    route = getattr(scope.get("route"), "path", "other")
    REQUESTS.labels(method, route, status).inc()
    SECONDS.labels(method, route).observe(seconds)
    facts = {"method": method, "route": route, "status": status, "ms": round(1000 * seconds, 1)}
    if caller := scope.get("state", {}).get("caller"):
        facts |= {"project": caller.project_id, "key_id": caller.key_id}
        if route.startswith("/jobs/{id}") and status != HTTPStatus.NOT_FOUND:
            if ID.fullmatch(job_id := scope["path_params"]["id"]):  # Anything else may be a key, given in error.
                facts["job_id"] = job_id
        elif route == "/jobs" and location:
            facts["job_id"] = location.rpartition("/")[2]
    log.info("Request answered", extra=facts)
