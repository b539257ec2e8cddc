"""The process that runs jobs, so that one can crash or be stopped without harm to its worker."""

import logging
import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

from novum.ml.methods import load_method
from novum.ml.options import Options
from novum.store.leases import Lease, LeaseLost
from novum.worker.settings import Settings
lazy from novum.worker.attempt import Attempts

IDLE_SECONDS = 1

log = logging.getLogger(__name__)


class ChildCrashed(Exception):
    """The attempt ended without ending its job. The message says how."""


class Child:
    """Started ahead of its first job, since its imports take seconds."""

    def __init__(self, settings: Settings) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, their_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(their_end, settings), name="novum-job", daemon=True)
        self.process.start()
        their_end.close()

    def begin(self, lease: Lease) -> None:
        with suppress(OSError):  # `finished` reports a process that has died.
            self.pipe.send(lease)

    def finished(self, timeout: float) -> bool:
        """Wait for the attempt to end. Raises `ChildCrashed`."""
        try:
            if not self.pipe.poll(timeout):
                return False
            error = self.pipe.recv()
        except EOFError, OSError:
            self.process.join()
            code = self.process.exitcode or 0
            error = f"its process ended with {signal.Signals(-code).name if code < 0 else f'exit code {code}'}"
            if code == -9:
                error += ", which usually means that the machine ran out of memory"
        if error:
            raise ChildCrashed(error)
        return True

    def kill(self) -> None:
        self.process.kill()
        self.process.join()


def _serve(pipe: Connection, settings: Settings) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the worker too, which hands the job back.
    threading.Thread(target=_die_with_parent, daemon=True).start()
    attempts = Attempts(settings)
    load_method(Options.method)
    with suppress(EOFError, OSError):
        while True:
            if not pipe.poll(IDLE_SECONDS):
                attempts.close()
            lease, failure = pipe.recv(), None
            try:
                attempts.run(lease)
            except LeaseLost:
                pass
            except Exception as error:
                log.exception("Job %s crashed", lease.job_id)
                failure = f"it raised {type(error).__name__}: {error}"
            pipe.send(failure)


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
