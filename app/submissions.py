"""What `POST /jobs` was sent: options, and archives or the name of another source."""

import json
from dataclasses import dataclass, field
from functools import partial
from hashlib import file_digest, sha256
from pathlib import Path
from typing import IO, Any

from fastapi.concurrency import run_in_threadpool
from pydantic import TypeAdapter, ValidationError

from novum.app.bodies import BINARY, MAX_NAME, SYNC_SECONDS, Body, Part, repeating, write_back
from novum.app.options import SCHEMAS
from novum.app.problems import InvalidRequest
from novum.intake.archives import archive_kind
from novum.intake.errors import UnreadableSource

ROLES = {
    "archive": "A zip or tar of photos: in class folders, with a table of labels, or as a field tool exports them.",
    "known": "In place of `archive`: an archive of class folders.",
    "novel": "In place of `archive`: an archive of the pile.",
}
TERMS: dict[str, dict[str, Any]] = {
    "upload": {"type": "string", "description": "In place of a body: the id of a finished upload."},
    "novel_upload": {"type": "string", "description": "An upload of the pile, where `upload` has only class folders."},
    "inbox": {"type": "boolean", "description": "In place of a body: the observations that the parent has not seen."},
    "parent": {"type": "string", "description": "The job whose photos, classes and options this round carries on."},
    "name": {
        "type": "string",
        "maxLength": MAX_NAME,
        "description": "What to call the job. Left out: as its file.",
    },
}
"""What a request says besides the job's options."""
HOW_TO_SEND = (
    "Send one file as `archive`, or one each as `known` and `novel`, or an archive as the raw body; "
    "or else, with no file, set either upload to an upload's id or inbox to true."
)
FORM = {
    "type": "object",
    "description": "The parameters of the query may be sent as fields instead.",
    "properties": {role: BINARY | {"description": text} for role, text in ROLES.items()},
}
OPENAPI = {
    "parameters": [{"name": name, "in": "query", "schema": schema} for name, schema in (TERMS | SCHEMAS).items()],
    "requestBody": {
        "content": {"multipart/form-data": {"schema": FORM}, "application/octet-stream": {"schema": BINARY}}
    },
}
YES_OR_NO = TypeAdapter(bool)


@dataclass
class Submission:
    archives: dict[str, Part] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)

    @property
    def options(self) -> dict[str, str]:
        return {name: text for name, text in self.texts.items() if name not in TERMS}

    @property
    def uploads(self) -> dict[str, str]:
        """The ids of the uploads, by role."""
        first, pile = self.texts.get("upload"), self.texts.get("novel_upload")
        roles = {"known": first, "novel": pile} if pile else {"archive": first}
        return {role: id for role, id in roles.items() if id}

    @property
    def inbox(self) -> bool:
        try:
            return YES_OR_NO.validate_python(self.texts.get("inbox", False))
        except ValidationError as error:
            raise InvalidRequest(f"inbox is {self.texts['inbox']!r}. Set it to true, or leave it out.") from error

    def add_text(self, name: str, text: str) -> None:
        if not (text := text.strip()):
            return  # Forms send every field.
        if name in ROLES:
            raise InvalidRequest(f"`{name}` came as text, not as a file. With curl, write -F {name}=@photos.zip.")
        if name == "name" and (len(text) > MAX_NAME or "\0" in text):
            raise InvalidRequest(f"name must have at most {MAX_NAME} characters, and no NUL.")
        if self.texts.setdefault(name, text) != text:
            raise InvalidRequest(f"{name} is given twice, as {self.texts[name]!r} and {text!r}. Keep one.")

    def add_archive(self, part: Part) -> None:
        if part.field not in ROLES or part.field in self.archives:
            fault = "repeated" if part.field in ROLES else "unknown"
            raise InvalidRequest(f"The file field {part.field!r} is {fault}. {HOW_TO_SEND}")
        with part.path.open("rb") as file:
            check_archive(file, f"`{part.field}`")
        self.archives[part.field] = part

    async def receive(self, body: Body, folder: Path) -> None:
        """Write the body's archives into `folder`, and add them and its fields."""
        async with repeating(partial(write_back, folder), SYNC_SECONDS, body):
            if body.is_form:
                await body.read_form(folder, self.add_text, self.add_archive)
            elif not body.is_empty:
                with (folder / "body").open("wb") as file:
                    await body.write_to(file.write)
                if (folder / "body").stat().st_size:
                    await run_in_threadpool(self.add_archive, Part("archive", None, folder / "body"))
        ways = bool(self.archives) + bool(self.uploads) + self.inbox
        if ways != 1 or ("archive" in self.archives and len(self.archives) > 1):
            raise InvalidRequest(HOW_TO_SEND)

    def fingerprint(self) -> str:
        """The same for the same request, however its form was laid out."""
        digests = {}
        for role, part in self.archives.items():
            with part.path.open("rb") as file:
                digests[role] = file_digest(file, "sha256").hexdigest()
        return sha256(json.dumps([self.texts, digests], sort_keys=True).encode()).hexdigest()


def check_archive(file: IO[bytes], what: str) -> None:
    try:
        archive_kind(file)
    except UnreadableSource as error:
        raise InvalidRequest(f"{what} cannot be used. {error}") from error
