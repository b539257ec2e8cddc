"""A refinement is a task of a job that has succeeded, so its state is read off the tasks and the run."""

from typing import Literal

from sqlalchemy import delete, exists, select, update
from sqlalchemy.orm import Session

from novum.store.jobs import Store, lock_job
from novum.store.leases import Lease
from novum.store.tables.jobs import Job
from novum.store.tables.results import Run, Task

type Status = Literal["none", "queued", "running", "succeeded", "failed"]


def request(store: Store, job: Job) -> None:
    """One that is running has not seen the latest decisions, so another follows it."""
    with store.sessions.begin() as session:
        lock_job(session, job.id)
        if session.scalar(update(Run).filter_by(job_id=job.id).values(error=None).returning(Run.id)):
            again = update(Task).filter_by(job_id=job.id).values(again=Task.leased_until.is_not(None))
            if not session.scalar(again.returning(Task.id)):
                session.add(Task(project_id=job.project_id, job_id=job.id))


def cancel(store: Store, job: Job) -> bool:
    """Stop a job's refinement, and say whether it had one."""
    with store.sessions.begin() as session:
        lock_job(session, job.id)
        refining = update(Run).filter_by(job_id=job.id).where(exists().where(Task.job_id == job.id))
        if stopped := bool(session.scalar(refining.values(error="The refinement was cancelled.").returning(Run.id))):
            session.execute(delete(Task).filter_by(job_id=job.id))
        return stopped


def finish(session: Session, lease: Lease) -> None:
    if session.scalar(delete(Task).filter_by(id=lease.task_id).returning(Task.again)):
        session.add(Task(project_id=lease.project_id, job_id=lease.job_id))


def state(store: Store, job: Job) -> tuple[Status, str | None]:
    """Return the status of the latest refinement, and its error."""
    query = select(Run.number, Run.error, Task.id, Task.leased_until).outerjoin(Task, Task.job_id == Run.job_id)
    with store.sessions() as session:
        number, error, task, leased_until = session.execute(query.where(Run.job_id == job.id)).one()
    if task:
        return "running" if leased_until else "queued", None
    return "failed" if error else "succeeded" if number > 1 else "none", error
