"""Keeps a running job's progress on its row, and its checkpoints in storage."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import override

from novum.ml.monitor import Stage
from novum.store import leases
from novum.store.files import checkpoint_folder
from novum.store.jobs import Store
from novum.store.tables.jobs import Job
from novum.worker.progress import Tracker

REPORT_SECONDS = 0.5


class ShardTracker(Tracker):
    """A shard's progress is counted when it ends, so this only says what it waits for."""

    def __init__(self, store: Store, lease: leases.Lease) -> None:
        super().__init__()
        self.store, self.lease = store, lease

    @override
    @contextmanager
    def waiting(self, message: str) -> Iterator[None]:
        leases.update_job(self.store, self.lease, waiting_for=message)
        with super().waiting(message):
            yield
        leases.update_job(self.store, self.lease, waiting_for=None)


class JobTracker(ShardTracker):
    def __init__(self, store: Store, lease: leases.Lease, job: Job) -> None:
        super().__init__(store, lease)
        self.folder = checkpoint_folder(job.project_id, job.id)
        self.reported_at, self.reported_stage, self.furthest = 0.0, "", job.progress

    @override
    def show(self, stage: Stage, stage_done: float, job_done: float, seconds_left: float | None) -> None:
        if stage == self.reported_stage and monotonic() < self.reported_at + REPORT_SECONDS:
            return
        self.reported_at, self.reported_stage, self.furthest = monotonic(), stage, max(self.furthest, job_done)
        left = seconds_left and round(seconds_left)
        values = {"stage": stage, "progress": round(self.furthest, 4), "seconds_left": left, "warnings": self.warnings}
        leases.update_job(self.store, self.lease, **values)

    @override
    def save(self, name: str, checkpoint: bytes) -> None:
        self.store.files.put(f"{self.folder}/{name}/{self.lease.attempt:06}", checkpoint)

    @override
    def load(self, name: str) -> bytes | None:
        keys = self.store.files.keys(f"{self.folder}/{name}")
        return self.store.files.get(max(keys)) if keys else None
