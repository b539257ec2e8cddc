"""Jobs made straight from features, with no photos behind them."""

from hashlib import sha256

import numpy as np

from novum.intake.members import Member
from novum.intake.photo import Photo
from novum.ml.options import Options
from novum.store import leases
from novum.store.features import add_features, use_features
from novum.store.jobs import create_job, find_job
from novum.store.runs import save_run
from novum.store.tables.base import DEFAULT_PROJECT
from novum.worker import pipeline
from novum.worker.assignments import file_rows
from novum.worker.briefing import State, brief
from novum.worker.outcome import describe
from novum.worker.progress import Tracker
from novum.worker.rounds import join

ENCODER, PLAN = "drawn", {"novel_classes": None, "seed": 0}
LONG, SPENT = 600, -1


def new_job(store, project=DEFAULT_PROJECT, **columns):
    archive = store.files.scratch / "archive"
    archive.write_bytes(b"photos")
    return create_job(store, project, {"archive": archive}, {}, **columns)


def blobs(known, novel, each, dimensions=24):
    """Return features around one centre for each class, and the class that each was filed under, or None."""
    rng, truth = np.random.default_rng(0), np.arange(known + novel).repeat(each)
    x = rng.normal(0, 1, (known + novel, dimensions))[truth] + rng.normal(0, 0.3, (len(truth), dimensions))
    return x, [f"class-{label}" if label < known else None for label in truth]


def drawn_outcome(x, filed):
    """Run the default method. Row i has the path `i`."""
    photos = [
        Photo(Member(str(i), 0, bytes), "known" if label else "novel", (label,) if label else ())
        for i, label in enumerate(filed)
    ]
    for photo in photos:
        photo.digest = sha256(photo.member.path.encode()).hexdigest()
    rows = np.pad(x, ((0, 0), (0, 1))).astype(np.float16)  # The encoder's last column marks blank frames.
    state, tracker = State(), Tracker()
    join(state, file_rows(photos), tracker)
    briefing = brief(state)
    found = pipeline.discover(rows[[row["position"] for row in briefing.rows]], briefing, Options(), PLAN, tracker)
    features = {photo.digest: row.tobytes() for photo, row in zip(photos, rows, strict=True)}
    return describe(state, briefing, found, tracker, encoder=ENCODER, system_files=0), features


def claimed_job(store, features):
    """Return a running job whose features are stored, and its lease. The store must have no other work."""
    job, lease = new_job(store), leases.claim(store, LONG)
    leases.update_job(store, lease, plan=PLAN)
    with leases.fenced(store, lease) as session:
        add_features(session, DEFAULT_PROJECT, ENCODER, features)
        use_features(session, DEFAULT_PROJECT, job.id, features)
    return job, lease


def drawn_job(store, x, filed):
    outcome, features = drawn_outcome(x, filed)
    job, lease = claimed_job(store, features)
    save_run(store, lease, job, outcome, [])
    return find_job(store, DEFAULT_PROJECT, job.id)
