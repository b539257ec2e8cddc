"""Splits a job's encoding into tasks that any worker may take. The job's own task is free again when none is left."""

from sqlalchemy import delete, func, select

from novum.store.jobs import Store
from novum.store.leases import Lease, fenced
from novum.store.tables.base import now
from novum.store.tables.jobs import Job
from novum.store.tables.results import Task


def split(store: Store, lease: Lease, count: int) -> None:
    with fenced(store, lease, leased_until=None) as session:
        session.add_all(Task(project_id=lease.project_id, job_id=lease.job_id, shard=shard) for shard in range(count))
        session.get_one(Job, lease.job_id).shards = count


def finish(store: Store, lease: Lease, share_of_job: float) -> None:
    """End a shard, and move the job on. All its shards together are `share_of_job` of its work."""
    with fenced(store, lease) as session:
        session.execute(delete(Task).filter_by(id=lease.task_id))
        job = session.get_one(Job, lease.job_id)
        left = session.scalar(select(func.count(Task.shard)).filter_by(job_id=job.id)) or 0
        job.progress = share_of_job * (1 - left / job.shards)
        job.seconds_left = round((now() - (job.started_at or now())).total_seconds() * (1 / job.progress - 1))
