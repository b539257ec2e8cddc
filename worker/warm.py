"""The process that keeps models warm, so that the API loads none and survives whatever an image does to a decoder."""

import logging
import multiprocessing
import signal
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

lazy from threadpoolctl import threadpool_limits

from novum.worker.settings import Settings
lazy from novum.worker.identifier import Identifier

PATIENCE_SECONDS = 600  # The first call on a machine may fetch and compile an encoder.

log = logging.getLogger(__name__)


class ProcessLost(Exception):
    """The process died twice on one call, or did not answer."""


class WarmProcess:
    """Calls the methods of an `Identifier`, for one thread at a time. It starts when a call finds none."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.running: tuple[BaseProcess, Connection] | None = None

    def call(self, method: str, *arguments: Any) -> Any:
        for _ in range(2):
            process, pipe = self.running = self.running or self._start()
            try:
                pipe.send((method, arguments))
                if not pipe.poll(PATIENCE_SECONDS):
                    self.stop()
                    break
                answer = pipe.recv()
            except EOFError, OSError:
                self.stop()
                log.warning("The identify process ended with exit code %s", process.exitcode)
                continue
            if isinstance(answer, Exception):
                raise answer
            return answer
        raise ProcessLost

    def stop(self) -> None:
        if self.running:
            (process, pipe), self.running = self.running, None
            process.kill()
            process.join()
            pipe.close()

    def _start(self) -> tuple[BaseProcess, Connection]:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs, self.settings), name="novum-identify", daemon=True)
        process.start()
        theirs.close()
        return process, ours


def _serve(pipe: Connection, settings: Settings) -> None:
    """Answer until the API closes the pipe, or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the API's to handle.
    identifier = Identifier(settings)
    threadpool_limits(1, "blas")  # The products are small, and threads that wait for a job's core only slow them.
    with suppress(EOFError, ConnectionError):
        while True:
            method, arguments = pipe.recv()
            try:
                answer = getattr(identifier, method)(*arguments)
            except Exception as error:
                error.add_note(traceback.format_exc())
                answer = error
            pipe.send(answer)
