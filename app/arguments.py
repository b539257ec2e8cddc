"""Arguments that several subcommands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace, _ActionsContainer
from collections.abc import Callable, Iterable
from pathlib import Path

from novum.app.options import SCHEMAS, parse_options
from novum.ml.options import Options
lazy from novum.intake.collection import Role


def add_source(parser: ArgumentParser, options: Iterable[str]) -> None:
    parser.add_argument("source", type=Path, help="A zip, tar or folder of photos, in class folders or with a table.")
    parser.add_argument("novel", type=Path, nargs="?", help="The pile, where the source holds only known classes.")
    add_options(parser, options)


def add_options(parser: _ActionsContainer, options: Iterable[str]) -> None:
    for name in options:
        schema = SCHEMAS[name]
        choices = f" One of: {', '.join(schema['enum'])}." if "enum" in schema else ""
        default = "" if schema["default"] is None else f" Default: {schema['default']}."
        parser.add_argument(f"--{name.replace('_', '-')}", default="", help=schema["description"] + choices + default)


def between(kind: Callable[[str], float], low: float, high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= kind(text) <= high:
            raise ArgumentTypeError(f"{text} is not between {low} and {high}")
        return kind(text)

    return number


def sources_of(given: Namespace) -> dict[Role, Path]:
    return {"known": given.source, "novel": given.novel} if given.novel else {"archive": given.source}


def options_of(given: Namespace) -> Options:
    return parse_options({name: getattr(given, name, "") for name in SCHEMAS})
