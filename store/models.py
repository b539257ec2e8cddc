"""Publishes jobs under a model's name, and keeps the list of example photos."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Select, delete, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from novum.store.features import insert_new
from novum.store.tables.base import new_id
from novum.store.tables.jobs import Job, JobCollection
from novum.store.tables.models import Example, Model, ModelVersion
lazy from novum.store.jobs import Store

KEPT_VERSIONS = 20


class JobIsPublished(Exception):
    """A model answers from this job. The message says what to do."""


def refuse_if_published(session: Session, job_id: str) -> None:
    if name := session.scalar(select(Model.name).filter_by(job_id=job_id).order_by(Model.name)):
        raise JobIsPublished(
            f"Apps identify with this job as the model {name!r}. "
            f"First publish another job there, roll it back, or DELETE /models/{name}."
        )


def live_versions(store: Store, project_id: str, name: str | None = None) -> dict[str, ModelVersion]:
    """Return, by name, the version that each model answers with."""
    live = (ModelVersion.model_id == Model.id) & (ModelVersion.version == Model.version)
    query = select(Model.name, ModelVersion).join(ModelVersion, live).where(Model.project_id == project_id)
    with store.sessions() as session:
        found = session.execute(query.where(Model.name == name) if name else query.order_by(Model.name))
        return {row[0]: row[1] for row in found}


def list_versions(store: Store, model_id: str) -> Sequence[ModelVersion]:
    """Newest first."""
    with store.sessions() as session:
        return session.scalars(_versions(model_id)).all()


def publish(store: Store, name: str, frozen: ModelVersion) -> bool:
    """Number a version whose file is stored, and make it the live one. Return False if its job has gone meanwhile."""
    named = {"project_id": frozen.project_id, "name": name}
    following = {"version": Model.last_version + 1, "last_version": Model.last_version + 1, "job_id": frozen.job_id}
    try:
        with store.sessions.begin() as session:
            first = {"id": new_id(), "version": 0, "last_version": 0, "job_id": frozen.job_id}
            insert_new(session, Model, [named | first])
            advance = update(Model).filter_by(**named).values(following).returning(Model.id, Model.version)
            frozen.model_id, frozen.version = session.execute(advance).one()
            session.add(frozen)
            stale = session.scalars(_versions(frozen.model_id).offset(KEPT_VERSIONS)).all()
            for version in stale:
                session.delete(version)
    except IntegrityError:
        store.files.discard(frozen.key)
        return False
    store.files.delete(*(version.key for version in stale))
    return True


def make_live(store: Store, version: ModelVersion) -> bool:
    """Return False if the version has gone meanwhile."""
    still_there = select(ModelVersion.id).filter_by(id=version.id).exists()
    change = update(Model).where(Model.id == version.model_id, still_there).returning(Model.id)
    with store.sessions.begin() as session:
        return bool(session.scalar(change.values(version=version.version, job_id=version.job_id)))


def delete_model(store: Store, model_id: str) -> None:
    versions = list_versions(store, model_id)
    with store.sessions.begin() as session:
        session.execute(delete(Model).filter_by(id=model_id))
    store.files.delete(*(version.key for version in versions))


def _versions(model_id: str) -> Select:
    return select(ModelVersion).filter_by(model_id=model_id).order_by(ModelVersion.version.desc())


def list_examples(store: Store, job: Job, only: str | None = None) -> Sequence[str]:
    query = select(Example.id).where(_shown_by(job)).distinct().order_by(Example.id)
    with store.sessions() as session:
        return session.scalars(query.filter_by(id=only) if only else query).all()


def add_example(store: Store, project_id: str, collection_id: str, id: str) -> None:
    with store.sessions.begin() as session:
        insert_new(session, Example, [{"project_id": project_id, "collection_id": collection_id, "id": id}])


def remove_example(store: Store, job: Job, id: str) -> None:
    with store.sessions.begin() as session:
        session.execute(delete(Example).where(_shown_by(job), Example.id == id))


def _shown_by(job: Job) -> ColumnElement[bool]:
    earlier = select(JobCollection.collection_id).filter_by(job_id=job.id)
    return (Example.collection_id == job.collection_id) | Example.collection_id.in_(earlier)
