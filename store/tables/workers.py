"""The installation and its workers, which serve every project."""

from sqlalchemy.orm import Mapped, mapped_column

from novum.store.tables.base import Base


class Worker(Base):
    """`trouble` says why it takes no job, in words for the users who wait."""

    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    alive_until: Mapped[float]
    trouble: Mapped[str | None]


class Installation(Base):
    """One row, whose `mark` the storage holds too. It shows that the two belong together."""

    __tablename__ = "installation"

    one: Mapped[bool] = mapped_column(primary_key=True, default=True)
    mark: Mapped[str]
