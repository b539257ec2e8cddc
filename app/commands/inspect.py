"""`novum inspect`: how a source will be read, with no model."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping
from dataclasses import fields
from pathlib import Path

from novum.app.arguments import add_source, options_of, sources_of
from novum.app.terminal import printable
from novum.intake.choices import Choices
from novum.intake.collection import Role, open_collection
from novum.intake.errors import UnreadableSource
from novum.intake.report import Report, inspect
from novum.ml.options import Options
from novum.worker.settings import Settings, choices

SHOWN = 10
LISTS = {
    "skipped": ("Skipped", "{path}: {reason}"),
    "rows_without_image": ("Rows with no image", "{cell} in {table}"),
    "images_without_row": ("Images with no row", "{path}"),
    "conflicts": ("Conflicts", "{path}: {labels}"),
}
COUNTS = {
    "images": "Images",
    "boxes": "Boxes",
    "pile": "In the pile",
    "unlabelled": "Unlabelled",
    "human": "Labelled human",
    "sites": "Sites",
    "events": "Events",
    "links": "Only links",
    "system_files": "System files",
}


def arguments(parser: ArgumentParser) -> None:
    add_source(parser, [choice.name for choice in fields(Choices)])
    parser.add_argument("--json", action="store_true", help="Print the report as JSON.")


def run(given: Namespace, settings: Settings) -> None:
    print_report(sources_of(given), options_of(given), settings, as_json=given.json)


def print_report(sources: Mapping[Role, Path], options: Options, settings: Settings, *, as_json: bool) -> None:
    """Print the report, and then fail if no job could run on the source."""
    with open_collection(sources, settings.folder("scratch"), settings.limits, choices(options)) as collection:
        report = inspect(collection)
    print(json.dumps(report, indent=2) if as_json else "\n".join(map(printable, _lines(report))))
    if report["problem"]:
        raise UnreadableSource(report["problem"])


def _lines(report: Report) -> Iterator[str]:
    yield f"Layout: {report['layout']}"
    for table in report["tables"]:
        roles = {"images": ", ".join(table["image_columns"])}
        roles |= {f"{role}s": table[f"{role}_column"] for role in ("label", "site", "event")}
        found = "".join(f"; {role} in {name}" for role, name in roles.items() if name)
        yield f"Table: {table['name']} ({table['rows']:,} rows{found})"
    if others := report["other_columns"]:
        yield f"Other columns: {', '.join(others[:SHOWN])}{', …' * (len(others) > SHOWN)}"
    for name, title in COUNTS.items():
        if report[name] or name in ("images", "pile"):
            yield f"{title}: {report[name]:,}"
    for name, title in (("classes", "Known classes"), ("label_sets", "Label sets")):
        if report[name]:
            yield f"{title}: {len(report[name]):,}"
            yield from (f"{count:>9,}  {label}" for label, count in report[name].items())
    yield from (f'"{label}" is any of {", ".join(names)}' for label, names in report["read_as"].items() if names[1:])
    for name, (title, line) in LISTS.items():
        if count := report[name]["count"]:
            yield f"{title}: {count:,}"
            yield from ("  " + line.format(**example) for example in report[name]["examples"][:SHOWN])
    yield from (f"Warning: {warning}" for warning in report["warnings"])
