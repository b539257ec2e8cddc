"""Observations that field apps send one at a time."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, BigInteger, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from novum.store.tables.base import Owned, now, parent


class Observation(Owned):
    """The photos of one encounter, each with its `name` and `size`.

    `external_id` is the app's own, and counts for its key alone. `withdrawn` says that the observation was deleted
    from the inbox, and stays only for the collections that hold it.
    """

    __tablename__ = "observations"
    __table_args__ = (
        Index(None, "project_id", "key_id", "external_id"),
        Index(None, "project_id", "withdrawn", "size"),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    key_id: Mapped[str]
    external_id: Mapped[str]
    fingerprint: Mapped[str]
    label: Mapped[str | None]
    site: Mapped[str | None]
    columns: Mapped[dict[str, Any]]
    photos: Mapped[list[dict[str, Any]]] = mapped_column(JSON)
    size: Mapped[int] = mapped_column(BigInteger)
    withdrawn: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=now)

    @property
    def keys(self) -> list[str]:
        return [photo_key(self.project_id, self.id, number) for number in range(1, len(self.photos) + 1)]


class CollectionObservation(Owned):
    __tablename__ = "collection_observations"

    collection_id: Mapped[str] = parent("collections", primary_key=True)
    observation_id: Mapped[str] = mapped_column(ForeignKey("observations.id"), primary_key=True, index=True)


def photo_key(project_id: str, observation_id: str, number: int) -> str:
    return f"{project_id}/observations/{observation_id}/{number}"
