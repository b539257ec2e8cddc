"""`novum discover`: the pipeline with no server."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryFile

from novum.app.arguments import add_source, options_of, sources_of
from novum.app.export import as_csv
from novum.app.options import SCHEMAS
from novum.app.terminal import Bars, print_result
from novum.intake.collection import Role, open_collection
from novum.intake.report import inspect
from novum.ml.options import Options
from novum.store.classes import Row
from novum.worker import pipeline
from novum.worker.features import LocalFeatures
from novum.worker.settings import Settings, choices

MOST_UNUSUAL = 100


def arguments(parser: ArgumentParser) -> None:
    add_source(parser, SCHEMAS)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="For assignments.csv and result.json.")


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
            outcome = pipeline.run(collection, options, plan, scratch, bars, LocalFeatures(settings))

    _write_table(out / "assignments.csv", outcome.assignments, report["other_columns"])
    _write_table(out / "corrections.csv", _ranked(outcome.assignments, "correction_rank"), report["other_columns"])
    clusters = outcome.clusters
    unusual = _ranked((row for row in outcome.assignments if not row["human"]), "unusual_rank")[:MOST_UNUSUAL]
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
    (out / "result.json").write_text(json.dumps(result, indent=2, ensure_ascii=False), encoding="utf-8")
    print_result(clusters, outcome.metrics)
    print(f"Wrote assignments.csv, corrections.csv and result.json in {out}")


def _ranked(assignments: Iterable[Row], rank: str) -> list[Row]:
    return sorted((row for row in assignments if row[rank] is not None), key=itemgetter(rank))


def _write_table(path: Path, assignments: Iterable[Row], other_columns: Sequence[str]) -> None:
    with path.open("w", encoding="utf-8", newline="") as table:
        table.writelines(as_csv(assignments, other_columns))
