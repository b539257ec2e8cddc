"""Reads a job's result as the decisions leave it, by keyset."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import batched
from typing import Any

from sqlalchemy import ColumnElement, Select, func, select, update
from sqlalchemy.orm import InstrumentedAttribute, defer

from novum.store import verdicts
from novum.store.classes import Classes, Row
from novum.store.jobs import Store
from novum.store.leases import Lease, fenced
from novum.store.runs import ASSIGNMENTS, BATCH, as_rows, load_embedding
from novum.store.tables.jobs import Collection, Job
from novum.store.tables.results import Assignment, Class, Run

type Conditions = Sequence[ColumnElement[bool]]


def save_report(store: Store, lease: Lease, job: Job, report: Row) -> None:
    with fenced(store, lease) as session:
        session.execute(update(Collection).filter_by(id=job.collection_id).values(report=report))


def find_report(store: Store, job: Job) -> Row | None:
    with store.sessions() as session:
        return session.scalar(select(Collection.report).filter_by(id=job.collection_id))


class Result:
    """Of a job that succeeded. It is cheap to make, and meant for one request."""

    def __init__(self, store: Store, job: Job) -> None:
        self.sessions, self.files, self.job = store.sessions, store.files, job

    def _of_run(self, *columns: Any) -> Any:
        with self.sessions() as session:
            return session.execute(select(*columns).where(Run.job_id == self.job.id)).one()

    def _all(self, query: Select) -> Sequence[Any]:
        with self.sessions() as session:
            return session.execute(query.where(Assignment.job_id == self.job.id)).all()

    def _classes(self, *options: Any) -> Classes:
        with self.sessions() as session:
            return Classes.load(session, self.job.id, *options)

    @cached_property
    def _names(self) -> Classes:
        return self._classes(defer(Class.vector), defer(Class.summary))

    def run(self) -> Run:
        return self._of_run(Run)[0]

    @property
    def revision(self) -> str:
        """Changes with each decision, undo and run."""
        return "{}-{}".format(*self._of_run(Run.id, Run.revision))

    def has_features(self) -> bool:
        return self._of_run(Run.encoder)[0] is not None

    def other_columns(self) -> list[str]:
        """Return the columns of the users' own tables, in all rounds."""
        return self._of_run(Run.other_columns)[0]

    def embedding(self) -> verdicts.Embedding:
        return load_embedding(self.files, self._of_run(Run.embedding_key)[0])

    def classes(self) -> list[Class]:
        """Return the known classes by label, and then the clusters that hold an image, largest first."""
        return self._classes().in_use()

    def cluster_summaries(self) -> list[Row]:
        return verdicts.cluster_summaries(self._classes(defer(Class.vector)))

    def metrics(self) -> Row:
        metrics, revision = self._of_run(Run.metrics, Run.revision)
        if revision:
            kinds = dict(self._all(select(Assignment.kind, func.count()).group_by(Assignment.kind)))
            files = kinds | {"system": metrics["files"]["system"]}
            metrics |= verdicts.counts(self._classes(), files, self.count([], Assignment.correction_rank))
        return dict(sorted(metrics.items()))

    def tree(self) -> Row | None:
        tree, revision = self._of_run(Run.tree, Run.revision)
        if tree and revision:
            parts = Assignment.leaf, Assignment.label
            query = select(*parts, func.count()).where(Assignment.kind == "novel", Assignment.leaf >= 0)
            tree["leaves"] = verdicts.leaves(self._all(query.group_by(*parts)), len(tree["leaves"]))
        return tree

    def assignments(self, where: Conditions, order: InstrumentedAttribute, after: int, limit: int) -> list[Row]:
        """Return the page that follows the row whose value of `order` is `after`."""
        return self._shown(select(ASSIGNMENTS).where(order > after, *where).order_by(order).limit(limit))

    def count(self, where: Conditions, order: InstrumentedAttribute) -> int:
        present = [order >= 0] if order.nullable else []
        return self._all(select(func.count()).select_from(Assignment).where(*present, *where))[0][0]

    def every_assignment(self, *where: ColumnElement[bool]) -> Iterator[Row]:
        page: list[Row] = []
        while page := self.assignments(where, Assignment.position, page[-1]["position"] if page else -1, BATCH):
            yield from page
        self._of_run(Run.id)  # Raises if the job was deleted meanwhile, so that no export ends early in silence.

    def rows(self, keys: Iterable[Any], column: InstrumentedAttribute = Assignment.id) -> list[Row]:
        """Return the rows that have these ids, in their order, and leave out those that do not exist."""
        keys = list(keys)
        found = {row[column.key]: row for row in self._having(column, keys)}
        return [found[key] for key in keys if key in found]

    def rows_of_files(self, digests: Iterable[str]) -> list[Row]:
        """Return every box and copy of these files."""
        return list(self._having(Assignment.digest, digests))

    def class_ids(self) -> list[str | None]:
        """Return the class of each row of the embedding, or None where it is unassigned."""
        query = select(Assignment.class_id).where(Assignment.reason.is_(None))
        return [id for (id,) in self._all(query.order_by(Assignment.position))]

    def questions(self, limit: int) -> list[Row]:
        """Return the method's questions that are still open, and after them the least confident images."""
        offered = self._of_run(Run.questions)[0]
        rows = [row for row in self.rows(offered, Assignment.position) if not row["decided"]][:limit]
        if missing := limit - len(rows):
            others = [~Assignment.decided, Assignment.reason.is_(None), Assignment.position.not_in(offered)]
            rows += self.assignments(others, Assignment.doubtful_rank, -1, missing)
        return rows

    def _having(self, column: InstrumentedAttribute, keys: Iterable[Any]) -> Iterator[Row]:
        for some in batched(keys, BATCH, strict=False):
            yield from self._shown(select(ASSIGNMENTS).where(column.in_(some)))

    def _shown(self, query: Select) -> list[Row]:
        with self.sessions() as session:
            rows = as_rows(session, query.where(Assignment.job_id == self.job.id))
        return self._names.shown(rows)
