from dataclasses import dataclass
from typing import Literal

from novum.intake.labels import label_key

NONE = "none"


@dataclass(frozen=True, kw_only=True)
class Choices:
    """What a user says about a source where it is not clear. Each is the job option of the same name."""

    pile: str | None = None
    image_column: str | None = None
    label_column: str | None = None
    site_column: str | None = None
    event_column: str | None = None
    boxes: Literal["auto", "all", "none"] = "auto"


def listed(choice: str | None) -> set[str]:
    """Return the keys of a choice's names. Commas part them, but a name may hold one too."""
    return {label_key(name).strip("/") for name in (choice, *choice.split(","))} - {""} if choice else set()
