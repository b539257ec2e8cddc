"""The work on a job, and what came of it."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, Index
from sqlalchemy.orm import Mapped, mapped_column

from novum.store.tables.base import Owned, new_id, now, parent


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


class Image(Owned):
    """One file of a collection. One that is labelled `human` must stay out of anything made for sharing."""

    __tablename__ = "images"

    collection_id: Mapped[str] = parent("collections", primary_key=True)
    id: Mapped[str] = mapped_column(primary_key=True)
    path: Mapped[str]
    digest: Mapped[str | None]
    human: Mapped[bool]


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
