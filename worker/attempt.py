"""Attempts at leased tasks, as the child process runs them."""

from contextlib import ExitStack
from typing import cast

from novum.intake.collection import Collection, Role, open_collection
from novum.intake.report import Report, inspect
from novum.ml.methods import FrozenEncoder, Plan, load_method
from novum.ml.options import Options
from novum.store import leases, shards
from novum.store.jobs import find_job, list_uploads
from novum.store.results import save_report, save_run
from novum.store.tables.base import now
from novum.store.tables.jobs import Job
from novum.worker import pipeline
from novum.worker.encoding import encoded_rows
from novum.worker.features import JobFeatures
from novum.worker.settings import Settings, choices
from novum.worker.tracking import JobTracker, ShardTracker

MAX_SHARDS = 500


class Attempts:
    """Leaves a job's collection open between its shards, since opening may mean fetching and unpacking it."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.store = settings, settings.store()
        self.stack = ExitStack()
        self.open: dict[str, Collection] = {}
        self.report: Report | None = None

    def run(self, lease: leases.Lease) -> None:
        job = find_job(self.store, lease.project_id, lease.job_id)
        if job is None:
            raise leases.LeaseLost
        try:
            if lease.shard is None:
                self._run_job(lease, job)
            else:
                self._run_shard(lease, job, lease.shard)
        except pipeline.BAD_INPUT as error:
            leases.fail(self.store, lease, str(error))

    def close(self) -> None:
        self.open, self.report = {}, None
        self.stack.close()

    def _collection(self, job: Job) -> Collection:
        if job.id not in self.open:
            self.close()
            files, enter = self.store.files, self.stack.enter_context
            sources = {
                cast(Role, upload.role): enter(files.open(upload.key)) for upload in list_uploads(self.store, job)
            }
            chosen = choices(Options(**job.options))
            self.open[job.id] = enter(open_collection(sources, files.scratch, self.settings.limits, chosen))
        return self.open[job.id]

    def _run_job(self, lease: leases.Lease, job: Job) -> None:
        tracker, options = JobTracker(self.store, lease, job), Options(**job.options)
        collection = self._collection(job)
        self.report = self.report or inspect(collection)
        save_report(self.store, lease, job, self.report)
        tracker.warnings += self.report["warnings"]
        leases.update_job(self.store, lease, stage="read", warnings=tracker.warnings)
        plan = job.plan or pipeline.make_plan(collection, options)
        leases.update_job(self.store, lease, plan=plan)
        if not job.shards and (count := self._shards_for(collection, options, plan)) > 1:
            shards.split(self.store, lease, count)
            return
        if job.shards and job.started_at:
            tracker.earlier["read"] = (now() - job.started_at).total_seconds()

        features = JobFeatures(self.store, lease)
        outcome = pipeline.run(collection, options, plan, self.store.files.scratch, tracker, features)
        self.close()
        save_run(self.store, lease, job, **vars(outcome), warnings=tracker.warnings)

    def _shards_for(self, collection: Collection, options: Options, plan: Plan) -> int:
        """Shards pay only where there may be other workers, and features to leave in the store."""
        if self.settings.broker_url and isinstance(load_method(options.method).encoder(plan), FrozenEncoder):
            return min(len(collection.photos) // self.settings.shard_images, MAX_SHARDS)
        return 0

    def _run_shard(self, lease: leases.Lease, job: Job, shard: int) -> None:
        method, plan, photos = load_method(job.options["method"]), cast(Plan, job.plan), self._collection(job).photos
        part = photos[shard * len(photos) // job.shards : (shard + 1) * len(photos) // job.shards]
        usable, tracker = [photo for photo in part if not photo.skipped], ShardTracker(self.store, lease)
        features = JobFeatures(self.store, lease)
        for _ in encoded_rows(usable, method.encoder(plan), self.settings.limits, tracker, features):
            pass
        effort = method.effort(plan)
        shards.finish(self.store, lease, effort["read"] / sum(effort.values()))
