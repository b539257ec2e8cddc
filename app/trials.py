"""Runs a comparison's trials, here or as a service's jobs, and keeps each result so that none is run twice."""

import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from hashlib import sha256
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from novum.app.client import Client, NovumError
from novum.app.commands.simulate import Novel, simulate
from novum.app.options import SCHEMAS, BadOptions, options_of, parse_options
from novum.app.packing import Packed
from novum.app.terminal import printable
from novum.intake.choices import Choices
from novum.intake.collection import open_collection
from novum.intake.report import inspect
from novum.ml.comparison import Row, Trial
from novum.worker import pipeline
from novum.worker.features import LocalFeatures
from novum.worker.progress import Tracker
from novum.worker.settings import Settings

FIGURES = ("novel_accuracy", "overall_accuracy", "label_error_f1", "acc", "nmi", "ari", "v_measure")
SET_BY_TRIAL = {"method", "cleaner", "seed", "novel_classes", "rho", "tau"}
SHARED_OPTIONS = [name for name in SCHEMAS if name not in SET_BY_TRIAL | {choice.name for choice in fields(Choices)}]


@dataclass(frozen=True)
class Comparison:
    source: Path
    out: Path
    novel: Novel
    estimate_count: bool
    options: dict[str, str]
    settings: Settings

    def run(self, trials: Sequence[Trial], url: str | None) -> list[Row]:
        """Return a row for each trial that has succeeded, now or earlier."""
        for trial in trials:
            if not trial.options["method"].strip():
                raise BadOptions(f"{trial.method!r} in --methods names no method. Write one as uno or dividemix+uno.")
            parse_options(self._options(trial, 1))
        taken = {name for trial in trials for name in self._options(trial, 1)}
        if unused := sorted(self.options.keys() - taken):
            raise BadOptions(f"None of these methods takes {unused[0]}. Leave it out.")
        self._claim_folder()
        left = [trial for trial in trials if not self._file(trial, "json").exists()]
        if url:
            self._run_as_jobs(left, url)
        else:
            self._run_here(left)
        return [json.loads(file.read_text()) for trial in trials if (file := self._file(trial, "json")).exists()]

    def _run_here(self, trials: Sequence[Trial]) -> None:
        scratch, features = self.settings.folder("scratch"), LocalFeatures(self.settings)
        for trial, archive, count in self._surveys(trials):
            options = parse_options(self._options(trial, count))
            with open_collection({"archive": archive}, scratch, self.settings.limits) as collection:
                inspect(collection)
                try:
                    plan = pipeline.make_plan(collection, options)
                    self._record(trial, pipeline.run(collection, options, plan, scratch, Tracker(), features).metrics)
                except (*pipeline.BAD_INPUT, FloatingPointError) as error:
                    _say(trial, f"failed. {error}")

    def _run_as_jobs(self, trials: Sequence[Trial], url: str) -> None:
        """All are queued before any is awaited, so that every worker has one."""
        if not self.settings.api_key:
            raise BadOptions("Set NOVUM_API_KEY to a key of that service, with the scopes submit and read.")
        with Client(url, self.settings.api_key.get_secret_value()) as client:
            for trial, archive, count in self._surveys([t for t in trials if not self._file(t, "job").exists()]):
                job = client.start(upload=client.upload(archive), name=_name(trial), **self._options(trial, count))
                _write(self._file(trial, "job"), job["id"])
            for trial in trials:
                job_id = self._file(trial, "job").read_text()
                try:
                    client.wait(job_id)
                    self._record(trial, client.get(f"/jobs/{job_id}/metrics"))
                except NovumError as error:
                    if error.status not in (404, 409):
                        raise
                    _say(trial, f"failed. {error}")
                self._file(trial, "job").unlink()

    def _surveys(self, trials: Sequence[Trial]) -> Iterator[tuple[Trial, Path, int]]:
        """Yield each trial with its survey's archive and number of novel classes. Methods share a draw."""
        for (rho, tau, seed), same_draw in groupby(trials, lambda trial: (trial.rho, trial.tau, trial.seed)):
            with TemporaryDirectory(dir=self.settings.folder("scratch")) as folder:
                archive = Path(folder, "survey.zip")
                survey = simulate(self.source, archive, self.settings, novel=self.novel, rho=rho, tau=tau, seed=seed)
                yield from ((trial, archive, len(survey.novel)) for trial in same_draw)

    def _options(self, trial: Trial, count: int) -> dict[str, str]:
        own = {name: str(value) for name, value in trial.options.items()}
        shared = {name: text for name, text in self.options.items() if name in options_of(own["method"])}
        return shared | own | ({} if self.estimate_count else {"novel_classes": str(count)})

    def _claim_folder(self) -> None:
        """Results may be added to a folder only under the conditions of those in it."""
        if self.out.resolve().is_relative_to(self.source.resolve()):
            raise BadOptions("--out lies inside the source, where it would be read as a class. Name another folder.")
        conditions = {"source": Packed(self.source).fingerprint, "novel classes": self.novel} | self.options
        conditions |= {"estimate_count": self.estimate_count}
        file = self.out / "trials" / "conditions.json"
        file.parent.mkdir(parents=True, exist_ok=True)
        earlier = json.loads(file.read_text()) if any(file.parent.glob("trial-*")) else conditions
        if changed := [name for name in earlier | conditions if earlier.get(name) != conditions.get(name)]:
            raise BadOptions(f"The trials in {self.out} differ in {changed[0]}. Name another folder with --out.")
        _write(file, json.dumps(conditions))

    def _file(self, trial: Trial, suffix: str) -> Path:
        return self.out / "trials" / f"trial-{sha256(_name(trial).encode()).hexdigest()[:16]}.{suffix}"

    def _record(self, trial: Trial, metrics: dict[str, Any]) -> None:
        row = asdict(trial) | {name: metrics[name] for name in (*FIGURES, "acc_by_epoch") if name in metrics}
        # Reading is left out, since only the first method to see an image has to encode it.
        seconds = sum(spent for stage, spent in metrics["seconds_by_stage"].items() if stage not in ("read", "report"))
        row |= {"seconds": round(seconds, 2), "clusters": len(metrics["cluster_sizes"])}
        _write(self._file(trial, "json"), json.dumps(row))
        _say(trial, f"{row.get('novel_accuracy', 0):.1%} in {seconds:.1f} s")


def _name(trial: Trial) -> str:
    return f"{trial.method}, rho {trial.rho}, tau {trial.tau}, seed {trial.seed}"


def _say(trial: Trial, text: str) -> None:
    print(printable(f"{_name(trial)}: {text}"), file=sys.stderr)


def _write(file: Path, text: str) -> None:
    """Whole or not at all, wherever the run is stopped."""
    partial = file.with_name("partial")
    partial.write_text(text)
    partial.replace(file)
