"""Checks a job's options, which arrive as text from a form, a query or the command line."""

from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from novum.ml.methods import BASELINES, METHODS
from novum.ml.options import Options

ADAPTER = TypeAdapter(Options)
SCHEMAS: dict[str, dict[str, Any]] = ADAPTER.json_schema()["properties"]
SCHEMAS["method"]["enum"] = list(METHODS)


class BadOptions(ValueError):
    """The message names each wrong option and what it takes."""


def options_of(method: str) -> dict[str, dict[str, Any]]:
    """Return the JSON schema of each option that a method takes."""
    return {name: schema for name, schema in SCHEMAS.items() if method in (schema["x-methods"] or METHODS)}


def parse_options(texts: Mapping[str, str]) -> Options:
    """An empty value counts as left out, since forms send every field."""
    given = {name: text.strip() for name, text in texts.items() if text.strip()}
    if unknown := sorted(given.keys() - SCHEMAS.keys()):
        raise BadOptions(f"There is no option {unknown[0]!r}. The options are {', '.join(SCHEMAS)}.")
    if broken := [name for name, text in given.items() if "\0" in text]:
        raise BadOptions(f"{broken[0]} holds a NUL character. Take it out.")
    try:
        options = ADAPTER.validate_python(given)
    except ValidationError as error:
        raise BadOptions(" ".join(f"{e['loc'][0]} is {e['input']!r}: {e['msg']}." for e in error.errors())) from error
    if options.method not in METHODS:
        raise BadOptions(f"There is no method {options.method!r}. The methods are {', '.join(METHODS)}.")
    for name, schema in SCHEMAS.items():
        if name not in options_of(options.method) and getattr(options, name) != schema["default"]:
            raise BadOptions(
                f"{name} is an option of {', '.join(schema['x-methods'])}, and not of {options.method}. "
                "Change the method, or leave it out."
            )
    _refuse_idle(options)
    return options


def _refuse_idle(options: Options) -> None:
    """An option that would do nothing beside the others is a mistake."""
    idle = {}
    if options.novel_classes:
        idle["estimator"] = "novel_classes is given"
    if options.end_to_end:
        idle["encoder"] = "end_to_end is true"
    elif options.method in BASELINES:
        idle |= dict.fromkeys(("preset", "backbone", "pretraining", "pretrain_epochs"), "end_to_end is false")
    for name, reason in idle.items():
        if getattr(options, name) != SCHEMAS[name]["default"]:
            raise BadOptions(f"{name} does nothing while {reason}. Change that, or leave {name} out.")
