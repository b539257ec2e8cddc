"""`novum review`: a job on a folder where it lies, and its page."""

import sys
import threading
import webbrowser
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path

from novum.app.arguments import add_options, between, options_of
from novum.app.auth import sign_in_link
from novum.app.options import SCHEMAS, BadOptions
from novum.app.server import listen, server, where_the_key_is
from novum.app.terminal import printable
from novum.intake.collection import open_collection
from novum.intake.errors import UnreadableSource
from novum.intake.formats import IMAGE_SUFFIXES
from novum.ml.options import Options
from novum.store.jobs import create_folder_job, folder_jobs
from novum.store.tables.base import DEFAULT_PROJECT
from novum.store.tables.jobs import Job
from novum.worker.settings import Settings, choices


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="Photos in class folders or with a table. Novum only reads it.")
    parser.add_argument("--new", action="store_true", help="Start a new job, though the folder has one.")
    parser.add_argument("--port", type=between(int, 0, 65535), default=0, help="Default: any that is free.")
    parser.add_argument("--no-browser", action="store_true", help="Only say where the page is.")
    add_options(parser, SCHEMAS)


def run(given: Namespace, settings: Settings) -> None:
    options = options_of(given) if any(getattr(given, name) for name in SCHEMAS) else None
    if not given.folder.is_dir():
        raise BadOptions(f"{given.folder} is not a folder. For an archive, use `novum discover` or `novum serve`.")
    settings = settings.model_copy(update={"broker_url": None})  # Only this machine has the folder.
    with listen("127.0.0.1", given.port) as listener:
        service = server(settings, "warning")
        page = f"#/jobs/{_job(given.folder.resolve(), options, settings, new=given.new).id}"
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        print(f"The page is at {url}/{page}. Ctrl-C stops Novum, and your decisions are kept.")
        if sys.stdout.isatty():  # Anything else may be a log.
            print(f"This link signs you in, once: {sign_in_link(settings, url, page)}")
        else:
            print(where_the_key_is(settings), flush=True)
        if not given.no_browser:  # In a thread, since a browser's command may not return until it is closed.
            threading.Thread(target=webbrowser.open, args=[sign_in_link(settings, url, page)], daemon=True).start()
        service.run([listener])


def _job(folder: Path, options: Options | None, settings: Settings, *, new: bool) -> Job:
    """Go back to the folder's latest job with these options, or with any if none are given. Or else start one."""
    store = settings.store()
    earlier = folder_jobs(store, DEFAULT_PROJECT, folder)
    job = next((j for j in earlier if j.status not in ("failed", "cancelled") and _has(j, options)), None)
    if job and not new:
        print(f"Going back to the job of {job.created_at.astimezone():%Y-%m-%d %H:%M}, with its decisions.")
        if _has_changed(folder, job, settings):
            print(
                "The folder's photos or labels have changed since, and this job shows it as it was. Add --new for a "
                "job on it as it is: only new photos are encoded, and the decisions so far stay with this job."
            )
        return job
    options = options or (Options(**job.options) if job else Options())
    fingerprint = _fingerprint(folder, options, settings)
    print(f"Starting a job on {printable(folder)}.")
    return create_folder_job(store, DEFAULT_PROJECT, folder, asdict(options), fingerprint)


def _has(job: Job, options: Options | None) -> bool:
    return options is None or Options(**job.options) == options


def _has_changed(folder: Path, job: Job, settings: Settings) -> bool:
    try:
        return _fingerprint(folder, Options(**job.options), settings) != job.fingerprint
    except UnreadableSource:
        return True


def _fingerprint(folder: Path, options: Options, settings: Settings) -> str:
    """Digest the photos' paths, sizes and labels, without opening one. Refuse a folder that no job can run on."""
    digest = sha256()
    with open_collection({"archive": folder}, settings.folder("scratch"), settings.limits, choices(options)) as found:
        for photo in found.usable():
            if photo.member.name.endswith(IMAGE_SUFFIXES):
                digest.update(ascii((photo.member.path, photo.member.size, photo.given_label, photo.box)).encode())
    return digest.hexdigest()
