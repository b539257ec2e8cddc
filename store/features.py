"""Features by image content and encoder, so that no image is encoded twice in a project."""

from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import delete, exists, select
from sqlalchemy.orm import Session
lazy from sqlalchemy.dialects import postgresql, sqlite

from novum.store.tables.base import Base
from novum.store.tables.features import Feature, FeatureUse, Stamp, Thumbnail


def find_features(session: Session, project_id: str, encoder: str, digests: Collection[str]) -> dict[str, bytes]:
    query = select(Feature.digest, Feature.vector).filter_by(project_id=project_id, encoder=encoder)
    return {row.digest: row.vector for row in session.execute(query.where(Feature.digest.in_(digests)))}


def add_features(session: Session, project_id: str, encoder: str, vectors: Mapping[str, bytes]) -> None:
    rows = [{"project_id": project_id, "encoder": encoder, "digest": d, "vector": vectors[d]} for d in sorted(vectors)]
    insert_new(session, Feature, rows)


def find_digests(session: Session, project_id: str, stamps: Collection[str]) -> dict[str, str]:
    query = select(Stamp.stamp, Stamp.digest).filter_by(project_id=project_id)
    return {row.stamp: row.digest for row in session.execute(query.where(Stamp.stamp.in_(stamps)))}


def add_digests(session: Session, project_id: str, digests: Mapping[str, str]) -> None:
    insert_new(session, Stamp, [{"project_id": project_id, "stamp": s, "digest": digests[s]} for s in sorted(digests)])


def use_features(session: Session, project_id: str, job_id: str, digests: Collection[str]) -> None:
    """Keep these images' features and thumbnails for as long as the job exists."""
    insert_new(
        session, FeatureUse, [{"project_id": project_id, "job_id": job_id, "digest": d} for d in sorted(digests)]
    )


def delete_unused_features(session: Session, project_id: str) -> None:
    for model in (Feature, Thumbnail, Stamp):
        used = exists().where(FeatureUse.project_id == project_id, FeatureUse.digest == model.digest)
        session.execute(delete(model).where(model.project_id == project_id, ~used))


def insert_new(session: Session, model: type[Base], rows: list[dict[str, Any]]) -> None:
    """Rows come sorted, so that two workers that insert the same ones cannot wait for each other."""
    if rows:
        insert = sqlite.insert if session.get_bind().dialect.name == "sqlite" else postgresql.insert
        session.execute(insert(model.metadata.tables[model.__tablename__]).on_conflict_do_nothing(), rows)
