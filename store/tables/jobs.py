"""What was uploaded, and the jobs on it."""

from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from novum.store.tables.base import Owned, Status, now, parent


class Collection(Owned):
    """One job's photos: uploads, observations, or a `folder` (as a URI) that is read where it lies."""

    __tablename__ = "collections"

    id: Mapped[str] = mapped_column(primary_key=True)
    folder: Mapped[str | None]
    report: Mapped[dict[str, Any] | None]


class Upload(Owned):
    """An archive, of which `received` bytes are safe on disk. It expires unless a collection holds it."""

    __tablename__ = "uploads"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str | None]
    key_id: Mapped[str | None]
    size: Mapped[int] = mapped_column(BigInteger)
    received: Mapped[int] = mapped_column(BigInteger, default=0)
    sha256: Mapped[str | None]
    finished: Mapped[bool] = mapped_column(default=False)
    tus_metadata: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    expires_at: Mapped[datetime | None] = mapped_column(index=True)

    @property
    def key(self) -> str:
        return f"{self.project_id}/uploads/{self.id}"


class CollectionUpload(Owned):
    __tablename__ = "collection_uploads"

    collection_id: Mapped[str] = parent("collections", primary_key=True)
    role: Mapped[str] = mapped_column(primary_key=True)
    upload_id: Mapped[str] = mapped_column(ForeignKey("uploads.id"), index=True)


class Job(Owned):
    """`fingerprint` sums up what was asked for, to tell a repeat of the same from something new."""

    __tablename__ = "jobs"
    __table_args__ = (
        UniqueConstraint("project_id", "key_id", "idempotency_key"),
        Index(None, "project_id", "status"),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str | None]
    key_id: Mapped[str | None]
    idempotency_key: Mapped[str | None]
    fingerprint: Mapped[str | None]
    collection_id: Mapped[str] = mapped_column(ForeignKey("collections.id"), index=True)
    parent_id: Mapped[str | None] = mapped_column(ForeignKey("jobs.id", ondelete="SET NULL"))
    status: Mapped[Status] = mapped_column(default="queued")
    options: Mapped[dict[str, Any]]
    plan: Mapped[dict[str, Any] | None]
    stage: Mapped[str | None]
    progress: Mapped[float] = mapped_column(default=0.0)
    seconds_left: Mapped[float | None]
    waiting_for: Mapped[str | None]
    shards: Mapped[int] = mapped_column(default=0)
    warnings: Mapped[list[str]] = mapped_column(default=list)
    error: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class JobCollection(Owned):
    """An earlier round's collection, which stays for as long as a job shows its images."""

    __tablename__ = "job_collections"

    job_id: Mapped[str] = parent("jobs", primary_key=True)
    collection_id: Mapped[str] = mapped_column(ForeignKey("collections.id"), primary_key=True, index=True)
