"""From a collection to its outcome: the one path that the service and the command line share."""

from collections.abc import Sequence
from itertools import batched
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from novum.intake.collection import Collection
from novum.intake.errors import UnreadableSource
from novum.ml.methods import FrozenEncoder, Plan, UnsuitableCollection, load_method
from novum.ml.options import Options
from novum.ml.result import Discovery
from novum.store.classes import Row
from novum.store.runs import BATCH, Outcome
from novum.worker.assignments import file_rows
from novum.worker.briefing import Briefing, State, brief, given_labels
from novum.worker.encoding import FeatureStore, encode, reordered
from novum.worker.outcome import describe
from novum.worker.progress import Tracker
from novum.worker.rounds import join

BAD_INPUT = (UnreadableSource, UnsuitableCollection)
"""Errors that another try would only repeat."""


def make_plan(collection: Collection, options: Options) -> Plan:
    """Refuse what can be refused before any image is decoded, and settle every setting."""
    method, photos = load_method(options.method), collection.usable()
    known = sorted({label for photo in photos for label in photo.classes})
    method.check(given_labels(((photo.filed_as, photo.classes) for photo in photos), known), options)
    return method.plan(options, images=len(photos), side=collection.typical_side())


def run(
    collection: Collection,
    options: Options,
    plan: Plan,
    scratch: Path,
    tracker: Tracker,
    features: FeatureStore,
    earlier: State | None = None,
) -> Outcome:
    """In a round, the collection is judged together with the `earlier` rounds' images."""
    method, state = load_method(options.method), earlier or State()
    encoder = method.encoder(plan)
    key = encoder.key if isinstance(encoder, FrozenEncoder) else None
    tracker.effort = method.effort(plan)
    tracker.progress("read", 0)
    with TemporaryFile(dir=scratch) as by_path, TemporaryFile(dir=scratch) as by_content:
        x = encode(collection.usable(), encoder, collection.limits, by_path, tracker, features)
        _warn_of_skipped(collection, tracker)
        collection.usable()  # Raises if no file could be decoded.
        join(state, file_rows(collection.photos), tracker)
        briefing = brief(state)
        if earlier and key:
            x = stored_features(briefing.rows, features, key)
        else:
            x = reordered(x, np.argsort(np.argsort([row["position"] for row in briefing.rows])).tolist(), by_content)
        discovery = discover(x, briefing, options, plan, tracker)
        tracker.progress("report", 0)
        outcome = describe(state, briefing, discovery, tracker, encoder=key, system_files=collection.system_files)
    tracker.progress("report", 1)
    outcome.metrics["seconds_by_stage"] = tracker.seconds_by_stage()
    return outcome


def discover(x: np.ndarray, briefing: Briefing, options: Options, plan: Plan, tracker: Tracker) -> Discovery:
    """The one call of a method, for a first run, a round and a refinement."""
    method = load_method(options.method)
    method.check(briefing.given, options)  # Files that failed to decode may have taken a class, or the pile, with them.
    tracker.epochs = [] if any(row["truth"] for row in briefing.rows) else None
    return method.discover(x, briefing.given, plan, tracker, briefing.groups, briefing.certain)


def stored_features(rows: Sequence[Row], features: FeatureStore, encoder: str) -> np.ndarray:
    vectors: dict[str, bytes] = {}
    for keys in batched(wanted := {row["content_key"] for row in rows}, BATCH, strict=False):
        vectors |= features.find(encoder, keys)
    if len(vectors) < len(wanted):
        raise UnsuitableCollection(
            f"{len(wanted) - len(vectors):,} images have no stored features from this version of the encoder. "
            "Start a job on all the photos."
        )
    return np.frombuffer(b"".join(vectors[row["content_key"]] for row in rows), np.float16).reshape(len(rows), -1)


def _warn_of_skipped(collection: Collection, tracker: Tracker) -> None:
    if skipped := [photo for photo in collection.photos if photo.skipped]:
        lost, files = ({photo.member for photo in photos} for photos in (skipped, collection.photos))
        tracker.warn(
            f"{len(lost):,} of {len(files):,} files were skipped, each with its reason in the "
            f"assignments. For one, {skipped[0].member.path}: {skipped[0].skipped}."
        )
