"""`novum submit`: a job on a service elsewhere. Run again, it goes on from where it was stopped."""

import json
import sys
from argparse import ArgumentParser, Namespace
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryFile

from rich.console import Console
from rich.progress import (
    BarColumn,
    DownloadColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeRemainingColumn,
    TransferSpeedColumn,
)

from novum.app.arguments import add_source, options_of
from novum.app.client import Client, Job, NovumError
from novum.app.options import SCHEMAS, BadOptions
from novum.app.terminal import print_result, printable
from novum.worker.settings import Settings

DOWNLOADS = ("assignments.csv", "report.html")


def arguments(parser: ArgumentParser) -> None:
    add_source(parser, SCHEMAS)
    parser.add_argument("--url", required=True, help="The service's address. The key comes from NOVUM_API_KEY.")
    parser.add_argument("--parent", metavar="JOB", help="Make this a round that carries on from an earlier job.")
    parser.add_argument("--out", type=Path, default=Path("novum-results"), metavar="DIR", help="Default: %(default)s.")


def run(given: Namespace, settings: Settings) -> None:
    if settings.api_key is None:
        raise BadOptions("Set NOVUM_API_KEY to your key. An argument would show it to other users of this machine.")
    sources = {name: path for name, path in (("upload", given.source), ("novel_upload", given.novel)) if path}
    _check(given, list(sources.values()))
    with Client(given.url, settings.api_key.get_secret_value(), on_trouble=_say_trouble) as client:
        if given.parent:
            client.get(f"/jobs/{given.parent}")  # A slip should show before the upload, not after it.
        parameters = {name: _upload(client, path) for name, path in sources.items()}
        parameters |= {name: text for name in (*SCHEMAS, "parent") if (text := getattr(given, name))}
        job = _start(client, parameters)
        print(f"Job {printable(job['id'])}", flush=True)
        job = _wait(client, job)
        for warning in job["warnings"]:
            print(f"Warning: {printable(warning)}", file=sys.stderr)
        try:
            _download(client, job, given.out)
        except NovumError as error:
            if error.status != 403:
                raise
            print("The job has succeeded. This key may only submit: one with the scope read can get the results.")


def _check(given: Namespace, sources: list[Path]) -> None:
    """Refuse now what would otherwise fail after hours of uploading."""
    if not given.parent:  # A round's options are complete only with its parent's.
        options_of(given)
    for source in sources:
        if given.out.resolve().is_relative_to(source.resolve(strict=True)):
            raise BadOptions("--out lies inside the source, where the results would be read as labels. Choose another.")
    TemporaryFile(dir=next(path for path in (given.out, *given.out.resolve().parents) if path.exists())).close()


def _upload(client: Client, source: Path) -> str:
    columns = TextColumn("upload  "), BarColumn(), DownloadColumn(), TransferSpeedColumn(), TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True)) as display:
        bar = display.add_task("", total=None)
        return client.upload(source, lambda sent, size: display.update(bar, completed=sent, total=size))


def _start(client: Client, parameters: dict[str, str]) -> Job:
    """The same uploads and options find the same job, unless that one has failed or was cancelled."""
    key = json.dumps(parameters, sort_keys=True)
    while True:
        job = client.start(idempotency_key=sha256(key.encode()).hexdigest(), **parameters)
        if job["status"] not in ("failed", "cancelled"):
            return job
        key = job["id"]


def _wait(client: Client, job: Job) -> Job:
    note = TextColumn("{task.fields[note]}", markup=False)
    columns = TextColumn("{task.description:<8}", markup=False), BarColumn(), TaskProgressColumn(), note
    with Progress(*columns, console=Console(stderr=True)) as display:
        bar = display.add_task("", total=1, note="")

        def show(state: Job) -> None:
            left = f"{state['seconds_left']:.0f} s left" if state["seconds_left"] else ""
            stage, note = printable(state["stage"] or state["status"]), printable(state["waiting_for"] or left)
            display.update(bar, description=stage, completed=state["progress"], note=note)

        return client.wait(job["id"], show)


def _download(client: Client, job: Job, out: Path) -> None:
    result = {name: client.get(f"/jobs/{job['id']}/{name}") for name in ("report", "metrics")}
    result |= client.get(f"/jobs/{job['id']}/clusters")
    out.mkdir(parents=True, exist_ok=True)
    for name in DOWNLOADS:
        client.download(job["id"], name, out)
    (out / "result.json").write_text(json.dumps({**job, **result}, indent=2, ensure_ascii=False), encoding="utf-8")
    print_result(result["clusters"], result["metrics"])
    print(f"Wrote {', '.join(DOWNLOADS)} and result.json in {out}")


def _say_trouble(error: NovumError) -> None:
    print(f"Trying again: {printable(error)}", file=sys.stderr)
