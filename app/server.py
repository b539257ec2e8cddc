"""Puts the API on a socket."""

import socket
import sys
from typing import override

import uvicorn

from novum.app.api import create_app
from novum.app.auth import api_key, key_file
from novum.app.observer import Observer
from novum.app.options import BadOptions
from novum.worker import logs
from novum.worker.settings import Settings


class Server(uvicorn.Server):
    @override
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Hand the job back and end the event streams now, and not after the wait for open requests."""
        self.config.app.app.state.shutdown.set()  # type: ignore[union-attr]
        await super().shutdown(sockets)


def server(settings: Settings, log_level: str | None = None) -> uvicorn.Server:
    logs.configure(log_level or settings.log_level)
    settings.upgrade_database()
    # Around the whole app, so that an answer of 500 has its id too. uvicorn's own log would hold each query.
    app = Observer(create_app(settings))
    return Server(uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=10))


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise BadOptions(f"Novum cannot listen there: {error.strerror}. Choose another --port or --host.") from error
    # asyncio sets this only on sockets of its own making. Without it every reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def where_the_key_is(settings: Settings) -> str:
    if settings.api_key:
        return "The API key is NOVUM_API_KEY."
    # Only a terminal sees the key: anything else may be a log.
    return f"The API key is in {key_file(settings)}" + (f": {api_key(settings)}" if sys.stdout.isatty() else "")
