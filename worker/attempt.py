"""Attempts at leased tasks, as the child process runs them."""

import json
from contextlib import ExitStack
from typing import cast

from novum.intake.collection import Collection, open_collection
from novum.intake.report import Report, inspect
from novum.ml.methods import FrozenEncoder, Plan, load_method
from novum.ml.options import Options
from novum.store import leases, shards
from novum.store.jobs import find_job
from novum.store.results import find_report, save_report
from novum.store.runs import save_run
from novum.store.tables.base import now
from novum.store.tables.jobs import Job
from novum.worker import pipeline
from novum.worker.briefing import State
from novum.worker.encoding import encoded_rows
from novum.worker.features import JobFeatures
from novum.worker.originals import keep_unpacked
from novum.worker.refine import Refinement
from novum.worker.rounds import read_as_round
from novum.worker.settings import Settings, choices
from novum.worker.sources import open_sources
from novum.worker.tracking import JobTracker, ShardTracker

MAX_SHARDS = 500


class Attempts:
    """Leaves a job's collection open between its shards, since opening may mean fetching and unpacking it."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.store = settings, settings.store(for_worker=True)
        self.stack = ExitStack()
        self.open: tuple[str, Collection] | None = None

    def run(self, lease: leases.Lease) -> None:
        job = find_job(self.store, lease.project_id, lease.job_id)
        if job is None:
            raise leases.LeaseLost
        try:
            if job.status == "succeeded":
                Refinement(self.store, lease, job).save()
            elif lease.shard is None:
                self._run_job(lease, job)
            else:
                self._run_shard(lease, job, lease.shard)
        except pipeline.BAD_INPUT as error:
            leases.fail(self.store, lease, str(error))

    def close(self) -> None:
        self.open = None
        self.stack.close()

    def _collection(self, job: Job) -> Collection:
        if self.open is None or self.open[0] != job.id:
            self.close()
            sources = open_sources(self.store, job.project_id, job.collection_id, self.stack)
            chosen = choices(Options(**job.options))
            opened = open_collection(sources, self.store.files.scratch, self.settings.limits, chosen)
            self.open = job.id, self.stack.enter_context(opened)
        return self.open[1]

    def _run_job(self, lease: leases.Lease, job: Job) -> None:
        tracker, options = JobTracker(self.store, lease, job), Options(**job.options)
        collection = self._collection(job)
        with self.store.sessions() as session:
            inherited = State.load(session, job.id)
        if earlier := inherited if inherited.rows else None:
            read_as_round(collection, earlier.classes)
        tracker.warnings += self._inspect(lease, job, collection, tracker)["warnings"]
        leases.update_job(self.store, lease, stage="read", warnings=tracker.warnings)
        collection.usable()  # A round has its plan already, and should fail before it is split.
        plan = job.plan or pipeline.make_plan(collection, options)
        leases.update_job(self.store, lease, plan=plan)
        if not job.shards and (count := self._shards_for(collection, options, plan)) > 1:
            tracker.save("examined", json.dumps([(p.skipped, p.site, p.event) for p in collection.photos]).encode())
            shards.split(self.store, lease, count)
            return
        if job.shards and job.started_at:
            tracker.earlier["read"] = (now() - job.started_at).total_seconds()

        features = JobFeatures(self.store, lease)
        outcome = pipeline.run(collection, options, plan, self.store.files.scratch, tracker, features, earlier)
        keep_unpacked(self.store, job, collection)
        self.close()
        save_run(self.store, lease, job, outcome, tracker.warnings)

    def _inspect(self, lease: leases.Lease, job: Job, collection: Collection, tracker: JobTracker) -> Report:
        """Inspecting reads every file, so a job that comes back from its shards takes up what it learned before."""
        examined = json.loads(tracker.load("examined") or "[]")
        if len(examined) == len(collection.photos) and (report := find_report(self.store, job)):
            for photo, findings in zip(collection.photos, examined, strict=True):
                photo.skipped, photo.site, photo.event = findings
            return report
        save_report(self.store, lease, job, report := inspect(collection))
        return report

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
