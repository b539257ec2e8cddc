"""The Celery side. A message only says "look for work": the database holds the work itself."""

import logging
import signal
import sys
from contextlib import suppress
from threading import Thread

from celery import Celery, signals
from kombu.connection import Connection
from kombu.exceptions import OperationalError

from novum.worker import chores
from novum.worker.runner import Runner
from novum.worker.settings import Settings

WAKE = "novum.wake"
PATIENCE_SECONDS = 2

log = logging.getLogger(__name__)


class Queue:
    def __init__(self, broker_url: str) -> None:
        self.celery = Celery("novum", broker=broker_url, set_as_current=False)
        # Acknowledged early, one at a time, and with no result: the lease does the retrying.
        self.celery.conf.update(
            task_default_queue="novum",
            task_ignore_result=True,
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
            broker_connection_max_retries=None,
        )

    def _connection(self) -> Connection:
        """One that gives up at once, so that a broker that is down or hangs holds none of the API's threads."""
        patience = {"max_retries": 0, "socket_timeout": PATIENCE_SECONDS, "socket_connect_timeout": PATIENCE_SECONDS}
        return self.celery.connection_for_write(transport_options=patience)

    def check(self) -> None:
        with self._connection() as connection:
            connection.ensure_connection(max_retries=0)

    def wake(self) -> None:
        try:
            with self._connection() as connection:
                self.celery.send_task(WAKE, retry=False, connection=connection)
        except OperationalError as error:
            log.warning("The broker took no wake-up, so a worker will find the job itself", extra={"cause": str(error)})

    def work(self, settings: Settings) -> None:
        """Run a worker until it is told to stop."""
        runner = Runner(settings)

        def wake() -> None:
            chores.attempt(runner.drain)

        self.celery.task(wake, name=WAKE, shared=False)
        signals.setup_logging.connect(lambda **_: None, weak=False)  # Celery then leaves the logs as they are.
        # Celery misses a signal that comes while it starts, so it gets a thread, and the signals stay here.
        options = ["--quiet", "worker", "--pool=threads", "--concurrency=1", "--without-mingle", "--without-gossip"]
        consumer = Thread(target=self.celery.worker_main, args=(options,), name="novum-celery", daemon=True)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            with suppress(KeyboardInterrupt):
                runner.start()
                consumer.start()
                consumer.join()
                sys.exit("Error: Celery stopped. Check NOVUM_BROKER_URL.")
        finally:
            runner.stop()
