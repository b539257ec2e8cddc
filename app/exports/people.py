"""Which photos stay out of anything made for sharing."""

from collections.abc import Iterable

from novum.intake.labels import is_human
from novum.store.classes import Row


def showing_people(assignments: Iterable[Row]) -> set[str]:
    """Return the digests of the files that a collector, the method or a reviewer calls human.

    By digest, so that it takes in a file's other boxes, and its copies under other labels.
    """
    return {row["digest"] for row in assignments if row["human"] or is_human(row["name"] or "")}
