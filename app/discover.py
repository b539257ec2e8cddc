"""`novum discover`: the pipeline with no server."""

import json
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryFile

from novum.app.export import as_csv
from novum.app.terminal import Bars, print_result
from novum.ml.options import Options
from novum.worker import pipeline
from novum.worker.settings import Settings


def discover(source: Path, out: Path, options: Options, settings: Settings) -> None:
    source.stat()
    out.mkdir(parents=True, exist_ok=True)
    TemporaryFile(dir=out).close()  # A folder that cannot be written should fail before the work, not after it.
    bars = Bars()
    with bars.display:
        outcome = pipeline.run({"archive": source}, options, settings, bars)

    with (out / "assignments.csv").open("w", encoding="utf-8", newline="") as table:
        table.writelines(as_csv(outcome.assignments))
    clusters = [prototype["summary"] for prototype in outcome.prototypes if prototype["summary"]]
    result = {
        "options": asdict(options),
        "plan": outcome.plan,
        "warnings": bars.warnings,
        "clusters": clusters,
        "metrics": outcome.metrics,
    }
    (out / "result.json").write_text(json.dumps(result, indent=2, ensure_ascii=False), encoding="utf-8")
    print_result(clusters, outcome.metrics)
    print(f"Wrote assignments.csv and result.json in {out}")
