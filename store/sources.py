"""What collections are made of. A collection stays while a job holds it, and its files while a collection does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import ColumnElement, delete, exists, insert, literal, or_, select, update
from sqlalchemy.orm import Session

from novum.store.tables.base import new_id, now
from novum.store.tables.inbox import CollectionObservation, Observation
from novum.store.tables.jobs import Collection, CollectionUpload, Job, JobCollection, Upload


@dataclass(frozen=True)
class Inbox:
    """The observations that the job's parent has not seen: all of them, or those that one key sent."""

    key_id: str | None = None


type Source = Mapping[str, Path | Upload] | Inbox | Path
"""Archives by role, the inbox, or a folder."""


class SourceGone(Exception):
    """What a job was to start from is not there. The message says what to do."""


def collection_folder(project_id: str, collection_id: str) -> str:
    """For the files that are derived from a collection, and go with it."""
    return f"{project_id}/collections/{collection_id}"


def whole_upload(job: Job, size: int) -> Upload:
    return Upload(project_id=job.project_id, id=new_id(), key_id=job.key_id, size=size, received=size, finished=True)


def not_expired() -> ColumnElement[bool]:
    return or_(Upload.expires_at.is_(None), Upload.expires_at > now())


def collect(session: Session, job: Job, parent: Job | None, source: Source) -> None:
    """Make a new job's collection. Archives come as finished uploads."""
    folder = source.as_uri() if isinstance(source, Path) else None
    session.add(Collection(project_id=job.project_id, id=job.collection_id, folder=folder))
    session.flush()
    if isinstance(source, Inbox):
        _take_observations(session, job, collections_of(session, parent) if parent else [], source.key_id)
    elif isinstance(source, Mapping):
        for role, upload in source.items():
            assert isinstance(upload, Upload)
            keep = update(Upload).where(Upload.id == upload.id, not_expired()).values(expires_at=None)
            if session.scalar(keep.returning(Upload.id)) is None:
                raise SourceGone("The upload expired or was deleted meanwhile. Send it again.")
            link = {"collection_id": job.collection_id, "role": role, "upload_id": upload.id}
            session.add(CollectionUpload(project_id=job.project_id, **link))


def _take_observations(session: Session, job: Job, earlier: Sequence[str], key_id: str | None) -> None:
    link = CollectionObservation
    seen = exists().where(link.observation_id == Observation.id, link.collection_id.in_(earlier))
    new = select(Observation.project_id, literal(job.collection_id), Observation.id).where(
        Observation.project_id == job.project_id, ~Observation.withdrawn, ~seen
    )
    if key_id:
        new = new.where(Observation.key_id == key_id)
    session.execute(insert(link).from_select(["project_id", "collection_id", "observation_id"], new))
    if not session.scalar(select(exists().where(link.collection_id == job.collection_id))):
        what = "observation that the parent has not seen" if earlier else "observation"
        raise SourceGone(f"The inbox holds no {what}. Send some to POST /inbox first.")


def collections_of(session: Session, job: Job) -> list[str]:
    return [job.collection_id, *session.scalars(select(JobCollection.collection_id).filter_by(job_id=job.id))]


def release(session: Session, project_id: str, collections: Sequence[str]) -> tuple[Sequence[str], list[str]]:
    """Delete those of the collections that no job holds. Return them, and the keys of the files that go with them."""
    uploads = select(CollectionUpload.upload_id).where(CollectionUpload.collection_id.in_(collections))
    theirs = session.scalars(uploads).all()
    free = [~exists().where(model.collection_id == Collection.id) for model in (Job, JobCollection)]
    unheld = delete(Collection).where(Collection.id.in_(collections), *free).returning(Collection.id)
    gone = session.scalars(unheld).all()
    unused = delete(Upload).where(Upload.id.in_(theirs), ~exists().where(CollectionUpload.upload_id == Upload.id))
    keys = [upload.key for upload in session.scalars(unused.returning(Upload))]
    return gone, keys + release_observations(session, project_id)


def release_observations(session: Session, project_id: str) -> list[str]:
    """Delete the withdrawn observations that no collection holds, and return the keys of their photos."""
    held = exists().where(CollectionObservation.observation_id == Observation.id)
    unused = delete(Observation).where(Observation.project_id == project_id, Observation.withdrawn, ~held)
    return [key for observation in session.scalars(unused.returning(Observation)) for key in observation.keys]
