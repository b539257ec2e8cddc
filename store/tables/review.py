"""Reviewers' decisions."""

from datetime import datetime
from typing import Any

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from novum.store.tables.base import Owned, now, parent

NOWHERE = ""
"""The mark of an image that belongs in no class."""


class Decision(Owned):
    """One entry of a job's log, numbered from 1.

    Attributes:
        by: Who it says made it. `key_name` is the key that sent it.
        sources: The ids of the clusters that it is about as a whole.
        target: The id of the class that it puts images in, which it `made` if that is a new cluster.
        naming: The `name`, `key` and `human` that it gives a cluster.
        images: How many it marked.
    """

    __tablename__ = "decisions"

    job_id: Mapped[str] = parent("jobs", primary_key=True)
    id: Mapped[int] = mapped_column(primary_key=True)
    action: Mapped[str]
    summary: Mapped[str]
    by: Mapped[str]
    key_name: Mapped[str]
    at: Mapped[datetime] = mapped_column(default=now)
    undone_by: Mapped[str | None]
    undone_at: Mapped[datetime | None]
    sources: Mapped[list[str]] = mapped_column(default=list)
    target: Mapped[str | None]
    made: Mapped[bool] = mapped_column(default=False)
    naming: Mapped[dict[str, Any] | None]
    cluster: Mapped[str | None]
    images: Mapped[int] = mapped_column(default=0)


class Mark(Owned):
    """The class that a decision gave one image. The latest that is not undone holds."""

    __tablename__ = "marks"
    __table_args__ = (Index(None, "job_id", "decision_id"),)

    job_id: Mapped[str] = parent("jobs", primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    decision_id: Mapped[int] = mapped_column(primary_key=True)
    class_id: Mapped[str]
