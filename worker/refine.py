"""A further run of a job, from its stored features and with the reviewers' decisions."""

from dataclasses import replace

from sqlalchemy import select

from novum.ml.methods import load_method
from novum.ml.options import Options
from novum.store import refinements
from novum.store.jobs import Store
from novum.store.leases import Lease, fenced
from novum.store.runs import write_run
from novum.store.tables.jobs import Job
from novum.store.tables.results import Run
from novum.worker import pipeline
from novum.worker.briefing import State, brief
from novum.worker.features import StoredFeatures
from novum.worker.outcome import describe
from novum.worker.progress import Tracker


def refine(store: Store, lease: Lease, job: Job) -> None:
    with fenced(store, lease) as session:
        run, state = session.scalars(select(Run).filter_by(job_id=job.id)).one(), State.load(session, job.id)
    options, plan, tracker = Options(**job.options), job.plan or {}, Tracker()
    if options.novel_classes:
        # Merging, splitting and dismissing have corrected the count that was given.
        count = len(state.classes.clusters()) or None
        options, plan = replace(options, novel_classes=count), plan | {"novel_classes": count}
    tracker.effort = load_method(options.method).effort(plan)
    briefing = brief(state)
    x = pipeline.stored_features(briefing.rows, StoredFeatures(store.sessions, job.project_id), str(run.encoder))
    discovery = pipeline.discover(x, briefing, options, plan, tracker)

    with fenced(store, lease) as session:
        if session.scalar(select(Run.revision).filter_by(id=run.id)) != run.revision:
            # The method has not seen the decisions that came meanwhile, and must not overrule them.
            state = State.load(session, job.id)
            briefing = replace(briefing, held=briefing.held | brief(state).held)
        system_files = run.metrics["files"].get("system", 0)
        outcome = describe(state, briefing, discovery, tracker, encoder=run.encoder, system_files=system_files)
        outcome.metrics["seconds_by_stage"] = tracker.seconds_by_stage()
        write_run(session, store.files, job, outcome)
        refinements.finish(session, lease)
