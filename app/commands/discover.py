"""`novum discover`: the pipeline with no server."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryFile

from novum.app.arguments import add_source, options_of, sources_of
from novum.app.exports.people import showing_people
from novum.app.exports.report import Tally, as_report
from novum.app.exports.tables import as_csv
from novum.app.options import SCHEMAS
from novum.app.terminal import Bars, print_result, printable
from novum.intake.collection import Role, open_collection
from novum.intake.members import clean_path
from novum.intake.report import inspect
from novum.ml.options import Options
from novum.store.classes import Row
from novum.worker import pipeline
from novum.worker.features import LocalFeatures
from novum.worker.settings import Settings, choices

MOST_UNUSUAL = 100


def arguments(parser: ArgumentParser) -> None:
    add_source(parser, SCHEMAS)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="For the tables, result.json and report.html."
    )


def run(given: Namespace, settings: Settings) -> None:
    discover(sources_of(given), given.out, options_of(given), settings)


def discover(sources: Mapping[Role, Path], out: Path, options: Options, settings: Settings) -> None:
    scratch, bars = settings.folder("scratch"), Bars()
    with open_collection(sources, scratch, settings.limits, choices(options)) as collection:
        report = inspect(collection)
        for warning in report["warnings"]:
            bars.warn(warning)
        plan = pipeline.make_plan(collection, options)
        out.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=out).close()  # A folder that cannot be written should fail before the work, not after it.
        with bars.display:
            outcome = pipeline.run(collection, options, plan, scratch, bars, features := LocalFeatures(settings))

    rows, clusters, private = outcome.assignments, outcome.clusters, showing_people(outcome.assignments)
    _write(out / "assignments.csv", as_csv(rows, outcome.other_columns))
    _write(out / "corrections.csv", as_csv(_ranked(rows, "correction_rank"), outcome.other_columns))
    unusual = _ranked((row for row in rows if row["digest"] not in private), "unusual_rank")[:MOST_UNUSUAL]
    result = {
        "options": asdict(options),
        "plan": plan,
        "report": report,
        "warnings": bars.warnings,
        "clusters": clusters,
        "metrics": outcome.metrics,
        "unusual": [{key: row[key] for key in ("image_id", "path", "box", "unusualness")} for row in unusual],
        "duplicates": outcome.duplicates,
        "tree": outcome.tree,
    }
    _write(out / "result.json", [json.dumps(result, indent=2, ensure_ascii=False)])
    title = " and ".join(clean_path(source.resolve().name) for source in sources.values())
    _write(out / "report.html", as_report(title, Tally(rows, private), clusters, options.method, features.thumbnails))
    print_result(clusters, outcome.metrics)
    print(f"Wrote assignments.csv, corrections.csv, result.json and report.html in {printable(out)}")


def _ranked(assignments: Iterable[Row], rank: str) -> list[Row]:
    return sorted((row for row in assignments if row[rank] is not None), key=itemgetter(rank))


def _write(path: Path, pieces: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(pieces)
