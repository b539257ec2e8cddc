"""Writes a run in bulk, in place of the one before."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import batched
from typing import Any

import numpy as np
import safetensors.numpy
from sqlalchemy import Select, delete, insert, select
from sqlalchemy.orm import Session

from novum.store.classes import Classes, Row
from novum.store.files import Files, job_folder
from novum.store.jobs import Store, end_job
from novum.store.leases import Lease, fenced
from novum.store.tables.base import Owned, new_id
from novum.store.tables.jobs import Job
from novum.store.tables.results import Assignment, Run
from novum.store.verdicts import Embedding, by_class, cluster_summaries, counts, leaves, rank, settle, summarise

BATCH = 5000
ASSIGNMENTS = Assignment.metadata.tables[Assignment.__tablename__]


@dataclass(kw_only=True)
class Outcome:
    """All that comes of a run.

    Attributes:
        rows: The columns of `Assignment`, by position. A `collection_id` of None is the job's own.
        encoder: The key of the stored features, if the method has any.
        questions: The positions of the images that a reviewer had best look at, in that order.
    """

    rows: list[Row]
    classes: Classes
    embedding: np.ndarray
    positions: np.ndarray
    predictor: dict[str, np.ndarray]
    metrics: Row
    encoder: str | None = None
    questions: list[int] = field(default_factory=list)
    duplicates: list[list[Row]] = field(default_factory=list)
    tree: Row | None = None

    def __post_init__(self) -> None:
        """Work out what follows from the method's answers and the decisions."""
        settle(self.rows, self.classes)
        rank(self.rows, self.classes, Embedding(self.embedding, self.positions))
        members = by_class(self.rows)
        for id, row in self.classes.items():
            summarise(row, members.get(id, []), self.classes)
        files = {**Counter(row["kind"] for row in self.rows), **self.metrics.get("files", {})}
        self.metrics |= counts(self.classes, files, sum(row["corrected"] for row in self.rows))
        if self.tree:
            sizes = Counter(
                (r["leaf"], r["label"]) for r in self.rows if r["kind"] == "novel" and r["leaf"] is not None
            )
            self.tree["leaves"] = leaves(((*key, size) for key, size in sizes.items()), len(self.tree["merges"]) + 1)

    @cached_property
    def assignments(self) -> list[Row]:
        return self.classes.shown(self.rows)

    @property
    def clusters(self) -> list[Row]:
        return cluster_summaries(self.classes)

    @property
    def other_columns(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row["columns"]))


def save_run(store: Store, lease: Lease, job: Job, outcome: Outcome, warnings: list[str]) -> None:
    """Store a result and end its job, all or nothing."""
    run = begin_run(store.files, job, outcome)
    with fenced(store, lease) as session:
        write_run(session, store.files, job, run, outcome)
        end_job(session, job.id, "succeeded", stage=None, progress=1.0, warnings=warnings)


def begin_run(files: Files, job: Job, outcome: Outcome) -> Run:
    """Store a run's arrays, which no decision changes, before any lock is taken."""
    run = Run(project_id=job.project_id, job_id=job.id, id=new_id())
    run.predictor_key = f"{_folder(job)}/{run.id}/predictor.safetensors"
    run.embedding_key = f"{_folder(job)}/{run.id}/embedding.safetensors"
    files.put(run.predictor_key, _packed(outcome.predictor))
    files.put(run.embedding_key, _packed({"embedding": outcome.embedding, "positions": outcome.positions}))
    return run


def write_run(session: Session, files: Files, job: Job, run: Run, outcome: Outcome) -> None:
    """The files of the run before stay, for the requests that are reading them. Older ones go."""
    last = session.execute(delete(Run).filter_by(job_id=job.id).returning(Run.id, Run.number)).first()
    if last:
        files.delete(*(key for key in files.keys(_folder(job)) if key.split("/")[-2] not in (last.id, run.id)))
    run.number = last.number + 1 if last else 1
    for name in ("encoder", "other_columns", "metrics", "questions", "tree", "duplicates"):
        setattr(run, name, getattr(outcome, name))
    for row in outcome.classes.values():
        row.project_id, row.job_id = job.project_id, job.id
    session.add_all([run, *outcome.classes.values()])
    session.execute(delete(Assignment).filter_by(job_id=job.id))
    owner = {"project_id": job.project_id, "job_id": job.id}
    rows = (row | owner | {"collection_id": row["collection_id"] or job.collection_id} for row in outcome.rows)
    insert_rows(session, Assignment, rows)


def insert_rows(session: Session, model: type[Owned], rows: Iterable[Mapping[str, Any]]) -> None:
    for batch in batched(rows, BATCH, strict=False):
        session.execute(insert(model.metadata.tables[model.__tablename__]), batch)


def as_rows(session: Session, query: Select) -> list[Row]:
    """Return plain dicts, at a fraction of the cost of SQLAlchemy's own mappings."""
    found = session.connection().execute(query)
    names = list(found.keys())
    return [dict(zip(names, row, strict=True)) for part in found.partitions(BATCH) for row in part]


def read_rows(session: Session, job_id: str) -> list[Row]:
    query = select(ASSIGNMENTS).filter_by(job_id=job_id).order_by(Assignment.position)
    return as_rows(session, query.execution_options(yield_per=BATCH))


@lru_cache(maxsize=2)
def load_embedding(files: Files, key: str) -> Embedding:
    """A stored file never changes, and a review asks for this one with every decision."""
    arrays = safetensors.numpy.load(files.get(key))
    return Embedding(arrays["embedding"], arrays["positions"])


def _folder(job: Job) -> str:
    return f"{job_folder(job.project_id, job.id)}/runs"


def _packed(arrays: Mapping[str, np.ndarray]) -> bytes:
    return safetensors.numpy.save({name: array.copy(order="C") for name, array in arrays.items()})
