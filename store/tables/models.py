"""Named models, their frozen versions, and the example photos that apps may show."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from novum.store.tables.base import Owned, now, parent


class Model(Owned):
    """One address for a field app. `job_id` is that of the live `version`, and keeps that job from being deleted."""

    __tablename__ = "models"
    __table_args__ = (UniqueConstraint("project_id", "name"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    version: Mapped[int]
    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id"), index=True)
    last_version: Mapped[int]  # So that no number is given twice.


class ModelVersion(Owned):
    """A job as it was decided at `revision`. Its file holds all that `identify` needs."""

    __tablename__ = "model_versions"

    id: Mapped[str] = mapped_column(primary_key=True)
    model_id: Mapped[str] = parent("models", index=True)
    version: Mapped[int]
    job_id: Mapped[str] = parent("jobs", index=True)
    revision: Mapped[str]
    classes: Mapped[Any] = mapped_column(JSON)
    published_at: Mapped[datetime] = mapped_column(default=now)

    @property
    def key(self) -> str:
        return f"{self.project_id}/jobs/{self.job_id}/model_versions/{self.id}"


class Example(Owned):
    """An assignment whose thumbnail apps may show. It belongs to the collection, so later rounds have it too."""

    __tablename__ = "examples"

    collection_id: Mapped[str] = parent("collections", primary_key=True)
    id: Mapped[str] = mapped_column(primary_key=True)
