"""The `novum` command. Each subcommand imports only what it needs."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path

from pydantic import ValidationError
lazy from sqlalchemy.exc import ArgumentError, OperationalError

from novum.app.options import SCHEMAS, BadOptions, parse_options
from novum.intake.choices import Choices
from novum.intake.errors import UnreadableSource
from novum.ml.methods import UnsuitableCollection
from novum.ml.options import Options
from novum.worker.settings import Settings
lazy from novum.app.demo import demo
lazy from novum.app.discover import discover
lazy from novum.app.inspect import print_report
lazy from novum.app.serve import serve, upgrade, work
lazy from novum.app.simulate import simulate
lazy from novum.app.terminal import printable
lazy from novum.intake.collection import Role


def main(argv: Sequence[str] | None = None) -> None:
    arguments = _parser().parse_args(argv)
    try:
        settings = Settings()
    except ValidationError as error:
        sys.exit(" ".join(f"NOVUM_{str(e['loc'][0]).upper()}: {e['msg']}." for e in error.errors()))
    try:
        arguments.run(arguments, settings)
    except (BadOptions, UnreadableSource, UnsuitableCollection, OSError) as error:
        sys.exit(f"Error: {printable(error)}")
    except KeyboardInterrupt:
        sys.exit(130)
    except (ArgumentError, OperationalError) as error:
        sys.exit(f"Error: the database cannot be used. Check NOVUM_DATABASE_URL. {getattr(error, 'orig', error)}")


def _parser() -> ArgumentParser:
    parser = ArgumentParser(prog="novum", description="Novel-class discovery under unreliable labels.")
    parser.add_argument("--version", action="version", version=version("novum"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, summary: str, run: Callable[[Namespace, Settings], None]) -> ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=summary)
        subparser.set_defaults(run=run)
        return subparser

    sub = command("discover", "Find the new classes in an archive or a folder, with no server.", _discover)
    _add_source(sub, SCHEMAS)
    sub.add_argument("--out", type=Path, required=True, metavar="DIR", help="For assignments.csv and result.json.")

    sub = command("inspect", "Say how an archive or a folder will be read, with no model.", _inspect)
    _add_source(sub, [choice.name for choice in fields(Choices)])
    sub.add_argument("--json", action="store_true", help="Print the report as JSON.")

    sub = command("serve", "Start the API.", lambda given, settings: serve(settings, given.host, given.port))
    sub.add_argument("--host", default="127.0.0.1", help="Default: %(default)s.")
    sub.add_argument("--port", type=_between(int, 0, 65535), default=8000, help="Default: %(default)s.")

    command("worker", "Start a Celery worker, for Postgres and Redis.", lambda _, settings: work(settings))
    command("migrate", "Bring the database up to date.", lambda _, settings: upgrade(settings))
    command("demo", "Run a sample job through the service.", lambda _, settings: demo(settings))

    sub = command("simulate", "Turn a clean set of classes into a noisy archive with a truth.csv.", _simulate)
    sub.add_argument("source", type=Path, help="A zip, tar or folder with one folder for each class.")
    sub.add_argument("--out", type=Path, required=True, metavar="ZIP", help="The archive to write.")
    novel = sub.add_mutually_exclusive_group()
    novel.add_argument("--novel", nargs="+", action="extend", metavar="CLASS", help="The novel classes, as a,b or a b.")
    novel.add_argument(
        "--novel-classes", type=_between(int, 1, 10**6), metavar="K", help="Or draw K. Default: a third."
    )
    sub.add_argument("--rho", type=_between(float, 0, 1), default=0.4, help="The share misfiled. Default: %(default)s.")
    crossing = "The share of those that cross between known and novel. Default: %(default)s."
    sub.add_argument("--tau", type=_between(float, 0, 1), default=0.5, help=crossing)
    sub.add_argument("--seed", type=_between(int, 0, 2**32 - 1), default=0)
    return parser


def _add_source(parser: ArgumentParser, options: Iterable[str]) -> None:
    parser.add_argument("source", type=Path, help="A zip, tar or folder of photos, in class folders or with a table.")
    parser.add_argument("novel", type=Path, nargs="?", help="The pile, where the source holds only known classes.")
    for name in options:
        schema = SCHEMAS[name]
        choices = f" One of: {', '.join(schema['enum'])}." if "enum" in schema else ""
        default = "" if schema["default"] is None else f" Default: {schema['default']}."
        parser.add_argument(f"--{name.replace('_', '-')}", default="", help=schema["description"] + choices + default)


def _between(kind: Callable[[str], float], low: float, high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= kind(text) <= high:
            raise ArgumentTypeError(f"{text} is not between {low} and {high}")
        return kind(text)

    return number


def _discover(given: Namespace, settings: Settings) -> None:
    discover(_sources(given), given.out, _options(given), settings)


def _inspect(given: Namespace, settings: Settings) -> None:
    print_report(_sources(given), _options(given), settings, as_json=given.json)


def _sources(given: Namespace) -> dict[Role, Path]:
    return {"known": given.source, "novel": given.novel} if given.novel else {"archive": given.source}


def _options(given: Namespace) -> Options:
    return parse_options({name: getattr(given, name, "") for name in SCHEMAS})


def _simulate(given: Namespace, settings: Settings) -> None:
    novel = ",".join(given.novel).split(",") if given.novel else given.novel_classes
    summary = simulate(given.source, given.out, settings, novel=novel, rho=given.rho, tau=given.tau, seed=given.seed)
    print(printable(summary))
