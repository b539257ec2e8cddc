"""Reads and checks the form that brings one observation."""

import json
from dataclasses import dataclass, field
from hashlib import file_digest, sha256
from typing import Any

lazy from PIL import Image

from novum.app.auth import Caller
from novum.app.bodies import BINARY, MAX_NAME, Part
from novum.app.problems import InvalidRequest, UploadTooLarge
from novum.intake.formats import other_kind
from novum.store.tables.base import new_id
from novum.store.tables.inbox import Observation
lazy from novum.intake.images import FORMATS, HEAD_BYTES

MAX_PHOTOS, MAX_BYTES, MAX_CELL = 100, 200_000_000, 4000
FIELDS = {
    "external_id": "The app's own id for the observation. Sending it again changes nothing.",
    "label": "The class, or `unknown` for the pile. Left out: nobody looked.",
    "site": "Where it was seen.",
}
HOW_TO_SEND = "Send a multipart form with the field `external_id`, and each photo as a file in `images`."
FORM: dict[str, Any] = {
    "type": "object",
    "description": "Any other field becomes a column of the results.",
    "required": ["external_id", "images"],
    "properties": {
        name: {"type": "string", "maxLength": MAX_NAME, "description": text} for name, text in FIELDS.items()
    }
    | {"images": {"type": "array", "items": BINARY, "minItems": 1, "maxItems": MAX_PHOTOS}},
}
OPENAPI = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": FORM}}}}


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise UploadTooLarge(f"The observation is over the limit of {MAX_BYTES:,} bytes. Send fewer or smaller photos.")


def _why_no_photo(head: bytes, name: str) -> str | None:
    """Judge by the signature alone, so that no decoder runs in the API. A job skips a damaged photo, and says why."""
    if reason := other_kind(head, name.casefold()) if head else "an empty file":
        return reason
    Image.init()
    signatures = [Image.OPEN[format][1] for format in FORMATS]
    return None if any(fits and fits(head) for fits in signatures) else f"in none of the formats {', '.join(FORMATS)}"


@dataclass
class ObservationForm:
    """No refusal quotes what was sent, since an app's key gets no path, column or label from any reply."""

    texts: dict[str, str] = field(default_factory=dict)
    photos: list[Part] = field(default_factory=list)
    digests: list[str] = field(default_factory=list)

    def add_text(self, name: str, text: str) -> None:
        what, most = (name, MAX_NAME) if name in FIELDS else ("A field", MAX_CELL)
        if name == "images":
            raise InvalidRequest("`images` came as text, not as a file. With curl, write -F images=@photo.jpg.")
        if not 0 < len(name) <= MAX_NAME or "\0" in name + text:
            raise InvalidRequest(f"A field's name must have 1 to {MAX_NAME} characters, and no field may hold a NUL.")
        if len(text := text.strip()) > most:
            raise InvalidRequest(f"{what} is over the limit of {most:,} characters. Shorten it.")
        if text and self.texts.setdefault(name, text) != text:
            raise InvalidRequest(f"{what} is given twice, with different values. Keep one, or join them.")

    def add_photo(self, part: Part) -> None:
        if part.field != "images":
            raise InvalidRequest(f"A file came in another field than `images`. {HOW_TO_SEND}")
        if len(self.photos) == MAX_PHOTOS:
            raise InvalidRequest(f"An observation may have at most {MAX_PHOTOS} photos. Send fewer.")
        self.photos.append(part)
        with part.path.open("rb") as file:
            if reason := _why_no_photo(file.read(HEAD_BYTES), part.name or ""):
                raise InvalidRequest(f"Photo {len(self.photos)} is {reason}.")
            file.seek(0)
            self.digests.append(file_digest(file, "sha256").hexdigest())

    def observation(self, caller: Caller) -> Observation:
        if "external_id" not in self.texts or not self.photos:
            raise InvalidRequest(HOW_TO_SEND)
        photos = [{"name": part.name or "photo", "size": part.path.stat().st_size} for part in self.photos]
        columns = {name: text for name, text in self.texts.items() if name not in FIELDS}
        cells = sum(len((name + text).encode()) for name, text in columns.items())
        return Observation(
            project_id=caller.project_id,
            id=new_id(),
            key_id=caller.key_id,
            # Without the photos' names and order, which a phone may make up anew for each try.
            fingerprint=sha256(json.dumps([self.texts, sorted(self.digests)], sort_keys=True).encode()).hexdigest(),
            columns=columns,
            photos=photos,
            size=cells + sum(part.path.stat().st_size for part in self.photos),
            **{name: self.texts.get(name) for name in FIELDS},
        )
