"""What is derived from an image's content alone, and shared by a project's jobs."""

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from novum.store.tables.base import Base, Owned, parent


class Feature(Base):
    """An image's features as float16, by the digest of its file and box, and the encoder's key."""

    __tablename__ = "features"

    project_id: Mapped[str] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    encoder: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(primary_key=True)
    vector: Mapped[bytes]


class Thumbnail(Base):
    """A small JPEG of an image, by the same digest as its features."""

    __tablename__ = "thumbnails"

    project_id: Mapped[str] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    digest: Mapped[str] = mapped_column(primary_key=True)
    jpeg: Mapped[bytes]


class Stamp(Base):
    """The digest of a file in a folder, by its stamp, so that a later job need not read it."""

    __tablename__ = "stamps"

    project_id: Mapped[str] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    stamp: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[str]


class FeatureUse(Owned):
    """Keeps an image's features and its thumbnail for as long as a job exists."""

    __tablename__ = "feature_uses"
    __table_args__ = (Index(None, "project_id", "digest"),)

    job_id: Mapped[str] = parent("jobs", primary_key=True)
    digest: Mapped[str] = mapped_column(primary_key=True)
