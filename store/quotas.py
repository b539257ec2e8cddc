"""How much one project may store and queue."""

from dataclasses import dataclass
from math import inf

from sqlalchemy import delete, false, func, select
from sqlalchemy.orm import Session

from novum.store.tables.base import Project
from novum.store.tables.inbox import Observation
from novum.store.tables.jobs import Collection, Job, Upload


class OverStorageQuota(Exception):
    """The message gives the figures, and says what to change."""


class OverQueueQuota(Exception):
    """The message gives the figure, and says what to change."""


@dataclass(frozen=True)
class Quota:
    """A check is binding on what was counted under `lock_project`. Without the lock, it serves to refuse early."""

    stored_bytes: float = inf
    queued_jobs: float = inf

    def check_storage(self, stored: int, more: int) -> None:
        if more and stored + more > self.stored_bytes:
            raise OverStorageQuota(
                f"The project stores {stored:,} bytes, and {more:,} more are over its quota of {self.stored_bytes:,} "
                "(NOVUM_MAX_STORED_BYTES). Delete jobs, uploads or observations, or ask the operator for more."
            )

    def check_queue(self, queued: int) -> None:
        if queued >= self.queued_jobs:
            raise OverQueueQuota(
                f"The project has its quota of {self.queued_jobs:,} queued jobs (NOVUM_MAX_QUEUED_JOBS). "
                "Wait until one starts, or cancel one."
            )


NO_QUOTA = Quota()


def stored_bytes(session: Session, project_id: str) -> int:
    """An upload counts in full from its start, so that one that was accepted can also finish."""
    sums = (select(func.sum(model.size)).filter_by(project_id=project_id) for model in (Upload, Observation))
    return sum(int(session.scalar(query) or 0) for query in sums)


def queued_jobs(session: Session, project_id: str) -> int:
    return session.scalar(select(func.count(Job.id)).filter_by(project_id=project_id, status="queued")) or 0


def lock_project(session: Session, project_id: str) -> None:
    """Take turns at adding to and deleting from what a project holds. This lock comes before any job's."""
    session.execute(delete(Collection).where(false()))  # SQLite has one lock, and only a write takes it.
    session.execute(select(Project.id).filter_by(id=project_id).with_for_update(key_share=True))
