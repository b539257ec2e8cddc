"""A source that is no container: loose files, whose labels, sites and events are on record."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from novum.intake.reading import Claim


@dataclass(frozen=True)
class Catalogue:
    """`claims` lists the files, with one claim each. `read` returns the first bytes of one, by its path."""

    layout: str
    claims: Callable[[], Iterable[Claim]]
    read: Callable[[str, int], bytes]
