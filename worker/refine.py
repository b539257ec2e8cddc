"""A further run of a job, from its stored features and with the reviewers' decisions."""

from dataclasses import replace

from sqlalchemy import select

from novum.ml.methods import load_method
from novum.ml.options import Options
from novum.store import refinements
from novum.store.jobs import Store
from novum.store.leases import Lease, fenced
from novum.store.runs import Outcome, begin_run, write_run
from novum.store.tables.jobs import Job
from novum.store.tables.results import Run
from novum.worker import pipeline
from novum.worker.briefing import Briefing, State, brief
from novum.worker.features import StoredFeatures
from novum.worker.outcome import describe
from novum.worker.progress import Tracker


class Refinement:
    """Runs the method with no lock held, so that reviewers carry on meanwhile."""

    def __init__(self, store: Store, lease: Lease, job: Job) -> None:
        self.store, self.lease, self.job, self.tracker = store, lease, job, Tracker()
        with fenced(store, lease) as session:
            self.last = session.scalars(select(Run).filter_by(job_id=job.id)).one()
            self.state = State.load(session, job.id)
        options, plan = Options(**job.options), job.plan or {}
        if options.novel_classes:
            # Merging, splitting and dismissing have corrected the count that was given.
            count = len(self.state.classes.clusters()) or None
            options, plan = replace(options, novel_classes=count), plan | {"novel_classes": count}
        self.tracker.effort, self.briefing = load_method(options.method).effort(plan), brief(self.state)
        features = StoredFeatures(store.sessions, job.project_id)
        x = pipeline.stored_features(self.briefing.rows, features, str(self.last.encoder))
        self.discovery = pipeline.discover(x, self.briefing, options, plan, self.tracker)

    def save(self) -> None:
        outcome = self._outcome(self.state, self.briefing)
        run = begin_run(self.store.files, self.job, outcome)
        with fenced(self.store, self.lease) as session:
            if session.scalar(select(Run.revision).filter_by(id=self.last.id)) != self.last.revision:
                # The method has not seen the decisions that came meanwhile, and must not overrule them.
                state = State.load(session, self.job.id)
                outcome = self._outcome(state, replace(self.briefing, held=self.briefing.held | brief(state).held))
            write_run(session, self.store.files, self.job, run, outcome)
            refinements.finish(session, self.lease)

    def _outcome(self, state: State, briefing: Briefing) -> Outcome:
        encoder, system_files = self.last.encoder, self.last.metrics["files"]["system"]
        outcome = describe(state, briefing, self.discovery, self.tracker, encoder=encoder, system_files=system_files)
        outcome.metrics["seconds_by_stage"] = self.tracker.seconds_by_stage()
        return outcome
