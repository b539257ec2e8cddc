"""One attempt at a leased job, as its child process runs it."""

from collections.abc import Callable
from contextlib import ExitStack
from time import monotonic
from typing import cast, override

import safetensors.numpy

from novum.intake.collection import Role
from novum.ml.methods import Plan
from novum.ml.monitor import Stage
from novum.ml.options import Options
from novum.store import leases
from novum.store.files import checkpoint_folder
from novum.store.jobs import Store, find_job, list_uploads
from novum.store.results import save_run
from novum.store.tables import Job
from novum.worker import pipeline
from novum.worker.progress import Tracker
from novum.worker.settings import Settings

REPORT_SECONDS = 0.5


class JobTracker(Tracker):
    """Keeps progress and the plan on the job's row, and checkpoints in storage."""

    def __init__(self, store: Store, lease: leases.Lease, job: Job) -> None:
        super().__init__()
        self.store, self.lease, self.job = store, lease, job
        self.folder = checkpoint_folder(job.project_id, job.id)
        self.reported_at, self.reported_stage, self.furthest = 0.0, "", job.progress

    @override
    def settle(self, make_plan: Callable[[], Plan]) -> Plan:
        plan = self.job.plan or make_plan()
        leases.update_job(self.store, self.lease, plan=plan)
        return plan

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


def run_attempt(store: Store, settings: Settings, lease: leases.Lease) -> None:
    job = find_job(store, lease.project_id, lease.job_id)
    if job is None:
        raise leases.LeaseLost
    tracker = JobTracker(store, lease, job)
    with ExitStack() as stack:
        sources = {cast(Role, u.role): stack.enter_context(store.files.open(u.key)) for u in list_uploads(store, job)}
        try:
            outcome = pipeline.run(sources, Options(**job.options), settings, tracker)
        except pipeline.BAD_INPUT as error:
            leases.update_job(store, lease, warnings=tracker.warnings)
            leases.fail(store, lease, str(error))
            return
    save_run(
        store,
        lease,
        job,
        assignments=outcome.assignments,
        prototypes=outcome.prototypes,
        metrics=outcome.metrics,
        predictor=safetensors.numpy.save({name: array.copy(order="C") for name, array in outcome.predictor.items()}),
        warnings=tracker.warnings,
    )
