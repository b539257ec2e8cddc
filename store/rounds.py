"""Hands a job's result on to its next round. The child gets copies, so that it never needs its parent again."""

from typing import Any

from sqlalchemy import ColumnElement, insert, literal, select, update
from sqlalchemy.orm import Session

from novum.store.classes import Classes
from novum.store.sources import SourceGone
from novum.store.tables.base import Base
from novum.store.tables.features import FeatureUse
from novum.store.tables.jobs import Job, JobCollection
from novum.store.tables.results import Assignment, Class, Run
from novum.store.tables.review import Decision, Mark

OWN_PLAN = ("novel_classes", "seed")
"""What a round chooses for itself. The rest of its plan is the parent's, so that the stored features fit."""


class CannotInherit(SourceGone):
    """The message says why the job cannot be a parent."""


def check_parent(session: Session, parent: Job) -> None:
    if parent.status != "succeeded":
        raise CannotInherit(f"A parent must have succeeded, and the status of job {parent.id} is {parent.status}.")
    if session.scalar(select(Run.encoder).filter_by(job_id=parent.id)) is None:
        raise CannotInherit(
            f"Job {parent.id} trained a network of its own, and stored no features for a round to build on. "
            "Start one job on all the photos, or use a method with a frozen encoder, such as noise-aware."
        )


def inherit(session: Session, parent: Job, job: Job) -> None:
    """Give a new job its parent's images, features, classes and decisions. Named clusters become known classes."""
    session.refresh(parent, with_for_update=True)  # Holds off decisions and refinements.
    check_parent(session, parent)
    job.plan = (parent.plan or {}) | {name: job.options.get(name) for name in OWN_PLAN}
    session.add(JobCollection(project_id=job.project_id, job_id=job.id, collection_id=parent.collection_id))
    for model in (JobCollection, FeatureUse, Class, Decision, Mark, Assignment):
        _copy(session, model, parent, job)
    for cluster in Classes.load(session, job.id).clusters():
        if cluster.name:
            members = update(Assignment).filter_by(job_id=job.id, kind="novel", label=cluster.label)
            session.execute(members.values(named_as=cluster.id).execution_options(synchronize_session=False))
            cluster.kind, cluster.label, cluster.discovered = "known", cluster.name, True


def _copy(session: Session, model: type[Base], parent: Job, job: Job) -> None:
    table = model.metadata.tables[model.__tablename__]
    columns: list[ColumnElement[Any]] = [literal(job.id) if each.name == "job_id" else each for each in table.c]
    session.execute(insert(table).from_select(table.c.keys(), select(*columns).where(table.c.job_id == parent.id)))
