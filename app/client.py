"""A client for the service. It imports httpx2, and nothing of the server or the methods."""

import os
import time
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal, Self, TypedDict
from uuid import uuid4

from platformdirs import user_state_path

from novum.app.connection import Connection
from novum.app.connection import NovumError as NovumError
from novum.app.packing import Packed

TUS = {"Tus-Resumable": "1.0.0"}
PIECE_BYTES = 2**26  # Proxies limit a request's size, often to 100 MB.
POLL_SECONDS = 1

type File = str | os.PathLike[str]
type Progress = Callable[[int, int], object]
"""Hears the bytes sent, and the bytes in all."""


class Job(TypedDict):
    id: str
    status: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    stage: str | None
    progress: float
    seconds_left: float | None
    waiting_for: str | None
    warnings: list[str]
    error: str | None


class Identification(TypedDict):
    kind: Literal["known", "novel", "unassigned", "skipped"]
    label: str | None
    name: str | None
    class_id: str | None
    confidence: float | None


def _ignore(*_: object) -> None:
    pass


class Client:
    """Tries again for `patience` seconds after a failure that may pass, and then raises `NovumError`."""

    def __init__(
        self, url: str, key: str, *, patience: float = 600, on_trouble: Callable[[NovumError], object] = _ignore
    ) -> None:
        self.connection = Connection(url, key, patience, on_trouble)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.http.close()

    def get(self, path: str, **query: str | float) -> Any:
        """Return the JSON of any route."""
        return self.connection.request("GET", path, params=query).json()

    def upload(self, source: File, progress: Progress = _ignore) -> str:
        """Send an archive or a folder, and return the upload's id. What an earlier call or run has sent is kept."""
        packed = Packed(Path(source))
        upload, reached = self._begun(packed), -1

        def advance() -> int:
            start = int(self.connection.once("HEAD", f"/uploads/{upload}", headers=TUS).headers["Upload-Offset"])
            return start if start > reached else self._send(upload, packed, start, progress)

        while reached < packed.size:
            reached = self.connection.persist(advance, 409)  # It returns on any headway, which renews the patience.
            progress(reached, packed.size)
        if packed.sha256() != self.get(f"/uploads/{upload}")["sha256"]:
            self._note_of(packed).unlink(missing_ok=True)
            raise NovumError(f"{source} changed while it was sent, or was damaged on the way. Send it again.")
        return upload

    def start(self, *, idempotency_key: str | None = None, **parameters: str | float | None) -> Job:
        """Start a job from `upload=<id>` or `inbox=True`, with any `parent`, `name` and options."""
        query = {name: value for name, value in parameters.items() if value is not None}
        headers = {"Idempotency-Key": idempotency_key or uuid4().hex}
        return self.connection.request("POST", "/jobs", params=query, headers=headers).json()

    def watch(self, job: str) -> Iterator[Job]:
        """Yield the job as it goes, until it has ended."""
        while (state := self.get(f"/jobs/{job}"))["status"] in ("queued", "running"):
            yield state
            time.sleep(POLL_SECONDS)
        yield state

    def wait(self, job: str, on_state: Callable[[Job], object] = _ignore) -> Job:
        """Return the job once it has succeeded, and raise if it ends in another way."""
        for state in self.watch(job):
            on_state(state)
        if state["status"] != "succeeded":
            raise NovumError(state["error"] or "The job was cancelled.", 409)
        return state

    def download(self, job: str, name: str, folder: File = ".") -> Path:
        """Save an export of a job that has succeeded, such as `assignments.csv`, whole or not at all."""
        path = Path(folder, name)
        partial = path.with_name(f"{path.name}.partial")

        def fetch() -> None:
            with self.connection.stream("GET", f"/jobs/{job}/{name}") as reply, partial.open("wb") as file:
                if reply.status_code == 202:
                    raise NovumError("The job has not ended yet. Wait for it first.", 202)
                file.writelines(reply.iter_bytes())

        try:
            self.connection.persist(fetch)
            return partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def decide(self, job: str, action: str, **fields: object) -> dict[str, Any]:
        """Record a decision. It is sent only once, since a repeat would be a second decision."""
        return self.connection.once("POST", f"/jobs/{job}/decisions", json={"action": action, **fields}).json()

    def publish(self, model: str, job: str) -> dict[str, Any]:
        """Let a named model answer from a job, as it is decided now."""
        return self.connection.request("PUT", f"/models/{model}", json={"job": job}).json()

    def identify(
        self, photos: Sequence[File], *, model: str | None = None, job: str | None = None
    ) -> list[Identification]:
        """Say what each photo shows, by a named model or else by a job."""
        if bool(model) == bool(job):
            raise TypeError("identify() takes either model or job")
        path = f"/models/{model}/identify" if model else f"/jobs/{job}/identify"
        return self.connection.request("POST", path, files=_as_images(photos)).json()["results"]

    def observe(self, external_id: str, photos: Sequence[File], **fields: str | float | None) -> str:
        """Hand in an observation, with any `label`, `site` and other columns, and return Novum's id for it."""
        form: Mapping[str, object] = {"external_id": external_id, **fields}
        return self.connection.request("POST", "/inbox", data=form, files=_as_images(photos)).json()["id"]

    def _begun(self, packed: Packed) -> str:
        """Return the upload that was begun on these very files, or else a new one."""
        note = self._note_of(packed)
        try:
            if note.exists() and (upload := note.read_text()):
                return self.get(f"/uploads/{upload}")["id"]
        except NovumError as error:
            if error.status != 404:
                raise
        name = b64encode(os.fsencode(packed.source.name)).decode()
        headers = TUS | {"Upload-Length": str(packed.size), "Upload-Metadata": f"filename {name}"}
        upload = self.connection.request("POST", "/uploads", headers=headers).headers["Location"].rpartition("/")[2]
        note.write_text(upload)
        return upload

    def _note_of(self, packed: Packed) -> Path:
        folder = user_state_path("novum", appauthor=False) / "uploads"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder / sha256(f"{self.connection.http.base_url} {packed.fingerprint}".encode()).hexdigest()

    def _send(self, upload: str, packed: Packed, start: int, progress: Progress) -> int:
        end = min(start + PIECE_BYTES, packed.size)

        def blocks() -> Iterator[bytes]:
            sent = start
            for block in packed.read(start, end):
                yield block
                progress(sent := sent + len(block), packed.size)

        headers = TUS | {
            "Content-Type": "application/offset+octet-stream",
            "Content-Length": str(end - start),
            "Upload-Offset": str(start),
        }
        self.connection.once("PATCH", f"/uploads/{upload}", content=blocks(), headers=headers)
        return end


def _as_images(photos: Sequence[File]) -> list[tuple[str, tuple[str, bytes]]]:
    return [
        ("images", (os.fsencode(path.name).decode(errors="replace"), path.read_bytes())) for path in map(Path, photos)
    ]
