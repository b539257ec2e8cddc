"""Writes a run in bulk, and reads it by keyset."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import batched
from typing import Any

import numpy as np
import safetensors.numpy
from sqlalchemy import ColumnElement, RowMapping, func, insert, select, update
from sqlalchemy.orm import InstrumentedAttribute, Session

from novum.store.files import job_folder
from novum.store.jobs import Store, end_job
from novum.store.leases import Lease, fenced
from novum.store.tables.base import Owned, new_id
from novum.store.tables.jobs import Collection, Job
from novum.store.tables.results import Assignment, Cluster, Image, Metric, Prototype, Run

BATCH = 5000

type Row = Mapping[str, Any]


def save_report(store: Store, lease: Lease, job: Job, report: Row) -> None:
    with fenced(store, lease) as session:
        session.execute(update(Collection).filter_by(id=job.collection_id).values(report=report))


def find_report(store: Store, job: Job) -> dict[str, Any] | None:
    with store.sessions() as session:
        return session.scalar(select(Collection.report).filter_by(id=job.collection_id))


def save_run(
    store: Store,
    lease: Lease,
    job: Job,
    *,
    assignments: Sequence[Row],
    prototypes: Sequence[Row],
    metrics: Row,
    duplicates: Sequence[Sequence[Row]],
    tree: Row | None,
    predictor: Mapping[str, np.ndarray],
    warnings: list[str],
) -> None:
    """Store a result and end its job, all or nothing. Each assignment also holds the columns of its image."""
    run_id = new_id()
    predictor_key = f"{job_folder(job.project_id, job.id)}/runs/{run_id}/predictor.safetensors"
    store.files.put(predictor_key, safetensors.numpy.save({name: a.copy(order="C") for name, a in predictor.items()}))
    with fenced(store, lease) as session:
        shared = {"project_id": job.project_id, "collection_id": job.collection_id, "job_id": job.id, "run_id": run_id}
        _insert(
            session,
            Run,
            shared,
            [{"id": run_id, "predictor_key": predictor_key, "tree": tree, "duplicates": duplicates}],
        )
        _insert(
            session, Image, shared, ({**row, "id": id} for id, row in {r["image_id"]: r for r in assignments}.items())
        )
        _insert(session, Assignment, shared, assignments)
        _insert(session, Cluster, shared, ({"id": row["label"]} for row in prototypes if row["kind"] == "novel"))
        _insert(session, Prototype, shared, prototypes)
        _insert(session, Metric, shared, ({"name": name, "value": value} for name, value in metrics.items()))
        end_job(session, job.id, "succeeded", stage=None, progress=1.0, warnings=warnings)


def _insert(session: Session, model: type[Owned], shared: Row, rows: Iterable[Row]) -> None:
    table = model.metadata.tables[model.__tablename__]
    columns = table.columns.keys()
    complete = ({**shared, **row} for row in rows)
    for batch in batched(({c: row[c] for c in columns if c in row} for row in complete), BATCH, strict=False):
        session.execute(insert(table), batch)


class Result:
    """The latest run of a job that succeeded."""

    def __init__(self, store: Store, job: Job) -> None:
        self.sessions, self.job = store.sessions, job
        with self.sessions() as session:
            self.run_id = session.scalar(select(func.max(Run.id)).filter_by(job_id=job.id))
        self.with_image = (Image.collection_id == job.collection_id) & (Image.id == Assignment.image_id)

    def run(self) -> Run:
        with self.sessions() as session:
            return session.get_one(Run, self.run_id)

    def prototypes(self) -> Sequence[Prototype]:
        with self.sessions() as session:
            return session.scalars(select(Prototype).filter_by(run_id=self.run_id).order_by(Prototype.position)).all()

    def cluster_summaries(self) -> Sequence[Row | None]:
        query = select(Prototype.summary).filter_by(run_id=self.run_id, kind="novel").order_by(Prototype.position)
        with self.sessions() as session:
            return session.scalars(query).all()

    def metrics(self) -> dict[str, Any]:
        query = select(Metric.name, Metric.value).filter_by(run_id=self.run_id).order_by(Metric.name)
        with self.sessions() as session:
            return {row.name: row.value for row in session.execute(query)}

    def assignments(
        self, where: Sequence[ColumnElement[bool]], order: InstrumentedAttribute, after: int, limit: int
    ) -> Sequence[RowMapping]:
        """Return a page, each row with its place in the `order` as `cursor`."""
        image = Image.path, Image.human
        query = select(Assignment.__table__, *image, order.label("cursor")).join_from(
            Assignment, Image, self.with_image
        )
        query = query.where(Assignment.run_id == self.run_id, order > after, *where).order_by(order).limit(limit)
        with self.sessions() as session:
            return session.execute(query).mappings().all()

    def count(self, where: Sequence[ColumnElement[bool]], order: InstrumentedAttribute) -> int:
        query = select(func.count()).select_from(Assignment).where(Assignment.run_id == self.run_id, order >= 0, *where)
        with self.sessions() as session:
            return session.scalar(query) or 0
