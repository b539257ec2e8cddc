"""Which workers are alive, and what the jobs that wait for them are told."""

from sqlalchemy import delete, or_, select, update

from novum.store.database import Clock
from novum.store.jobs import Store
from novum.store.tables.base import UNFINISHED
from novum.store.tables.jobs import Job
from novum.store.tables.results import Task
from novum.store.tables.workers import Worker

NO_WORKER = "No worker is alive. The job goes on as soon as the operator starts one, with `novum worker`."
OUTAGE = "The workers cannot use the storage or the database. The job goes on as soon as they can."
BEATS_A_LEASE = 4
FORGOTTEN_SECONDS = 24 * 3600
ALIVE = Worker.alive_until > Clock()


def check_in(store: Store, worker_id: str, lease_seconds: float, trouble: str | None) -> None:
    """Say that a worker is alive. After a long silence, it gives all others time to renew their leases.

    The database may have been away for them too, and to claim their tasks would count as crashes of their jobs.
    """
    with store.sessions.begin() as session:
        left = session.scalar(select(Worker.alive_until - Clock()).where(Worker.id == worker_id))
        until = Clock() + lease_seconds
        if left is None:
            session.execute(delete(Worker).where(Worker.alive_until < Clock() - FORGOTTEN_SECONDS))
            session.add(Worker(id=worker_id, alive_until=until, trouble=trouble))
            return
        if left < lease_seconds / BEATS_A_LEASE:
            held = select(Task.id).where(Task.leased_until < until).with_for_update(skip_locked=True)
            session.execute(update(Task).where(Task.id.in_(held)).values(leased_until=until))
        session.execute(update(Worker).filter_by(id=worker_id).values(alive_until=until, trouble=trouble))


def check_out(store: Store, worker_id: str) -> None:
    with store.sessions.begin() as session:
        session.execute(delete(Worker).filter_by(id=worker_id))


def explain_waits(store: Store) -> None:
    """Tell the unfinished jobs when no worker can take them, and take that back when one can."""
    with store.sessions.begin() as session:
        troubles = session.scalars(select(Worker.trouble).where(ALIVE)).all()
        reason = None if None in troubles else next(iter(troubles), NO_WORKER)
        wrong = (
            or_(Job.waiting_for.is_(None), Job.waiting_for != reason)
            if reason
            else Job.waiting_for.in_([NO_WORKER, OUTAGE])
        )
        stale = select(Job.id).where(Job.id.in_(select(Task.job_id)), Job.status.in_(UNFINISHED), wrong)
        if session.scalar(stale.limit(1)):  # On SQLite even an update of nothing waits for the one writer.
            free = stale.with_for_update(skip_locked=True)
            session.execute(update(Job).where(Job.id.in_(free)).values(waiting_for=reason))
