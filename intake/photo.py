"""What the method judges, and what becomes one row of the result."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, Literal

from novum.intake.boxes import Box
from novum.intake.members import Member

type FiledAs = Literal["known", "novel", "unlabelled"]


@dataclass(slots=True, eq=False)
class Photo:
    """One file, or one box of it. Decoding adds the file's `digest`, or the reason why it is `skipped`."""

    member: Member
    filed_as: FiledAs | None = None
    classes: tuple[str, ...] = ()
    skipped: str | None = None
    box: Box | None = None
    site: str | None = None
    event: str | None = None
    human: bool = False
    columns: Mapping[str, str] = field(default_factory=dict)
    digest: str | None = None
    truth: str | None = None
    role: str = "archive"

    @property
    def place(self) -> list[Any] | None:
        """The source that holds the file, its size, and where it lies there."""
        return [self.role, self.member.size, *self.member.place] if self.member.place else None

    @property
    def given_label(self) -> str | None:
        return "novel" if self.filed_as == "novel" else "+".join(self.classes) or None

    @property
    def content_key(self) -> str:
        """The same for the same pixels, once the file has been read."""
        digest = self.digest or ""
        return sha256(f"{digest}{tuple(self.box)}".encode()).hexdigest() if self.box else digest
