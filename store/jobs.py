"""Creates, finds, cancels and deletes jobs."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import bindparam, delete, select, update
from sqlalchemy.orm import Session, sessionmaker

from novum.store import sources
from novum.store.database import erase_log
from novum.store.features import delete_unused_features
from novum.store.files import Files, checkpoint_folder, job_folder
from novum.store.models import refuse_if_published
from novum.store.orphans import check_storage
from novum.store.quotas import NO_QUOTA, Quota, lock_project, queued_jobs, stored_bytes
from novum.store.rounds import inherit
from novum.store.sources import Source, collection_folder
from novum.store.tables.base import UNFINISHED, Status, new_id, now
from novum.store.tables.jobs import Collection, Job
from novum.store.tables.results import Task

# Built once, since every poll runs it.
_JOB = select(Job).filter_by(project_id=bindparam("project_id"), id=bindparam("id"))


@dataclass(frozen=True)
class Store:
    sessions: sessionmaker[Session]
    files: Files


class Repeated(Exception):
    """The same key has recorded a row under this name of its own before."""

    def __init__(self, session: Session, row: Any) -> None:
        session.expunge(row)  # Or the rollback would blank it.
        self.row = row


@contextmanager
def recording(store: Store, project_id: str, files: Mapping[str, Path], size: int, quota: Quota) -> Iterator[Session]:
    """Store scratch files by key, and open the transaction that records them, under the project's lock.

    A commit that fails may still have taken effect, so the files are then left to the sweep.
    """
    check_storage(store)
    with store.sessions.begin() as session:
        try:
            for key, file in files.items():
                store.files.adopt(key, file)
            lock_project(session, project_id)
            stored = stored_bytes(session, project_id)
            yield session
            quota.check_storage(stored, size)
            session.flush()
        except BaseException:
            store.files.discard(*files)
            raise


def create_job(
    store: Store,
    project_id: str,
    source: Source,
    options: dict[str, Any],
    *,
    quota: Quota = NO_QUOTA,
    **columns: str | None,
) -> Job:
    """Queue a job, and take over the archives that are given by path. Raises `Repeated` for an idempotency key."""
    job = Job(project_id=project_id, id=new_id(), collection_id=new_id(), options=options, **columns)
    files = (
        {role: file for role, file in source.items() if isinstance(file, Path)} if isinstance(source, Mapping) else {}
    )
    new = {role: sources.whole_upload(job, file.stat().st_size) for role, file in files.items()}
    by_key, size = {new[role].key: file for role, file in files.items()}, sum(each.size for each in new.values())
    with recording(store, project_id, by_key, size, quota) as session:
        if earlier := find_repeated(session, project_id, job.key_id, job.idempotency_key):
            raise Repeated(session, earlier)
        quota.check_queue(queued_jobs(session, project_id))
        parent = session.get(Job, job.parent_id) if job.parent_id else None
        if job.parent_id and parent is None:
            raise sources.SourceGone("The parent was deleted meanwhile. Name another.")
        session.add_all(new.values())
        sources.collect(session, job, parent, new or source)
        for row in (job, Task(project_id=project_id, job_id=job.id)):
            session.add(row)
            session.flush()
        if parent:
            inherit(session, parent, job)
    return job


def create_folder_job(
    store: Store, project_id: str, folder: Path, options: dict[str, Any], fingerprint: str | None = None
) -> Job:
    """Queue a job on a folder where it lies. Nothing ever writes to the folder, or deletes from it."""
    folder = folder.resolve()
    name = os.fsencode(folder.name).decode(errors="replace")
    return create_job(store, project_id, folder, options, name=name, fingerprint=fingerprint)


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
        return session.scalar(_JOB, {"project_id": project_id, "id": job_id})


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
    with store.sessions.begin() as session:
        lock_project(session, job.project_id)
        end_job(session, job.id, "cancelled")
        refuse_if_published(session, job.id)
        held = sources.collections_of(session, job)
        session.execute(delete(Job).filter_by(id=job.id))
        collections, keys = sources.release(session, job.project_id, held)
    with store.sessions.begin() as session:
        # Afterwards, or two jobs that are deleted together would each leave the features to the other.
        delete_unused_features(session, job.project_id)
    with store.sessions() as session:
        erase_log(session)
    store.files.delete(*keys)
    store.files.delete_folder(job_folder(job.project_id, job.id))
    for collection_id in collections:
        store.files.delete_folder(collection_folder(job.project_id, collection_id))


def clear_leftovers(store: Store, project_id: str, job_id: str) -> None:
    """Delete the files that a job has no more use for."""
    job = find_job(store, project_id, job_id)
    if job is None or job.status in ("failed", "cancelled"):
        store.files.delete_folder(job_folder(project_id, job_id))
    elif job.status == "succeeded":
        store.files.delete_folder(checkpoint_folder(project_id, job_id))
