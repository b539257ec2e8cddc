"""`novum simulate`: a clean set of classes becomes a noisy archive with its `truth.csv`."""

import csv
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import dataclass
from io import StringIO
from pathlib import Path, PurePosixPath
from zipfile import ZipFile, ZipInfo

import numpy as np

from novum.app.arguments import between
from novum.app.options import BadOptions
from novum.app.terminal import printable
from novum.intake.choices import Choices
from novum.intake.collection import open_collection
from novum.intake.errors import UnreadableFile
from novum.intake.images import shorter_side
from novum.intake.labels import label_key
from novum.intake.truth import TRUTH
from novum.ml.noise import misfile
from novum.worker.settings import Settings

type Novel = Sequence[str] | int | None
"""The novel classes by name, or how many to draw."""


@dataclass(frozen=True)
class Survey:
    images: int
    misfiled: float
    known: list[str]
    novel: list[str]
    left_out: int

    def __str__(self) -> str:
        return (
            f"{self.images:,} images, {self.misfiled:.0%} of them in a wrong folder. {len(self.known)} classes are "
            f"known, and these are novel: {', '.join(self.novel)}."
            + (f" Left out, as not an image or in no class: {self.left_out:,}." if self.left_out else "")
        )


def add_clean_source(parser: ArgumentParser) -> None:
    parser.add_argument("source", type=Path, help="A zip, tar or folder with one folder for each class.")
    novel = parser.add_mutually_exclusive_group()
    novel.add_argument("--novel", nargs="+", action="extend", metavar="CLASS", help="The novel classes, as a,b or a b.")
    novel.add_argument("--novel-classes", type=between(int, 1, 10**6), metavar="K", help="Or draw K. Default: a third.")


def novel_of(given: Namespace) -> Novel:
    return ",".join(given.novel).split(",") if given.novel else given.novel_classes


def arguments(parser: ArgumentParser) -> None:
    add_clean_source(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="ZIP", help="The archive to write.")
    parser.add_argument(
        "--rho", type=between(float, 0, 1), default=0.4, help="The share misfiled. Default: %(default)s."
    )
    crossing = "The share of those that cross between known and novel. Default: %(default)s."
    parser.add_argument("--tau", type=between(float, 0, 1), default=0.5, help=crossing)
    parser.add_argument("--seed", type=between(int, 0, 2**32 - 1), default=0)


def run(given: Namespace, settings: Settings) -> None:
    novel = novel_of(given)
    print(
        printable(
            simulate(given.source, given.out, settings, novel=novel, rho=given.rho, tau=given.tau, seed=given.seed)
        )
    )


def simulate(source: Path, out: Path, settings: Settings, *, novel: Novel, rho: float, tau: float, seed: int) -> Survey:
    if out.exists() and out.samefile(source):
        raise BadOptions("--out is the source itself. Name another file.")
    rng = np.random.default_rng(seed)
    with open_collection(
        {"known": source}, settings.folder("scratch"), settings.limits, Choices(boxes="none")
    ) as collection:
        for photo in collection.usable():
            try:
                shorter_side(photo.member.read(settings.limits), settings.limits)
            except UnreadableFile as error:
                photo.skipped = str(error)
        photos = [photo for photo in collection.usable() if photo.classes]
        known, novel = _split(sorted({photo.classes[0] for photo in photos}), novel, rng)
        number = {name: index for index, name in enumerate(known + novel)}
        truth = np.array([number[photo.classes[0]] for photo in photos])
        filed = misfile(truth, len(known), len(number), rho, tau, seed)

        folders = [f"known/{name}" for name in known] + ["novel"]
        table = StringIO()
        rows = csv.writer(table)
        rows.writerow(["path", "label"])
        out.parent.mkdir(parents=True, exist_ok=True)
        with ZipFile(out, "w") as archive:
            # Shuffled numbers for names, so that neither a name nor its place gives the class away.
            for serial, i in enumerate(rng.permutation(len(photos))):
                path = f"{folders[filed[i]]}/{serial:06}{PurePosixPath(photos[i].member.path).suffix}"
                archive.writestr(ZipInfo(path), photos[i].member.read(settings.limits))
                rows.writerow([path, photos[i].classes[0]])
            archive.writestr(ZipInfo(TRUTH), table.getvalue())

    misfiled = float(np.mean(filed != np.minimum(truth, len(known))))
    return Survey(len(photos), misfiled, known, novel, len(collection.photos) - len(photos))


def _split(classes: list[str], novel: Novel, rng: np.random.Generator) -> tuple[list, list]:
    if len(classes) < 2:
        raise BadOptions(f"The source needs a folder for each of two classes or more, and has only {classes}.")
    if novel is None or isinstance(novel, int):
        novel = [classes[i] for i in rng.permutation(len(classes))[: novel or max(1, len(classes) // 3)]]
    keys = {label_key(name) for name in novel}
    if strangers := sorted(keys - {label_key(name) for name in classes}):
        raise BadOptions(f"The source has no class {strangers[0]!r}. Its classes are {', '.join(classes)}.")
    if len(keys) == len(classes):
        raise BadOptions(f"All {len(classes)} classes would be novel. Leave at least one known.")
    return [c for c in classes if label_key(c) not in keys], [c for c in classes if label_key(c) in keys]
