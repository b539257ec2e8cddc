"""`novum restore`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from novum.store.restore import restore
from novum.worker.settings import Settings


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="What `novum backup` wrote.")


def run(given: Namespace, settings: Settings) -> None:
    counts = restore(settings.files(), settings.engine(), given.file)
    print("Restored {rows:,} rows and {files:,} files.".format(**counts))
