"""Thumbnails by image content. They come and go with the features of `novum.store.features`."""

from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from novum.store.features import insert_new
from novum.store.jobs import Store
from novum.store.tables.features import Thumbnail
from novum.store.tables.results import Assignment


def add_thumbnails(session: Session, project_id: str, jpegs: Mapping[str, bytes]) -> None:
    insert_new(session, Thumbnail, [{"project_id": project_id, "digest": d, "jpeg": jpegs[d]} for d in sorted(jpegs)])


def find_thumbnails(session: Session, project_id: str, digests: Collection[str]) -> dict[str, bytes]:
    query = select(Thumbnail.digest, Thumbnail.jpeg).filter_by(project_id=project_id)
    return {row.digest: row.jpeg for row in session.execute(query.where(Thumbnail.digest.in_(digests)))}


def find_thumbnail(store: Store, project_id: str, row: Mapping[Any, Any]) -> bytes | None:
    """Return the JPEG of an assignment. A skipped file has none."""
    with store.sessions() as session:
        return find_thumbnails(session, project_id, [row["content_key"]]).get(row["content_key"])


def thumbnail_in_job(store: Store, project_id: str, job_id: str, assignment_id: str) -> bytes | None:
    """Look in one query, since a page asks for sixty at a time."""
    key = select(Assignment.content_key).filter_by(project_id=project_id, job_id=job_id, id=assignment_id)
    key = key.where(Assignment.reason.is_(None))  # A photo that was sent again is skipped, and has its content's.
    with store.sessions() as session:
        return session.scalar(select(Thumbnail.jpeg).filter_by(project_id=project_id).where(Thumbnail.digest.in_(key)))
