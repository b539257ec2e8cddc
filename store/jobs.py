"""Creates, finds, cancels and deletes jobs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import delete, select, text, update
from sqlalchemy.orm import Session, sessionmaker

from novum.store import sources
from novum.store.features import delete_unused_features
from novum.store.files import Files, checkpoint_folder, job_folder
from novum.store.quotas import NO_QUOTA, Quota, lock_project
from novum.store.sources import Source, collection_folder
from novum.store.tables.base import UNFINISHED, Status, new_id, now
from novum.store.tables.jobs import Collection, CollectionUpload, Job, Upload
from novum.store.tables.results import Task
lazy from novum.store.rounds import inherit


@dataclass(frozen=True)
class Store:
    sessions: sessionmaker[Session]
    files: Files


def create_job(
    store: Store,
    project_id: str,
    source: Source,
    options: dict[str, Any],
    *,
    quota: Quota = NO_QUOTA,
    **columns: str | None,
) -> Job:
    """Queue a job, or return the one that has its idempotency key already. Archives given by path are taken over."""
    job = Job(project_id=project_id, id=new_id(), collection_id=new_id(), options=options, **columns)
    new: dict[str, Upload] = {}
    try:
        if isinstance(source, Mapping):
            for role, file in source.items():
                if isinstance(file, Path):
                    new[role] = sources.whole_upload(job, file.stat().st_size)
                    store.files.adopt(new[role].key, file)
            source = {**source, **new}
        with store.sessions.begin() as session:
            lock_project(session, project_id)
            if earlier := find_repeated(session, project_id, job.key_id, job.idempotency_key):
                return earlier
            quota.check_queue(session, project_id)
            quota.check_storage(session, project_id, sum(upload.size for upload in new.values()))
            session.add_all(new.values())
            _queue(session, job, source)
        new = {}
        return job
    finally:
        _delete_unrecorded(store, list(new.values()))


def _queue(session: Session, job: Job, source: Source) -> None:
    parent = session.get(Job, job.parent_id) if job.parent_id else None
    if job.parent_id and parent is None:
        raise sources.SourceGone("The parent was deleted meanwhile. Name another.")
    sources.collect(session, job, parent, source)
    for row in (job, Task(project_id=job.project_id, job_id=job.id)):
        session.add(row)
        session.flush()
    if parent:
        inherit(session, parent, job)


def _delete_unrecorded(store: Store, uploads: Sequence[Upload]) -> None:
    """A commit may take effect and still fail, if the connection drops, so the database is asked."""
    with store.sessions() as session:
        store.files.delete(*(upload.key for upload in uploads if session.get(Upload, upload.id) is None))


def create_folder_job(
    store: Store, project_id: str, folder: Path, options: dict[str, Any], fingerprint: str | None = None
) -> Job:
    """Queue a job on a folder where it lies. Nothing ever writes to the folder, or deletes from it."""
    return create_job(store, project_id, folder.resolve(), options, fingerprint=fingerprint)


def folder_jobs(store: Store, project_id: str, folder: Path) -> Sequence[Job]:
    """Return the jobs on a folder, newest first."""
    query = select(Job).filter_by(project_id=project_id).join(Collection).filter_by(folder=folder.resolve().as_uri())
    with store.sessions() as session:
        return session.scalars(query.order_by(Job.id.desc())).all()


def find_repeated(session: Session, project_id: str, key_id: str | None, idempotency_key: str | None) -> Job | None:
    query = select(Job).filter_by(project_id=project_id, key_id=key_id, idempotency_key=idempotency_key)
    return session.scalar(query) if idempotency_key else None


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
    """Remove the job with all that only it used. Files that a crash leaves behind have no row, and are swept."""
    cancel_job(store, job)
    store.files.delete_folder(job_folder(job.project_id, job.id))
    with store.sessions.begin() as session:
        lock_project(session, job.project_id)
        held = sources.collections_of(session, job)
        session.execute(delete(Job).filter_by(id=job.id))
        collections, keys = sources.release(session, job.project_id, held)
    store.files.delete(*keys)
    for collection_id in collections:
        store.files.delete_folder(collection_folder(job.project_id, collection_id))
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


def list_uploads(store: Store, job: Job) -> Sequence[Any]:
    key = (Upload.project_id + "/uploads/" + Upload.id).label("key")
    query = select(CollectionUpload.role, key).filter_by(collection_id=job.collection_id).join(Upload)
    with store.sessions() as session:
        return session.execute(query).all()
