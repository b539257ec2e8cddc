"""What was uploaded, and the jobs on it."""

from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from novum.store.tables.base import Owned, Status, now, parent


class Collection(Owned):
    __tablename__ = "collections"

    id: Mapped[str] = mapped_column(primary_key=True)
    report: Mapped[dict[str, Any] | None]


class Upload(Owned):
    __tablename__ = "uploads"

    id: Mapped[str] = mapped_column(primary_key=True)
    collection_id: Mapped[str | None] = parent("collections", index=True)
    role: Mapped[str]
    size: Mapped[int] = mapped_column(BigInteger)
    created_at: Mapped[datetime] = mapped_column(default=now)

    @property
    def key(self) -> str:
        return f"{self.project_id}/uploads/{self.id}"


class Job(Owned):
    __tablename__ = "jobs"

    id: Mapped[str] = mapped_column(primary_key=True)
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
