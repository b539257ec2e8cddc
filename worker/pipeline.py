"""From a collection to its outcome: the one path that the service and the command line share."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
from scipy.sparse import csr_array

from novum.intake.collection import Collection
from novum.intake.errors import UnreadableSource
from novum.intake.events import evidence
from novum.intake.photo import Photo
from novum.ml.labels import given_matrix
from novum.ml.methods import Plan, UnsuitableCollection, load_method
from novum.ml.options import Options
from novum.worker.encoding import FeatureStore, encode, reordered
from novum.worker.outcome import Outcome, describe
from novum.worker.progress import Tracker

BAD_INPUT = (UnreadableSource, UnsuitableCollection)
"""Errors that another try would only repeat."""


def make_plan(collection: Collection, options: Options) -> Plan:
    """Refuse what can be refused before any image is decoded, and settle every setting."""
    method, photos = load_method(options.method), collection.usable()
    method.check(_given_labels(photos)[1], options)
    return method.plan(options, images=len(photos), side=collection.typical_side())


def run(
    collection: Collection, options: Options, plan: Plan, scratch: Path, tracker: Tracker, features: FeatureStore
) -> Outcome:
    method = load_method(options.method)
    tracker.effort = method.effort(plan)
    tracker.progress("read", 0)
    with TemporaryFile(dir=scratch) as by_path, TemporaryFile(dir=scratch) as by_content:
        x = encode(collection.usable(), method.encoder(plan), collection.limits, by_path, tracker, features)
        _warn_of_skipped(collection, tracker)
        # In the order of their content, so that no name and no layout changes a verdict.
        photos = collection.usable()
        order = sorted(range(len(photos)), key=lambda i: _content(photos[i]))
        photos, x = [photos[i] for i in order], reordered(x, order, by_content)

        classes, given = _given_labels(photos)
        method.check(given, options)  # Files that failed to decode may have taken a class, or the pile, with them.
        groups = np.array(evidence(photos)) if any(photo.event for photo in photos) else None
        return describe(collection, photos, classes, given, method.discover(x, given, plan, tracker, groups), tracker)


def _content(photo: Photo) -> tuple:
    return photo.digest, photo.box or (), photo.filed_as, photo.classes


def _given_labels(photos: Sequence[Photo]) -> tuple[list[str], csr_array]:
    classes = sorted({name for photo in photos for name in photo.classes})
    column = {name: index for index, name in enumerate(classes)}
    labels = [[len(classes)] if photo.filed_as == "novel" else [column[c] for c in photo.classes] for photo in photos]
    return classes, given_matrix(labels, len(classes))


def _warn_of_skipped(collection: Collection, tracker: Tracker) -> None:
    if skipped := [photo for photo in collection.photos if photo.skipped]:
        lost, files = ({photo.member for photo in photos} for photos in (skipped, collection.photos))
        tracker.warn(
            f"{len(lost):,} of {len(files):,} files were skipped, each with its reason in the "
            f"assignments. For one, {skipped[0].member.path}: {skipped[0].skipped}."
        )
