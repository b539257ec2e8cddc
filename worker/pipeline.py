"""From a source to its outcome: the one path that the service and the command line share."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from scipy.sparse import csr_array

from novum.intake.collection import Collection, Photo, Role, open_collection
from novum.intake.errors import UnreadableSource
from novum.ml.labels import given_matrix
from novum.ml.methods import UnsuitableCollection, load_method
from novum.ml.options import Options
from novum.worker.encoding import encode
from novum.worker.outcome import Outcome, describe
from novum.worker.progress import Tracker
from novum.worker.settings import Settings

BAD_INPUT = (UnreadableSource, UnsuitableCollection)
"""Errors that another try would only repeat."""


def run(sources: Mapping[Role, Path | IO[bytes]], options: Options, settings: Settings, tracker: Tracker) -> Outcome:
    method, scratch = load_method(options.method), settings.folder("scratch")
    tracker.progress("read", 0)
    with open_collection(sources, scratch, settings.limits) as collection, TemporaryFile(dir=scratch) as spool:
        for warning in collection.warnings:
            tracker.warn(warning)
        photos = collection.usable()
        method.check(_given_labels(photos)[1], options)
        plan = tracker.settle(lambda: method.plan(options, images=len(photos), side=collection.typical_side()))
        tracker.effort = method.effort(plan)
        x = encode(photos, method.encoder(plan), collection.limits, spool, tracker)

        # Files that failed to decode may have taken a class, or the pile, with them.
        classes, given = _given_labels(collection.usable())
        _warn_of_skipped(collection, tracker)
        method.check(given, options)
        discovery = method.discover(x, given, plan, tracker)
        return describe(collection, classes, given, discovery, plan, tracker)


def _given_labels(photos: Sequence[Photo]) -> tuple[list[str], csr_array]:
    classes = sorted({name for photo in photos for name in photo.classes})
    column = {name: index for index, name in enumerate(classes)}
    labels = [[len(classes)] if photo.filed_as == "novel" else [column[c] for c in photo.classes] for photo in photos]
    return classes, given_matrix(labels, len(classes))


def _warn_of_skipped(collection: Collection, tracker: Tracker) -> None:
    if skipped := [photo for photo in collection.photos if photo.skipped]:
        tracker.warn(
            f"{len(skipped):,} of {len(collection.photos):,} files were skipped, each with its reason in the "
            f"assignments. For one, {skipped[0].member.path}: {skipped[0].skipped}."
        )
