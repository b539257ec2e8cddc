"""The process that runs jobs, so that one can crash or be stopped without harm to its worker."""

import logging
import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

import psutil
from structlog.contextvars import bind_contextvars

from novum.ml.methods import load_method
from novum.ml.options import Options
from novum.store.files import DISK_FULL
from novum.store.leases import Lease, LeaseLost
from novum.store.outages import is_outage
from novum.worker import logs
from novum.worker.settings import Settings
lazy from novum.worker.attempt import Attempts

IDLE_SECONDS = 1
NICENESS = 10  # A job takes every core, and the API on its machine must still answer at once.

log = logging.getLogger(__name__)


class ChildCrashed(Exception):
    """The attempt ended without ending its job. The message says how."""


class Interrupted(Exception):
    """The attempt lost the database or the storage, which is no fault of its job."""


class Child:
    """Started ahead of its first job, since its imports take seconds."""

    def __init__(self, settings: Settings) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, their_end = context.Pipe()
        arguments = their_end, settings, logging.getLevelName(log.getEffectiveLevel())
        self.process = context.Process(target=_serve, args=arguments, name="novum-job", daemon=True)
        self.process.start()
        their_end.close()

    def begin(self, lease: Lease) -> None:
        with suppress(OSError):  # `finished` reports a process that has died.
            self.pipe.send(lease)

    def finished(self, timeout: float) -> bool:
        """Wait for the attempt to end. Raises `ChildCrashed` or `Interrupted`."""
        try:
            if not self.pipe.poll(timeout):
                return False
            failure = self.pipe.recv()
        except EOFError, OSError:
            self.process.join()
            code = self.process.exitcode or 0
            cause = f"its process ended with {signal.Signals(-code).name if code < 0 else f'exit code {code}'}"
            if code == -signal.SIGKILL:
                cause += ", which usually means that the machine ran out of memory"
            failure = ChildCrashed(cause)
        if failure:
            raise failure
        return True

    def memory(self) -> int:
        """Count the bytes that it holds itself. Mapped files do not count, since the system can drop them."""
        with suppress(psutil.Error):
            usage = psutil.Process(self.process.pid).memory_info()
            return usage.rss - getattr(usage, "shared", 0)
        return 0

    def kill(self) -> None:
        self.process.kill()
        self.process.join()


def _serve(pipe: Connection, settings: Settings, log_level: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the worker too, which hands the job back.
    os.nice(NICENESS)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    logs.configure(log_level)
    attempts = Attempts(settings)
    load_method(Options.method)
    with suppress(EOFError, OSError):
        while True:
            if not pipe.poll(IDLE_SECONDS):
                attempts.close()
            lease = pipe.recv()
            bind_contextvars(job_id=lease.job_id, attempt=lease.attempt)
            pipe.send(_failure_of(attempts, lease))


def _failure_of(attempts: Attempts, lease: Lease) -> Exception | None:
    try:
        with suppress(LeaseLost):
            attempts.run(lease)
    except Exception as error:
        attempts.close()
        if is_outage(error):
            return Interrupted(str(error.__cause__ or error))
        log.exception("The job crashed")
        if isinstance(error, OSError) and error.errno in DISK_FULL:
            return ChildCrashed("the disk was full. Delete jobs or ask the operator for more room, and start it again")
        return ChildCrashed(logs.without_passwords(f"it raised {type(error).__name__}: {error}"))
    return None


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
