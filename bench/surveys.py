"""The surveys that bench/accuracy.py measures: the study's protocol, and variations on it."""

import csv
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module
from types import ModuleType
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from bench.features import SHARED
from novum.ml.labels import given_matrix
from novum.ml.metrics import novel_hits

SETS = ("produce", "butterflies", "eurosat", "cifar10", "cifar100")
RHO, TAU = 0.4, 0.5
UNLABELLED = JUNK = -1
RARE_IMAGES, JUNK_SHARE, COPIES = 10, 0.05, 1000
PEOPLES_NOVEL_CLASSES = ("dog", "frog", "horse", "ship", "truck")

type Features = Callable[[str], tuple[np.ndarray, np.ndarray, np.ndarray]]


def study(module: str) -> ModuleType:
    """Import a file of the study that defines the protocol and the peers."""
    folder = SHARED / "study"
    if not (folder / f"{module}.py").exists():
        print(f"Skipped: this benchmark needs {folder / module}.py.")
        sys.exit()
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    return import_module(module)


@dataclass(frozen=True)
class Survey:
    """(n, d) features with (n,) true classes and given labels. Classes from `known` up are novel."""

    x: np.ndarray
    truth: np.ndarray
    given: np.ndarray
    known: int

    @property
    def novel(self) -> int:
        return len(np.unique(self.truth[self.truth >= self.known]))

    @property
    def marks(self) -> csr_array:
        """The given labels, as the method takes them."""
        return given_matrix([() if label == UNLABELLED else (label,) for label in self.given], self.known)

    def right(self, labels: np.ndarray) -> np.ndarray:
        """Mark (n,) the verdicts that are right, once clusters and novel classes are matched one to one."""
        return np.where(self.truth < self.known, labels == self.truth, novel_hits(labels, self.truth, self.known))

    def only(self, rows: np.ndarray) -> Self:
        return replace(self, x=self.x[rows], truth=self.truth[rows], given=self.given[rows])


@dataclass(frozen=True)
class Draw:
    """Makes the surveys of one data set and one seed."""

    features: Features
    name: str
    seed: int

    def rng(self) -> np.random.Generator:
        # A stream apart from the protocol's own.
        return np.random.default_rng([self.seed, 1])

    def misfiled(self, rho: float = RHO, tail: float = 1, novel: int | None = None) -> Survey:
        x, classes, _ = self.features(self.name)
        protocol = study("protocol")
        novel = novel or protocol.NOVEL_CLASSES[self.name]
        keep, truth, given, known = protocol.survey(classes, novel, rho, TAU, self.seed, tail)
        return Survey(x[keep], truth, given, int(known))

    def long_tail(self) -> Survey:
        return self.misfiled(0.2, tail=10)

    def people(self) -> Survey:
        x, classes, paths = self.features(self.name)
        with (SHARED / "data" / "cifar10n-labels.csv").open() as file:
            said = {row["file"]: row["worst_of_three"] for row in csv.DictReader(file)}
        names = sorted({path.split("/")[0] for path in paths})
        order = sorted(names, key=PEOPLES_NOVEL_CLASSES.__contains__)
        known = len(names) - len(PEOPLES_NOVEL_CLASSES)
        truth = np.array([order.index(name) for name in names])[classes]
        return Survey(x, truth, np.minimum([order.index(said[path]) for path in paths], known), known)

    def third_unlabelled(self) -> Survey:
        survey = self.misfiled()
        return replace(survey, given=np.where(self.rng().random(len(survey.x)) < 1 / 3, UNLABELLED, survey.given))

    def nothing_new(self) -> Survey:
        survey = self.misfiled()
        return survey.only(survey.truth < survey.known)

    def rare(self, rho: float = RHO) -> Survey:
        """Cut the first novel class down."""
        survey = self.misfiled(rho)
        rare = survey.truth == survey.known
        return survey.only(~rare | (np.cumsum(rare) <= RARE_IMAGES))

    def junk(self) -> Survey:
        """Add images of the other sets, half to the pile and half to known folders. The two CIFAR sets share topics."""
        survey, rng = self.misfiled(), self.rng()
        others = [self.features(name)[0] for name in SETS if name[:5] != self.name[:5]]
        each = round(JUNK_SHARE * len(survey.x) / len(others))
        x = np.concatenate([rng.choice(other, each, replace=False) for other in others])
        given = np.where(rng.random(len(x)) < 0.5, survey.known, rng.integers(survey.known, size=len(x)))
        truth = np.full(len(x), JUNK)
        return Survey(np.r_[survey.x, x], np.r_[survey.truth, truth], np.r_[survey.given, given], survey.known)

    def one_novel(self) -> Survey:
        # The protocol needs a second novel class to misfile into.
        survey = self.misfiled(novel=2)
        return survey.only(survey.truth <= survey.known)

    def dominated(self, *, by_novel: bool) -> Survey:
        """Thin the other classes until one holds 80% of the images."""
        survey = self.misfiled()
        large = survey.truth == (survey.known if by_novel else 0)
        others = self.rng().choice(np.flatnonzero(~large), large.sum() // 4, replace=False)
        return survey.only(np.sort(np.r_[np.flatnonzero(large), others]))

    def copies(self) -> Survey:
        survey = self.misfiled()
        return survey.only(np.r_[np.arange(len(survey.x)), np.full(COPIES, self.rng().integers(len(survey.x)))])

    def small(self) -> Survey:
        """Keep 15 images each of at most six known and four novel classes, of which 20% are misfiled."""
        x, classes, _ = self.features(self.name)
        rng = self.rng()
        chosen = rng.choice(classes.max() + 1, 10, replace=False)
        rows = np.concatenate([rng.choice(np.flatnonzero(classes == c), 15, replace=False) for c in chosen])
        keep, truth, given, known = study("protocol").survey(np.arange(10).repeat(15), 4, 0.2, TAU, self.seed)
        return Survey(x[rows][keep], truth, given, int(known))

    def no_pile(self) -> Survey:
        """Leave the novel images, and half of the others, unlabelled."""
        survey = self.misfiled(0)
        hidden = (survey.truth >= survey.known) | (self.rng().random(len(survey.x)) < 0.5)
        return replace(survey, given=np.where(hidden, UNLABELLED, survey.given))

    def scattered(self) -> Survey:
        """File every novel image in some known folder."""
        survey = self.misfiled(0)
        folders = self.rng().integers(survey.known, size=len(survey.x))
        return replace(survey, given=np.where(survey.truth >= survey.known, folders, survey.given))

    def no_known(self) -> Survey:
        survey = self.misfiled(0)
        survey = survey.only(survey.truth >= survey.known)
        return Survey(survey.x, survey.truth - survey.known, np.zeros_like(survey.given), 0)
