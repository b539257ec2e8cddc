"""A collection: the files of a source, each with its given label."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median_low
from tempfile import TemporaryFile
from typing import IO, Literal

from novum.intake.archives import Member, list_members
from novum.intake.errors import UnreadableFile, UnreadableSource
from novum.intake.images import shorter_side
from novum.intake.layout import FiledAs, file_plain, file_section, is_system_file, label_key, name_classes
from novum.intake.limits import Limits
from novum.intake.truth import TRUTH, read_truth

type Role = Literal["archive", "known", "novel"]
"""What an archive holds: everything, or one section."""

SIDE_SAMPLE = 25


@dataclass(slots=True, eq=False)
class Photo:
    """One file. Decoding adds its `digest`, or the reason why it is `skipped`."""

    member: Member
    filed_as: FiledAs | None
    classes: tuple[str, ...]
    skipped: str | None = None
    digest: str | None = None
    truth: str | None = None

    @property
    def given_label(self) -> str | None:
        return "novel" if self.filed_as == "novel" else "+".join(self.classes) or None


@dataclass
class Collection:
    limits: Limits
    photos: list[Photo] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    system_files: int = 0

    def usable(self) -> list[Photo]:
        """Return the photos that are not skipped, of which there is at least one."""
        photos = [photo for photo in self.photos if not photo.skipped]
        if not photos:
            example = "".join(f" For one, {p.member.path} is {p.skipped}." for p in self.photos[:1])
            raise UnreadableSource(f"The source has no usable image.{example} Put photos in known/<class>/ and novel/.")
        return photos

    def typical_side(self) -> int:
        """Return the median shorter side of a sample of the images."""
        photos, sides = self.usable(), []
        for photo in photos[:: len(photos) // SIDE_SAMPLE + 1]:
            with suppress(UnreadableFile):
                sides.append(shorter_side(photo.member.read(self.limits), self.limits))
        return median_low(sides or [224])


@contextmanager
def open_collection(sources: Mapping[Role, Path | IO[bytes]], scratch: Path, limits: Limits) -> Iterator[Collection]:
    """Read the layout of folders or archives. Their files can be read until the context ends."""
    collection = Collection(limits)
    with ExitStack() as stack:
        for role, source in sorted(sources.items()):
            members = open_members(source, stack, scratch, limits)
            _add(collection, members, role)
        _settle_classes(collection)
        yield collection


def open_members(source: Path | IO[bytes], stack: ExitStack, scratch: Path, limits: Limits) -> list[Member]:
    """List a source by path, with whatever has to stay open left on `stack`."""
    if isinstance(source, Path) and not source.is_dir():
        source = stack.enter_context(source.open("rb"))
    members = list_members(source, lambda: stack.enter_context(TemporaryFile(dir=scratch)), limits)  # noqa: SIM115
    return sorted(members, key=lambda member: member.path)


def _add(collection: Collection, members: list[Member], role: Role) -> None:
    files, tables = [], []
    for member in members:
        if is_system_file(member.path):
            collection.system_files += 1
        elif member.path.rpartition("/")[2].casefold() == TRUTH:
            tables.append(member)
        else:
            files.append(member)
    paths = [member.path for member in files]
    filings = file_plain(paths) if role == "archive" else file_section(paths, role)
    photos = [Photo(m, f.filed_as, f.classes, f.problem) for m, f in zip(files, filings, strict=True)]
    for table in tables:
        _add_truth(collection, photos, table)
    collection.photos += photos


def _add_truth(collection: Collection, photos: list[Photo], table: Member) -> None:
    paths = {photo.member.path for photo in photos}
    try:
        labels, strangers = read_truth(table.read(collection.limits), paths, table.path.rpartition("/")[0])
    except UnreadableFile as error:
        collection.warnings.append(f"{table.path} was not used: {error}.")
        return
    if strangers:
        collection.warnings.append(f"{len(strangers)} rows of {table.path} name no file, such as {strangers[0]}.")
    for photo in photos:
        photo.truth = labels.get(photo.member.path, photo.truth)


def _settle_classes(collection: Collection) -> None:
    classes = name_classes(photo.classes[0] for photo in collection.photos if photo.classes)
    for folder, names in sorted(classes.items()):
        if len(names) == 1 and folder != names[0] and label_key(folder) == label_key(names[0]):
            collection.warnings.append(f'The folder "{folder}" was read as the class "{names[0]}".')
    for photo in collection.photos:
        if photo.classes:
            photo.classes = classes[photo.classes[0]]
