"""`novum worker`."""

from argparse import Namespace

from novum.app.options import BadOptions
from novum.worker import logs
from novum.worker.queue import Queue
from novum.worker.settings import Settings


def run(given: Namespace, settings: Settings) -> None:
    if not settings.broker_url:
        raise BadOptions(
            "Set NOVUM_BROKER_URL, such as redis://localhost:6379/0. Without it, `novum serve` runs the jobs."
        )
    logs.configure(settings.log_level)
    settings.upgrade_database()
    Queue(settings.broker_url).work(settings)
