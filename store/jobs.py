"""Creates, finds, cancels and deletes jobs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import delete, select, text, update
from sqlalchemy.orm import Session, sessionmaker

from novum.store.features import delete_unused_features
from novum.store.files import Files, checkpoint_folder, job_folder
from novum.store.tables.base import UNFINISHED, Status, new_id, now
from novum.store.tables.jobs import Collection, Job, Upload
from novum.store.tables.results import Task


@dataclass(frozen=True)
class Store:
    sessions: sessionmaker[Session]
    files: Files


def create_job(store: Store, project_id: str, archives: Mapping[str, Path], options: dict[str, Any]) -> Job:
    """Take over the archives, by role, and queue a job on them."""
    collection = Collection(project_id=project_id, id=new_id())
    job = Job(project_id=project_id, id=new_id(), collection_id=collection.id, options=options)
    uploads = [
        Upload(project_id=project_id, id=new_id(), collection_id=collection.id, role=role, size=file.stat().st_size)
        for role, file in archives.items()
    ]
    try:
        for upload in uploads:
            store.files.adopt(upload.key, archives[upload.role])
        with store.sessions.begin() as session:
            for row in (collection, *uploads, job, Task(project_id=project_id, job_id=job.id)):
                session.add(row)
                session.flush()
    except BaseException:
        store.files.delete(*(upload.key for upload in uploads))
        raise
    return job


def find_job(store: Store, project_id: str, job_id: str) -> Job | None:
    with store.sessions() as session:
        return session.scalar(select(Job).filter_by(project_id=project_id, id=job_id))


def list_jobs(store: Store, project_id: str, *, status: Status | None, after: str | None, limit: int) -> Sequence[Job]:
    query = select(Job).filter_by(project_id=project_id).order_by(Job.id.desc()).limit(limit)
    if status:
        query = query.filter_by(status=status)
    if after:
        query = query.where(Job.id < after)
    with store.sessions() as session:
        return session.scalars(query).all()


def list_uploads(store: Store, job: Job) -> Sequence[Upload]:
    with store.sessions() as session:
        return session.scalars(select(Upload).filter_by(collection_id=job.collection_id)).all()


def lock_job(session: Session, job_id: str) -> None:
    """Every change to a job or its tasks starts with this lock, so that none misses another or waits in a ring."""
    session.execute(select(Job.id).filter_by(id=job_id).with_for_update())


def end_job(session: Session, job_id: str, status: Status, **values: Any) -> None:
    """End a job that has not ended yet. Deleting its tasks fences off whoever is working on them."""
    lock_job(session, job_id)
    session.execute(delete(Task).filter_by(job_id=job_id))
    session.execute(
        update(Job)
        .where(Job.id == job_id, Job.status.in_(UNFINISHED))
        .values(status=status, finished_at=now(), seconds_left=None, waiting_for=None, **values)
    )


def cancel_job(store: Store, job: Job) -> None:
    with store.sessions.begin() as session:
        end_job(session, job.id, "cancelled")
    clear_leftovers(store, job.project_id, job.id)


def delete_job(store: Store, job: Job) -> None:
    """Files go before rows, so that a delete that is cut short can be repeated."""
    cancel_job(store, job)
    store.files.delete(*(upload.key for upload in list_uploads(store, job)))
    store.files.delete_folder(job_folder(job.project_id, job.id))
    with store.sessions.begin() as session:
        session.execute(delete(Job).filter_by(id=job.id))
        session.execute(delete(Collection).filter_by(id=job.collection_id))
    with store.sessions.begin() as session:
        # Afterwards, or two jobs that are deleted together would each leave the features to the other.
        delete_unused_features(session, job.project_id)
    with store.sessions() as session:
        if session.get_bind().dialect.name == "sqlite":
            session.execute(text("PRAGMA wal_checkpoint(TRUNCATE)"))  # The log still holds the deleted rows.


def clear_leftovers(store: Store, project_id: str, job_id: str) -> None:
    """Delete the files that a job has no more use for."""
    job = find_job(store, project_id, job_id)
    if job is None or job.status in ("failed", "cancelled"):
        store.files.delete_folder(job_folder(project_id, job_id))
    elif job.status == "succeeded":
        store.files.delete_folder(checkpoint_folder(project_id, job_id))
