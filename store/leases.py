"""Who may work on a task. A lease runs out unless it is renewed, and its attempt number fences every write."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from operator import call
from typing import Any

from sqlalchemy import ScalarSelect, Update, and_, case, exists, func, literal, or_, select, update
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session, aliased

from novum.store.database import Clock
from novum.store.jobs import Store, clear_leftovers, end_job, lock_job
from novum.store.tables.base import UNFINISHED, Instant, now
from novum.store.tables.jobs import Job
from novum.store.tables.results import Run, Task, Turn

MAX_CRASHES = 3
SHARDS_PER_TURN = 8  # A worker that changes jobs has to open another collection.
Sibling = aliased(Task)
CLAIMABLE = and_(
    or_(Task.leased_until.is_(None), Task.leased_until < Clock()),
    or_(Task.shard.is_not(None), ~exists().where(Sibling.job_id == Task.job_id, Sibling.shard.is_not(None))),
)


class LeaseLost(Exception):
    """The task was cancelled, deleted, finished, or claimed by another worker."""


@dataclass(frozen=True)
class Lease:
    task_id: str
    attempt: int
    project_id: str
    job_id: str
    shard: int | None
    seconds: float


def has_work(store: Store) -> bool:
    with store.sessions() as session:
        return session.scalar(select(Task.id).where(CLAIMABLE).limit(1)) is not None


def _next_task() -> ScalarSelect[str]:
    """Choose the project with the fewest workers, or else the one that has waited longest, and then its oldest job.

    A refinement goes before its project's jobs, since a reviewer waits for it and it takes seconds.
    """
    working = select(Sibling.project_id, func.count().label("workers")).where(Sibling.leased_until >= Clock())
    busy = working.group_by(Sibling.project_id).subquery()
    tasks = select(Task.id).join(Job).outerjoin(Turn, Turn.project_id == Task.project_id)
    tasks = tasks.outerjoin(busy, busy.c.project_id == Task.project_id).where(CLAIMABLE)
    order = busy.c.workers.nulls_first(), Turn.at.nulls_first(), Job.status.in_(UNFINISHED), Task.job_id, Task.id
    return tasks.order_by(*order).limit(1).with_for_update(of=Task, skip_locked=True).correlate(None).scalar_subquery()


def _end_turn(session: Session, project_id: str) -> None:
    insert = sqlite.insert if session.get_bind().dialect.name == "sqlite" else postgresql.insert
    latest = select(func.coalesce(func.max(aliased(Turn).at), 0) + 1).scalar_subquery()
    turn = insert(Turn).values(project_id=project_id, at=latest)
    session.execute(turn.on_conflict_do_update(index_elements=[Turn.project_id], set_={"at": turn.excluded.at}))


def claim(store: Store, seconds: float, insist: Callable[[Callable[[], None]], None] = call) -> Lease | None:
    """Lease a free task, of each project in turn. One that has crashed too often fails instead.

    The job's lock comes before its task's, so starting it takes a second transaction, which `insist` runs.
    """
    abandoned = Task.leased_until.is_not(None)
    take = update(Task).where(Task.id == _next_task()).returning(Task)
    take = take.values(
        attempt=Task.attempt + 1,
        leased_until=Clock() + seconds,
        crashes=Task.crashes + case((abandoned, 1), else_=0),
        last_error=case((abandoned, "its worker stopped answering"), else_=Task.last_error),
    )
    while True:
        with store.sessions.begin() as session:
            task = session.scalar(take)
            if task and (task.shard is None or (task.shard + 1) % SHARDS_PER_TURN == 0):
                _end_turn(session, task.project_id)
        if task is None:
            return None
        lease = Lease(task.id, task.attempt, task.project_id, task.job_id, task.shard, seconds)
        with suppress(LeaseLost):
            if task.crashes < MAX_CRASHES:
                started_at = func.coalesce(Job.started_at, literal(now(), Instant))
                insist(partial(update_job, store, lease, status="running", started_at=started_at))
                return lease
            cause = str(task.last_error).rstrip(".")
            fail(store, lease, f"The work was given up after {task.crashes} tries. On the last, {cause}.")
        clear_leftovers(store, task.project_id, task.job_id)


@contextmanager
def fenced(store: Store, lease: Lease, **changes: Any) -> Iterator[Session]:
    """Open a transaction that holds the task's row, and apply `changes` to the row. Raises `LeaseLost`."""
    hold = update(Task).filter_by(id=lease.task_id, attempt=lease.attempt).where(Task.leased_until.is_not(None))
    with store.sessions.begin() as session:
        lock_job(session, lease.job_id)
        if session.scalar(hold.values(attempt=lease.attempt, **changes).returning(Task.id)) is None:
            raise LeaseLost
        yield session


def renew(store: Store, lease: Lease, worked: float = 0) -> float:
    """Extend the lease, add to the seconds that the job has been worked on, and return their sum."""
    add = update(Task).filter_by(job_id=lease.job_id, shard=None).values(worked=Task.worked + worked)
    with fenced(store, lease, leased_until=Clock() + lease.seconds) as session:
        return session.scalar(add.returning(Task.worked)) or 0.0


def update_job(store: Store, lease: Lease, **values: Any) -> None:
    with fenced(store, lease) as session:
        session.execute(_while_unfinished(lease).values(**values))


def release(store: Store, lease: Lease, crash: str | None = None) -> None:
    """Hand the task back to the queue, with what went wrong if this counts as a crash."""
    changes = {"crashes": Task.crashes + 1, "last_error": crash} if crash else {}
    with fenced(store, lease, leased_until=None, **changes) as session:
        worked_on = exists().where(Task.job_id == lease.job_id, Task.leased_until.is_not(None))
        idle = _while_unfinished(lease).where(~worked_on)
        session.execute(idle.values(status="queued", seconds_left=None, waiting_for=None))


def fail(store: Store, lease: Lease, error: str) -> None:
    """Fail the job or, if it has a run already, only the refinement."""
    with fenced(store, lease) as session:
        end_job(session, lease.job_id, "failed", error=error)
        session.execute(update(Run).filter_by(job_id=lease.job_id).values(error=error))


def _while_unfinished(lease: Lease) -> Update:
    """A job that is being refined stays as it succeeded."""
    return update(Job).where(Job.id == lease.job_id, Job.status.in_(UNFINISHED))
