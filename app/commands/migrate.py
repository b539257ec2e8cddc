"""`novum migrate`."""

from argparse import Namespace

from novum.worker.settings import Settings


def run(given: Namespace, settings: Settings) -> None:
    settings.upgrade_database()
