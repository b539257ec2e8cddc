"""Claims tasks and sees each to its end. The embedded worker and Celery's task both call `Runner.drain`."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import monotonic

import psutil
from structlog.contextvars import bound_contextvars

from novum.store import leases, workers
from novum.store.files import StorageUnavailable
from novum.store.jobs import clear_leftovers
from novum.store.orphans import check_storage
from novum.store.outages import is_outage
from novum.store.tables.base import new_id
from novum.worker import chores
from novum.worker.child import Child, ChildCrashed, Interrupted
from novum.worker.settings import Settings

RENEW_SECONDS = 0.5  # Also how soon a cancelled job stops.
RETRY_SECONDS, LONGEST_PAUSE = 1.0, 60.0
SHARE_OF_MEMORY = 0.9

log = logging.getLogger(__name__)


class OverLimit(Exception):
    """The job took more time or memory than it may, and would do so again."""


class Runner:
    def __init__(self, settings: Settings) -> None:
        self.id, self.settings, self.store = new_id(), settings, settings.store(for_worker=True)
        self.max_memory = settings.max_job_memory_bytes or int(SHARE_OF_MEMORY * psutil.virtual_memory().total)
        self.child = Child(settings)
        self.trouble: str | None = None
        self.pause = RETRY_SECONDS
        self.busy, self.checking_in = threading.Lock(), threading.Lock()
        self.woken, self.stopping = threading.Event(), threading.Event()

    def start(self) -> None:
        """Look for work every second besides, since a wake-up may be lost and a lease runs out with none."""
        chores.attempt(self._check_in)
        log.info("Worker started", extra={"worker_id": self.id})
        chores.repeat(self._check_in, self.settings.lease_seconds / workers.BEATS_A_LEASE, self.stopping)
        chores.repeat(self.drain, RETRY_SECONDS, self.stopping, self.woken)

    def drain(self) -> None:
        """Run tasks until none is free."""
        with self.busy:
            while not self.stopping.is_set() and (lease := self._claim()):
                with bound_contextvars(job_id=lease.job_id, attempt=lease.attempt):
                    log.info("Task claimed", extra={"shard": lease.shard})
                    with suppress(leases.LeaseLost):
                        self._run(lease)
                    log.info("Task left")
                    if lease.shard is None and self.child.memory() > self.max_memory / 2:
                        self._replace_child()  # What one job leaves behind must not count against the next.
                    clear_leftovers(self.store, lease.project_id, lease.job_id)

    def stop(self) -> None:
        """Hand a running job back to the queue, and end the child."""
        self.stopping.set()
        self.woken.set()
        with self.busy, self.checking_in:
            self.child.kill()
            chores.attempt(partial(workers.check_out, self.store, self.id))

    def _check_in(self) -> None:
        with self.checking_in:
            if not self.stopping.is_set():
                workers.check_in(self.store, self.id, self.settings.lease_seconds, self.trouble)
        if self.settings.alive_file:
            self.settings.alive_file.touch()

    def _claim(self) -> leases.Lease | None:
        if not leases.has_work(self.store) or not self._has_storage():
            return None
        self._check_in()
        return leases.claim(self.store, self.settings.lease_seconds, self._insist)

    def _has_storage(self) -> bool:
        try:
            check_storage(self.store)
            self.trouble = None
        except StorageUnavailable as error:
            log.warning("Taking no job without the storage", extra={"cause": str(error.__cause__ or error)})
            self.trouble = workers.OUTAGE
        return not self.trouble

    def _run(self, lease: leases.Lease) -> None:
        if not self.child.process.is_alive():
            self.child = Child(self.settings)
        self.child.begin(lease)
        try:
            self._watch(lease)
            self.pause = RETRY_SECONDS
        except Interrupted as outage:
            log.warning("An outage interrupted the job, which loses no try", extra={"cause": str(outage)})
            self._insist(partial(leases.release, self.store, lease))
            # Longer each time, since a storage that can be read may still refuse every write.
            self.trouble = workers.OUTAGE
            self.stopping.wait(self.pause)
            self.trouble, self.pause = None, min(2 * self.pause, LONGEST_PAUSE)
        except ChildCrashed as crash:
            log.warning("The attempt crashed", extra={"cause": str(crash)})
            self._replace_child()
            # A signal to stop that was sent to the whole group may reach the child first.
            cause = None if self.stopping.wait(RENEW_SECONDS) else str(crash)
            self._insist(lambda: leases.release(self.store, lease, cause if self._has_storage() else None))
        except OverLimit as excess:
            self._replace_child()
            self._insist(partial(leases.fail, self.store, lease, str(excess)))
        except leases.LeaseLost:
            self.pause = RETRY_SECONDS
            # The child ends the lease itself when it saves its result, and is then worth keeping warm.
            with suppress(ChildCrashed, Interrupted):
                if self.child.finished(RENEW_SECONDS):
                    return
            self._replace_child()
        except Exception:
            self._replace_child()  # Or it would answer for this task when asked about the next.
            raise

    def _watch(self, lease: leases.Lease) -> None:
        tick = monotonic()
        while not self.child.finished(RENEW_SECONDS):
            if self.stopping.is_set():
                self.child.kill()
                leases.release(self.store, lease)
                return
            if self.child.memory() > self.max_memory:
                raise OverLimit(
                    f"The job needed more than {self.max_memory:,} bytes of memory (NOVUM_MAX_JOB_MEMORY_BYTES). "
                    "Send fewer images, lower image_size, or ask the operator for more."
                )
            before, tick = tick, monotonic()
            try:
                # Time in which the machine slept is not work.
                worked = leases.renew(self.store, lease, min(tick - before, lease.seconds))
            except Exception as error:
                if not is_outage(error):
                    raise
                continue
            if worked > self.settings.max_job_seconds:
                raise OverLimit(
                    f"The job ran for more than its time limit of {self.settings.max_job_seconds:,g} seconds "
                    "(NOVUM_MAX_JOB_SECONDS). Send fewer images, choose fewer epochs, or ask the operator for more."
                )

    def _insist(self, change: Callable[[], None]) -> None:
        """Wait out an outage, since a lease that is left to run out counts as a crash."""
        while True:
            try:
                return change()
            except Exception as error:
                if not is_outage(error) or self.stopping.wait(RETRY_SECONDS):
                    raise

    def _replace_child(self) -> None:
        self.child.kill()
        self.child = Child(self.settings)
