"""The work on a job, and what came of it."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, BigInteger, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from novum.store.tables.base import Base, Owned, new_id, now, parent


class Task(Owned):
    """A whole job, a `shard` of its encoding, or the refinement of a job that has succeeded.

    The row is deleted when the work ends, in whichever way. `again` asks for one more refinement after this one.
    """

    __tablename__ = "tasks"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    job_id: Mapped[str] = parent("jobs", index=True)
    shard: Mapped[int | None]
    again: Mapped[bool] = mapped_column(default=False)
    attempt: Mapped[int] = mapped_column(default=0)
    crashes: Mapped[int] = mapped_column(default=0)
    worked: Mapped[float] = mapped_column(default=0.0)
    last_error: Mapped[str | None]
    leased_until: Mapped[float | None]


class Turn(Base):
    """When a project last had a worker, as a count of everybody's turns."""

    __tablename__ = "turns"

    project_id: Mapped[str] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    at: Mapped[int] = mapped_column(BigInteger)


class Run(Owned):
    """A job's latest run. `revision` counts its decisions and undos, and `error` is that of a refinement since."""

    __tablename__ = "runs"

    id: Mapped[str] = mapped_column(primary_key=True)
    job_id: Mapped[str] = parent("jobs", index=True)
    number: Mapped[int]
    revision: Mapped[int] = mapped_column(default=0)
    error: Mapped[str | None]
    encoder: Mapped[str | None]
    predictor_key: Mapped[str]
    embedding_key: Mapped[str]
    other_columns: Mapped[list[str]]
    metrics: Mapped[dict[str, Any]]
    questions: Mapped[list[int]] = mapped_column(JSON)
    tree: Mapped[dict[str, Any] | None]
    duplicates: Mapped[Any] = mapped_column(JSON)
    created_at: Mapped[datetime] = mapped_column(default=now)


class Class(Owned):
    """A known class or a cluster. The row outlives its images, so that no id is ever used twice.

    Attributes:
        number: The one in a cluster's label, which stays taken when it becomes a known class.
        name: A known class's label, or what a reviewer called a cluster. Names with one `key` are the same name.
        discovered: It was a named cluster in an earlier round.
        position: Its label in the run's discovery, if it has one.
        vector: The run's prototype, or else the mean of its images, as little-endian float32.
        vouched: A reviewer made a decision about the whole cluster.
        closed_as: The action, of decision `closed_by`, that sent its images `into` another class or nowhere.
    """

    __tablename__ = "classes"

    job_id: Mapped[str] = parent("jobs", primary_key=True)
    id: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str]
    label: Mapped[str]
    number: Mapped[int | None]
    name: Mapped[str | None]
    key: Mapped[str | None]
    human: Mapped[bool] = mapped_column(default=False)
    discovered: Mapped[bool] = mapped_column(default=False)
    position: Mapped[int | None]
    vector: Mapped[bytes | None]
    size: Mapped[int]
    summary: Mapped[dict[str, Any]]
    vouched: Mapped[bool] = mapped_column(default=False)
    named_by: Mapped[int | None]
    closed_by: Mapped[int | None]
    closed_as: Mapped[str | None]
    into: Mapped[str | None]


class Assignment(Owned):
    """The verdict on an image or, where `box` is set, on that part of it.

    Attributes:
        classes: Its given label, a set.
        evidence: The same for the rows that show one moment.
        human: It must stay out of anything made for sharing.
        named_as: The named cluster that it was in when its round was handed on.
    """

    __tablename__ = "assignments"
    __table_args__ = (
        *(Index(None, "job_id", column, "position") for column in ("kind", "label")),
        *(Index(None, "job_id", column) for column in ("id", "digest", "correction_rank", "unusual_rank")),
        Index(None, "job_id", "label", "typical_rank", "kind"),
    )

    job_id: Mapped[str] = parent("jobs", primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    id: Mapped[str]

    # The file, as it was read.
    collection_id: Mapped[str]
    image_id: Mapped[str]
    path: Mapped[str]
    place: Mapped[Any | None] = mapped_column(JSON(none_as_null=True))
    digest: Mapped[str | None]
    content_key: Mapped[str]
    box: Mapped[dict[str, Any] | None]
    filed_as: Mapped[str | None]
    given_label: Mapped[str | None]
    classes: Mapped[list[str]]
    site: Mapped[str | None]
    event: Mapped[str | None]
    evidence: Mapped[int | None]
    human: Mapped[bool]
    columns: Mapped[dict[str, Any]]
    truth: Mapped[str | None]
    reason: Mapped[str | None]

    # The method's answer, which no decision changes.
    method_class: Mapped[str | None]
    method_confidence: Mapped[float | None]
    runner_up_class: Mapped[str | None]
    runner_up_chance: Mapped[float | None]
    unusualness: Mapped[float | None]
    unusual_rank: Mapped[int | None]
    leaf: Mapped[int | None]

    # What follows from that answer and the decisions. It is stored so that an index can serve each page.
    mark: Mapped[str | None]
    named_as: Mapped[str | None]
    class_id: Mapped[str | None]
    kind: Mapped[str]
    label: Mapped[str | None]
    confidence: Mapped[float | None]
    likeness: Mapped[float | None]
    decided: Mapped[bool]
    corrected: Mapped[bool]
    typical_rank: Mapped[int] = mapped_column(BigInteger)
    doubtful_rank: Mapped[int] = mapped_column(BigInteger)
    correction_rank: Mapped[int | None] = mapped_column(BigInteger)
