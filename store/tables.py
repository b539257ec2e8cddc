"""The records: project -> upload -> collection -> job -> run. Every row belongs to a project."""

from datetime import UTC, datetime
from typing import Any, ClassVar, Literal
from uuid import uuid7

from sqlalchemy import JSON, BigInteger, DateTime, Dialect, Double, ForeignKey, Index, MetaData, Text, TypeDecorator
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

DEFAULT_PROJECT = "default"

type Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED = ("queued", "running")


def new_id() -> str:
    """Return an id that sorts by the time it was made."""
    return uuid7().hex


def now() -> datetime:
    return datetime.now(UTC)


def parent(table: str, **options: Any) -> Any:
    return mapped_column(ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)


class Instant(TypeDecorator[datetime]):
    """A time in UTC on both databases: SQLite drops the zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        str: Text,
        Status: Text,
        float: Double,
        datetime: Instant,
        dict[str, Any]: JSON(none_as_null=True),
        list[str]: JSON,
    }


class Project(Base):
    __tablename__ = "projects"

    id: Mapped[str] = mapped_column(primary_key=True)


class Owned(Base):
    __abstract__ = True

    project_id: Mapped[str] = mapped_column(ForeignKey("projects.id"), sort_order=-1)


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


class Image(Owned):
    """One file of a collection. One that is labelled `human` must stay out of anything made for sharing."""

    __tablename__ = "images"

    collection_id: Mapped[str] = parent("collections", primary_key=True)
    id: Mapped[str] = mapped_column(primary_key=True)
    path: Mapped[str]
    digest: Mapped[str | None]
    human: Mapped[bool]


class Job(Owned):
    __tablename__ = "jobs"

    id: Mapped[str] = mapped_column(primary_key=True)
    collection_id: Mapped[str] = mapped_column(ForeignKey("collections.id"), index=True)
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


class Task(Owned):
    """A whole job, or a `shard` of its encoding. The row is deleted when the work ends, in whichever way."""

    __tablename__ = "tasks"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    job_id: Mapped[str] = parent("jobs", index=True)
    shard: Mapped[int | None]
    attempt: Mapped[int] = mapped_column(default=0)
    crashes: Mapped[int] = mapped_column(default=0)
    last_error: Mapped[str | None]
    leased_until: Mapped[float | None]


class Run(Owned):
    __tablename__ = "runs"

    id: Mapped[str] = mapped_column(primary_key=True)
    job_id: Mapped[str] = parent("jobs", index=True)
    predictor_key: Mapped[str]
    tree: Mapped[dict[str, Any] | None]
    duplicates: Mapped[Any] = mapped_column(JSON)
    created_at: Mapped[datetime] = mapped_column(default=now)


class Cluster(Owned):
    """A novel class, which keeps its id from one run of a job to the next."""

    __tablename__ = "clusters"

    job_id: Mapped[str] = parent("jobs", primary_key=True)
    id: Mapped[str] = mapped_column(primary_key=True)


class Prototype(Owned):
    """A known class or a cluster in one run. `vector` is little-endian float32."""

    __tablename__ = "prototypes"

    run_id: Mapped[str] = parent("runs", primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[str]
    label: Mapped[str]
    vector: Mapped[bytes]
    summary: Mapped[dict[str, Any] | None]


class Assignment(Owned):
    """The verdict on an image or, where `box` is set, on that part of it. `classes` is its given label, a set."""

    __tablename__ = "assignments"
    __table_args__ = (
        *(Index(None, "run_id", column, "position") for column in ("kind", "label")),
        *(Index(None, "run_id", rank) for rank in ("correction_rank", "unusual_rank")),
    )

    run_id: Mapped[str] = parent("runs", primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    image_id: Mapped[str]
    box: Mapped[dict[str, Any] | None]
    filed_as: Mapped[str | None]
    given_label: Mapped[str | None]
    classes: Mapped[list[str]]
    site: Mapped[str | None]
    event: Mapped[str | None]
    columns: Mapped[dict[str, Any]]
    kind: Mapped[str]
    label: Mapped[str | None]
    confidence: Mapped[float | None]
    runner_up_kind: Mapped[str | None]
    runner_up: Mapped[str | None]
    runner_up_confidence: Mapped[float | None]
    corrected: Mapped[bool]
    correction_rank: Mapped[int | None]
    unusualness: Mapped[float | None]
    unusual_rank: Mapped[int | None]
    leaf: Mapped[int | None]
    reason: Mapped[str | None]


class Metric(Owned):
    __tablename__ = "metrics"

    run_id: Mapped[str] = parent("runs", primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[Any] = mapped_column(JSON)


class Feature(Base):
    """An image's features as float16, by the digest of its file and box, and the encoder's key."""

    __tablename__ = "features"

    project_id: Mapped[str] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    encoder: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(primary_key=True)
    vector: Mapped[bytes]


class FeatureUse(Owned):
    __tablename__ = "feature_uses"
    __table_args__ = (Index(None, "project_id", "digest"),)

    job_id: Mapped[str] = parent("jobs", primary_key=True)
    digest: Mapped[str] = mapped_column(primary_key=True)
