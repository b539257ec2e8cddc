"""Puts the options `cleaner` and `estimator` in front of any method."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module
from types import ModuleType

import numpy as np
from scipy.sparse import csr_array

from novum.ml.methods import Encoder, Method, Plan
from novum.ml.monitor import Monitor, Stage
from novum.ml.options import Options
from novum.ml.result import Discovery

STEPS = "preparation"
# A method's figures on the collectors' mistakes would describe the cleaner's instead.
ABOUT_GIVEN_LABELS = ("rho", "tau", "confusions")


@dataclass(frozen=True)
class Prepared:
    """A `Method` whose plan may hold steps that come first. The method inside never sees them."""

    method: Method

    def check(self, given: csr_array, options: Options) -> None:
        self.method.check(given, options)
        if _wanted(options):
            _preparation().check(given, options)

    def plan(self, options: Options, *, images: int, side: int) -> Plan:
        plan = self.method.plan(options, images=images, side=side)
        return plan | {STEPS: _preparation().plan(options, images=images, side=side)} if _wanted(options) else plan

    def effort(self, plan: Plan) -> dict[Stage, float]:
        effort = self.method.effort(_own(plan))
        if STEPS not in plan:
            return effort
        # Each step takes about as long as a method.
        read = effort.pop("read")
        return {"read": read, "prepare": len(plan[STEPS]) * sum(effort.values()), **effort}

    def encoder(self, plan: Plan) -> Encoder:
        return self.method.encoder(_own(plan))

    def discover(
        self,
        x: np.ndarray,
        given: csr_array,
        plan: Plan,
        monitor: Monitor,
        groups: np.ndarray | None = None,
        certain: np.ndarray | None = None,
    ) -> Discovery:
        if not (steps := plan.get(STEPS)):
            return self.method.discover(x, given, plan, monitor, groups, certain)
        cleaned, count = _preparation().prepare(x, given, steps, plan["novel_classes"], monitor, certain)
        own = _own(plan) | {"novel_classes": count}
        found = self.method.discover(x, cleaned, own, monitor, groups, certain)
        metrics = found.metrics
        if "cleaner" in steps:
            metrics = {name: value for name, value in metrics.items() if name not in ABOUT_GIVEN_LABELS}
            metrics["relabelled"] = int(np.count_nonzero(cleaned.indices != given.indices))
        if count != plan["novel_classes"]:
            metrics = metrics | {"count_method": steps["estimator"]["name"], "estimated_count": count}
        return replace(found, metrics=metrics)

    def embedder(self, predictor: dict[str, np.ndarray], plan: Plan) -> Callable[[np.ndarray], np.ndarray]:
        return self.method.embedder(predictor, _own(plan))


def _wanted(options: Options) -> bool:
    return (options.cleaner, options.estimator) != ("none", "auto")


def _own(plan: Plan) -> Plan:
    return {name: value for name, value in plan.items() if name != STEPS}


def _preparation() -> ModuleType:
    """It needs torch, which a job with the default method does without."""
    return import_module("novum.ml.baselines.preparation")
