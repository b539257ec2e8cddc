"""Cleans the given labels and estimates the count, on the rows of whichever method follows."""

import numpy as np
from scipy.sparse import csr_array

from novum.ml.baselines import settings
from novum.ml.baselines.baseline import check_classes
from novum.ml.baselines.cleaner import Cleaner
from novum.ml.baselines.co_teaching import CoTeaching
from novum.ml.baselines.dividemix import DivideMix
from novum.ml.baselines.estimators import ESTIMATORS
from novum.ml.baselines.forms import form_of
from novum.ml.baselines.learner import Task
from novum.ml.baselines.mcl import MCL
from novum.ml.baselines.part import Part
from novum.ml.labels import in_pile
from novum.ml.methods import Plan, UnsuitableCollection
from novum.ml.monitor import Monitor
from novum.ml.options import Options
from novum.ml.training import repeatable

CLEANERS: dict[str, type[Cleaner]] = {"co-teaching": CoTeaching, "dividemix": DivideMix}


def check(given: csr_array, options: Options) -> None:
    if options.cleaner != "none":
        check_classes(given, 1, f"The cleaner {options.cleaner}")
    if options.estimator != "auto":
        check_classes(given, 2, f"The estimator {options.estimator}")
        if not in_pile(given).any():
            raise UnsuitableCollection(
                f"The estimator {options.estimator} counts the classes in the pile, which has no readable image. "
                "Put the images that you could not name in novel/, or leave the estimator out."
            )


def plan(options: Options, *, images: int, side: int) -> Plan:
    """Return the name and the settings of each step that the options ask for."""
    steps: Plan = {}
    if options.cleaner != "none":
        chosen = settings.for_cleaner(options, CLEANERS[options.cleaner].PUBLISHED, images=images, side=side)
        steps["cleaner"] = {"name": options.cleaner, "settings": chosen.to_plan()}
    if options.estimator != "auto":
        chosen = settings.choose(options, MCL.PUBLISHED, images=images, side=side)
        steps["estimator"] = {"name": options.estimator, "settings": chosen.to_plan()}
    return steps


def prepare(
    x: np.ndarray, given: csr_array, steps: Plan, count: int | None, monitor: Monitor, certain: np.ndarray | None
) -> tuple[csr_array, int | None]:
    """Return the labels and the count that the method is to be given."""
    form = None
    for index, step in enumerate(sorted(steps)):
        chosen, name = settings.Settings.from_plan(steps[step]["settings"]), steps[step]["name"]
        part = Part(monitor, step, stage="prepare", start=index / len(steps), end=(index + 1) / len(steps))
        part.progress("prepare", 0)
        with repeatable(chosen.seed):
            task = Task(form := form or form_of(x, chosen), given, chosen, part)
            if step == "cleaner":
                given = CLEANERS[name](task).clean(certain, count or 1)
            elif count is None:
                count = int(np.clip(ESTIMATORS[name](task), 1, in_pile(given).sum()))
    monitor.progress("prepare", 1)
    return given, count
