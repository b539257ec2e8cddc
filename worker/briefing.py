"""Turns a job's rows and decisions into the numbers that a method takes."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sqlalchemy.orm import Session

from novum.ml.labels import UNDECIDED, after_review, given_matrix
from novum.ml.result import UNASSIGNED
from novum.store.classes import Classes, Row, origin
from novum.store.runs import read_rows
from novum.worker.assignments import judged_rows


@dataclass(frozen=True)
class State:
    """A job's rows, by position, and its classes. A first run starts with none, and a round with its parent's."""

    rows: list[Row] = field(default_factory=list)
    classes: Classes = field(default_factory=Classes)

    @classmethod
    def load(cls, session: Session, job_id: str) -> State:
        return cls(read_rows(session, job_id), Classes.load(session, job_id))


@dataclass(frozen=True, kw_only=True)
class Briefing:
    """What is known about n images before a run.

    Attributes:
        rows: Their rows, in the order in which the method gets them.
        ids: The class id of each label: the L known classes, and then every cluster that there ever was.
        given: (n, L + 1) The given labels, with what reviewers filed under a known class as a whole cluster.
        certain: (n,) As in `novum.ml.labels`, or None if nothing is.
        labels: (n,) As the decisions leave them, and `UNDECIDED` for a new image.
        held: (n,) Marks the images that keep the method's earlier answer, which an undo brings back.
        groups: (n,) The same for the images of one moment, or None if no image has an event.
    """

    rows: list[Row]
    ids: list[str]
    given: csr_array
    certain: np.ndarray | None
    labels: np.ndarray
    held: np.ndarray
    groups: np.ndarray | None


def given_labels(filings: Iterable[tuple[Any, Collection[str]]], known: Sequence[str]) -> csr_array:
    """Number each image's `filed_as` and classes."""
    column = {label: index for index, label in enumerate(known)}
    labels = [[len(known)] if filed_as == "novel" else [column[c] for c in classes] for filed_as, classes in filings]
    return given_matrix(labels, len(known))


def brief(state: State) -> Briefing:
    rows, classes = judged_rows(state.rows), state.classes
    clusters = sorted((row for row in classes.values() if row.kind == "novel"), key=lambda row: row.number or 0)
    number: dict[str | None, int] = {row.id: i for i, row in enumerate([*classes.known(), *clusters])}
    filed = given_labels(((row["filed_as"], row["classes"]) for row in rows), [row.label for row in classes.known()])

    new = np.array([row["method_confidence"] is None for row in rows])
    labels, found = (
        np.where(new, UNDECIDED, [number.get(row.get(column), UNASSIGNED) for row in rows])
        for column in ("class_id", "method_class")
    )
    answered = np.array([row["mark"] is not None for row in rows])
    as_a_whole = {row.id for row in clusters if row.vouched}
    vouched = np.array([(origin(row) in as_a_whole and row["mark"] is None) or _stayed_named(row) for row in rows])
    likeness = np.array([row["likeness"] or 0.0 for row in rows])
    given, certain = after_review(filed, labels, found, answered, vouched, likeness)

    moments: dict[tuple, int] = {}
    groups = [moments.setdefault((row["collection_id"], row["evidence"]), len(moments)) for row in rows]
    return Briefing(
        rows=rows,
        ids=[str(id) for id in number],
        given=given,
        certain=certain if (certain != UNDECIDED).any() else None,
        labels=labels,
        held=(certain != UNDECIDED) | (labels != found),
        groups=np.array(groups) if any(row["event"] for row in rows) else None,
    )


def _stayed_named(row: Row) -> bool:
    """Images that were picked one by one count too, or a class that was split off would have no given label."""
    return row["named_as"] is not None and row["named_as"] == row["class_id"]
