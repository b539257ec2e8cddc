"""The Celery side. A message only says "look for work": the database holds the work itself."""

import logging

from celery import Celery, signals
from kombu.exceptions import OperationalError

from novum.worker.runner import Runner
from novum.worker.settings import Settings

WAKE = "novum.wake"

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

    def wake(self) -> None:
        try:
            self.celery.send_task(WAKE, retry=False)
        except OperationalError as error:
            log.warning("The broker took no wake-up, so a worker's sweep will find the job: %s", error)

    def work(self, settings: Settings) -> None:
        """Run a worker until it is told to stop."""
        runner = Runner(settings)

        def wake() -> None:
            runner.drain()

        self.celery.task(wake, name=WAKE, shared=False)
        signals.worker_shutting_down.connect(lambda **_: runner.stopping.set(), weak=False)
        runner.sweep_in_background(self.wake)
        try:
            options = ["--pool=threads", "--concurrency=1", "--loglevel=INFO", "--without-mingle", "--without-gossip"]
            self.celery.worker_main(["--quiet", "worker", *options])
        finally:
            runner.stop()
