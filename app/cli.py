"""The `novum` command. Only the subcommand that was asked for is imported."""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from pydantic import ValidationError
lazy from sqlalchemy.exc import ArgumentError, OperationalError

from novum.app.options import BadOptions
from novum.intake.errors import UnreadableSource
from novum.ml.methods import UnsuitableCollection
from novum.worker.settings import Settings
lazy from novum.app.terminal import printable
lazy from novum.store.backup import BackupError
lazy from novum.store.files import StorageUnavailable
lazy from novum.worker.logs import without_passwords

COMMANDS = {
    "demo": "Run a sample job through the service.",
    "review": "Find the new classes in a folder where it lies, and open the review page.",
    "discover": "Find the new classes in an archive or a folder, with no server.",
    "inspect": "Say how an archive or a folder will be read, with no model.",
    "submit": "Send an archive or a folder to a service, and download the results.",
    "serve": "Start the API and the review page.",
    "worker": "Start a Celery worker, for Postgres and Redis.",
    "keys": "Create, list and revoke API keys.",
    "fetch": "Fetch and compile the models now, for use with no network.",
    "migrate": "Bring the database up to date.",
    "backup": "Save all records and files, while the service runs.",
    "restore": "Load a backup into an empty installation.",
    "simulate": "Turn a clean set of classes into a noisy archive with a truth.csv.",
    "compare": "Score methods on a clean set of classes, over error rates and seeds.",
}


def main(argv: Sequence[str] | None = None) -> None:
    words = sys.argv[1:] if argv is None else argv
    arguments = _parser(words[0] if words else None).parse_args(words)
    try:
        settings = Settings()
    except ValidationError as error:
        sys.exit(" ".join(f"NOVUM_{str(e['loc'][0]).upper()}: {e['msg']}." for e in error.errors()))
    try:
        arguments.run(arguments, settings)
    except (BadOptions, UnreadableSource, UnsuitableCollection, BackupError, StorageUnavailable, OSError) as error:
        sys.exit(f"Error: {printable(error)}")
    except KeyboardInterrupt:
        sys.exit(130)
    except (ArgumentError, OperationalError) as error:
        cause = without_passwords(str(getattr(error, "orig", error)))
        sys.exit(f"Error: the database cannot be used. Check NOVUM_DATABASE_URL. {cause}")


def _parser(asked_for: str | None) -> ArgumentParser:
    parser = ArgumentParser(prog="novum", description="Novel-class discovery under unreliable labels.")
    parser.add_argument("--version", action="version", version=version("novum"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=summary)
        if name == asked_for:
            command = import_module(f"novum.app.commands.{name}")
            subparser.set_defaults(run=command.run)
            if hasattr(command, "arguments"):
                command.arguments(subparser)
    return parser
