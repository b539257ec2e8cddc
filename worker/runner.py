"""Claims tasks and sees each to its end. The embedded worker and Celery's task both call `Runner.drain`."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress

from sqlalchemy.exc import OperationalError

from novum.store import leases
from novum.store.jobs import clear_leftovers
from novum.worker.child import Child, ChildCrashed
from novum.worker.settings import Settings

RENEW_SECONDS = 0.5  # Also how soon a cancelled job stops.
SWEEP_SECONDS = 1.0

log = logging.getLogger(__name__)


class Runner:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.store = settings, settings.store()
        self.child = Child(settings)
        self.busy = threading.Lock()
        self.woken, self.stopping = threading.Event(), threading.Event()

    def drain(self) -> None:
        """Run tasks until none is free."""
        with self.busy:
            while not self.stopping.is_set() and (lease := leases.claim(self.store, self.settings.lease_seconds)):
                log.info("Job %s: attempt %d", lease.job_id, lease.attempt)
                with suppress(leases.LeaseLost):
                    self._run(lease)
                clear_leftovers(self.store, lease.project_id, lease.job_id)

    def sweep_in_background(self, on_work: Callable[[], None]) -> None:
        """Call `on_work` whenever this worker idles beside a free task, whose wake-up was lost or lease ran out."""

        def sweep() -> None:
            while not self.stopping.is_set():
                try:
                    waiting = leases.has_work(self.store)
                    if self.settings.alive_file:
                        self.settings.alive_file.touch()
                    if waiting and not self.busy.locked():
                        on_work()
                except Exception:
                    log.exception("Could not look for work; trying again")
                self.woken.wait(SWEEP_SECONDS)
                self.woken.clear()

        threading.Thread(target=sweep, name="novum-sweeper", daemon=True).start()

    def stop(self) -> None:
        """Hand a running job back to the queue, and end the child."""
        self.stopping.set()
        self.woken.set()
        with self.busy:
            self.child.kill()

    def _run(self, lease: leases.Lease) -> None:
        if not self.child.process.is_alive():
            self.child = Child(self.settings)
        self.child.begin(lease)
        try:
            while not self.child.finished(RENEW_SECONDS):
                if self.stopping.is_set():
                    self.child.kill()
                    leases.release(self.store, lease)
                    return
                with suppress(OperationalError):  # The database may be back before the lease runs out.
                    leases.renew(self.store, lease)
        except ChildCrashed as crash:
            self._replace_child()
            leases.release(self.store, lease, None if self.stopping.is_set() else str(crash))
        except leases.LeaseLost:
            # The child ends the lease itself when it saves its result, and is then worth keeping warm.
            with suppress(ChildCrashed):
                if self.child.finished(RENEW_SECONDS):
                    return
            self._replace_child()
        except Exception:
            self._replace_child()  # Or it would answer for this task when asked about the next.
            raise

    def _replace_child(self) -> None:
        self.child.kill()
        self.child = Child(self.settings)
