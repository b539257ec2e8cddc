"""Uploads that arrive in pieces. They grow in the API's scratch folder, and move to the storage once whole."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, delete, select, update

from novum.store.jobs import Store
from novum.store.quotas import Quota, lock_project, stored_bytes
from novum.store.sources import not_expired
from novum.store.tables.base import now
from novum.store.tables.jobs import Upload

PARTIAL = ".partial"


def partial_file(store: Store, upload_id: str) -> Path:
    return store.files.scratch / f"{upload_id}{PARTIAL}"


def create_upload(store: Store, upload: Upload, quota: Quota) -> None:
    with store.sessions.begin() as session:
        lock_project(session, upload.project_id)
        quota.check_storage(stored_bytes(session, upload.project_id), upload.size)
        session.add(upload)


def find_upload(store: Store, project_id: str, upload_id: str) -> Upload | None:
    with store.sessions() as session:
        return session.scalar(select(Upload).filter_by(project_id=project_id, id=upload_id).where(not_expired()))


def list_uploads(store: Store, project_id: str, *, after: str | None, limit: int) -> Sequence[Upload]:
    """Return the uploads that no job uses, newest first."""
    query = select(Upload).filter_by(project_id=project_id).where(Upload.expires_at > now())
    if after:
        query = query.where(Upload.id < after)
    with store.sessions() as session:
        return session.scalars(query.order_by(Upload.id.desc()).limit(limit)).all()


def advance(store: Store, upload: Upload, **values: Any) -> Upload | None:
    """Change an unfinished upload, unless it is gone or has moved on since it was read."""
    unchanged = update(Upload).filter_by(id=upload.id, received=upload.received, finished=False)
    with store.sessions.begin() as session:
        return session.scalar(unchanged.values(**values).returning(Upload))


def delete_upload(store: Store, upload: Upload) -> bool:
    """Say whether it went. One that a job uses stays."""
    return bool(_delete(store, Upload.id == upload.id, Upload.expires_at.is_not(None)))


def expire(store: Store) -> None:
    """Delete the uploads that were abandoned, and whatever this machine holds of those that are gone or finished."""
    _delete(store, Upload.expires_at <= now())
    files = list(store.files.scratch.glob(f"*{PARTIAL}"))  # Before the query, since a row comes before its file.
    with store.sessions() as session:
        growing = set(session.scalars(select(Upload.id).filter_by(finished=False)))
    for file in files:
        if file.stem not in growing:
            file.unlink(missing_ok=True)


def _delete(store: Store, *where: ColumnElement[bool]) -> Sequence[Upload]:
    with store.sessions.begin() as session:
        uploads = session.scalars(delete(Upload).where(*where).returning(Upload)).all()
    for upload in uploads:
        partial_file(store, upload.id).unlink(missing_ok=True)
    store.files.delete(*(upload.key for upload in uploads if upload.received == upload.size))
    return uploads
