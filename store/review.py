"""Keeps a job's log of decisions, and its rows in step with the log.

The rows are always what the method's answers and the decisions in force add up to. To undo is to strike a decision out
and add up again, so the order of undoing does not matter.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import batched
from typing import Any

from sqlalchemy import ColumnElement, bindparam, func, select, update
from sqlalchemy.orm import InstrumentedAttribute, Session

from novum.store.classes import ON_CLUSTERS, Classes, Row
from novum.store.jobs import Store, lock_job
from novum.store.runs import ASSIGNMENTS, BATCH, as_rows, insert_rows, load_embedding
from novum.store.tables.base import now
from novum.store.tables.jobs import Job
from novum.store.tables.results import Assignment, Class, Run
from novum.store.tables.review import Decision, Mark
from novum.store.verdicts import EXAMPLES, RANKED, SETTLED, SUMMARISED, Embedding, rank, settle, summarise

GIVEN = ("position", "id", "path", "reason", "filed_as", "classes")
ANSWER = ("method_class", "method_confidence", "runner_up_class")


class Unknown(Exception):
    """A decision names what the job does not have."""


class Conflict(Exception):
    """A decision or an undo does not fit the others. The message names them."""


@contextmanager
def reviewing(store: Store, job: Job) -> Iterator[Review]:
    """Reviewers take turns, each seeing all that came before. The first write is what locks SQLite."""
    with store.sessions.begin() as session:
        lock_job(session, job.id)
        revise = update(Run).filter_by(job_id=job.id).values(revision=Run.revision + 1)
        if (key := session.scalar(revise.returning(Run.embedding_key))) is None:
            raise Conflict("The job was deleted meanwhile.")
        yield Review(session, job, load_embedding(store.files, key))


def list_decisions(store: Store, job: Job, *, after: int | None, limit: int) -> tuple[Sequence[Decision], int]:
    """Return a page of the log, newest first, and the length of the log."""
    query = select(Decision).filter_by(job_id=job.id).order_by(Decision.id.desc()).limit(limit)
    with store.sessions() as session:
        return session.scalars(query.where(Decision.id < after) if after else query).all(), _last_id(session, job)


def _last_id(session: Session, job: Job) -> int:
    return session.scalar(select(func.max(Decision.id)).filter_by(job_id=job.id)) or 0


class Review:
    def __init__(self, session: Session, job: Job, embedding: Embedding) -> None:
        self.session, self.job, self.embedding = session, job, embedding
        self.classes = Classes.load(session, job.id)
        self.in_force = select(Decision).filter_by(job_id=job.id, undone_at=None).order_by(Decision.id)

    def rows(self, *where: ColumnElement[bool]) -> list[Row]:
        return self._read((*GIVEN, *ANSWER, *SETTLED), *where)

    def rows_with(self, column: InstrumentedAttribute, keys: Iterable[Any]) -> list[Row]:
        return [row for some in batched(keys, BATCH, strict=False) for row in self.rows(column.in_(some))]

    def record(self, decision: Decision, marks: Mapping[int, str]) -> None:
        """Add a decision, with the class that it gives the image at each position."""
        owner = {"project_id": self.job.project_id, "job_id": self.job.id}
        decision.id, decision.images = _last_id(self.session, self.job) + 1, len(marks)
        owned: list[Decision | Class] = [decision, *self.classes.values()]
        for row in owned:
            row.project_id, row.job_id = self.job.project_id, self.job.id
            self.session.add(row)
        rows = (owner | {"decision_id": decision.id, "position": at, "class_id": id} for at, id in marks.items())
        insert_rows(self.session, Mark, rows)
        self._add_up(decision, marks)

    def undo(self, id: int, by: str) -> Decision | None:
        """Return the decision, if there is one. Undoing it twice does no harm."""
        decision = self.session.get(Decision, {"job_id": self.job.id, "id": id})
        if decision and not decision.undone_at:
            self._check_undo(decision)
            decision.undone_at, decision.undone_by = now(), by
            own = select(Mark.position).filter_by(job_id=self.job.id, decision_id=id)
            others = self.in_force.join(Mark, (Mark.job_id == Decision.job_id) & (Mark.decision_id == Decision.id))
            others = others.where(Mark.position.in_(own.correlate(None)))
            latest = dict(self.session.execute(others.with_only_columns(Mark.position, Mark.class_id)).all())
            self._add_up(decision, {position: latest.get(position) for position in self.session.scalars(own).all()})
        return decision

    def _check_undo(self, decision: Decision) -> None:
        if decision.naming and (known := self.classes[decision.sources[0]]).kind == "known":
            raise Conflict(f'That cluster has been the known class "{known.label}" since the start of a later round.')
        if decision.made:
            for later in self.session.scalars(self.in_force.where(Decision.id > decision.id)):
                if decision.target in (later.target, *later.sources):
                    raise Conflict(
                        f"Decision {later.id} by {later.by} ({later.summary}) needs the cluster {decision.cluster}, "
                        "which this one made. Undo that first."
                    )

    def _add_up(self, decision: Decision, marks: Mapping[int, str | None]) -> None:
        """Bring up to date the images that have new `marks`, and those whose cluster has a new fate."""
        classes, fates, clashes = self.classes, self._fates(), self._namesakes()
        classes.replay(self.session.scalars(self.in_force.where(Decision.action.in_(ON_CLUSTERS))))
        rows = self.rows_with(Assignment.position, marks)
        if changed := [id for id, fate in self._fates().items() if fate != fates[id]]:
            swept = self.rows(func.coalesce(Assignment.mark, Assignment.method_class).in_(changed))
            rows += [row for row in swept if row["position"] not in marks]
        touched = {row["class_id"] for row in rows}
        for row in rows:
            row["mark"] = marks.get(row["position"], row["mark"])
        settle(rows, classes)
        touched_classes = [classes[id] for id in touched.union(row["class_id"] for row in rows) if id]
        positions = {row["position"] for row in rows}
        for centred in (row for row in touched_classes if row.position is None):
            rows += [row for row in self.rows(*members_of(centred)) if row["position"] not in positions]
        rank(rows, classes, self.embedding)
        self._write(rows)
        for each in touched_classes:
            self._summarise(each)
        for key, namesakes in self._namesakes().items():
            if key not in clashes:
                raise Conflict(_clash(namesakes, decision))

    def _fates(self) -> dict[str, list[tuple]]:
        return {id: [(row.id, row.closed_as, row.human) for row in self.classes.way(id)] for id in self.classes}

    def _namesakes(self) -> dict[str, list[Class]]:
        by_key = defaultdict(list)
        for row in self.classes.in_use():
            by_key[row.key].append(row)
        return {key: rows for key, rows in by_key.items() if key and len(rows) > 1}

    def _read(self, columns: Sequence[str], *where: ColumnElement[bool], first: int | None = None) -> list[Row]:
        query = select(*(ASSIGNMENTS.c[name] for name in columns)).where(Assignment.job_id == self.job.id, *where)
        return as_rows(self.session, query.order_by(Assignment.typical_rank).limit(first) if first else query)

    def _write(self, rows: Iterable[Row]) -> None:
        change = update(ASSIGNMENTS).where(Assignment.job_id == self.job.id, Assignment.position == bindparam("at"))
        values = ({"at": row["position"], **{name: row[name] for name in (*SETTLED, *RANKED)}} for row in rows)
        for batch in batched(values, BATCH, strict=False):
            self.session.execute(change, batch)

    def _summarise(self, row: Class) -> None:
        if row.kind == "novel":
            summarise(row, self._read(SUMMARISED, *members_of(row)), self.classes)
            return
        # A known class may hold most of the job, and shows only its size and its examples.
        summarise(row, self._read(SUMMARISED, *members_of(row), ~Assignment.human, first=EXAMPLES), self.classes)
        size = select(func.count()).where(Assignment.job_id == self.job.id, *members_of(row))
        row.size = self.session.scalar(size) or 0


def members_of(row: Class) -> list[ColumnElement[bool]]:
    return [Assignment.kind == row.kind, Assignment.label == row.label]


def _clash(namesakes: Sequence[Class], decision: Decision) -> str:
    first, second = namesakes[:2]
    if first.kind == "known":
        return (
            f'{second.label} cannot be called "{second.name}", since "{first.label}" is a known class. '
            "Fold the cluster into that class, or choose another name."
        )
    holder, other = sorted((first, second), key=lambda row: (row.named_by != decision.id, row.named_by), reverse=True)
    return (
        f'{other.label} cannot be called "{other.name}", since decision {holder.named_by} named {holder.label} '
        f'"{holder.name}". Merge the two clusters, or give one another name.'
    )
