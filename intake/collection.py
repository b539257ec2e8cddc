"""A collection: the files of a source, each with its given label."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median_low
from tempfile import TemporaryFile
from typing import IO, Literal

from novum.intake.archives import list_members
from novum.intake.catalogue import Catalogue
from novum.intake.choices import NONE, Choices, listed
from novum.intake.errors import UnreadableFile, UnreadableSource
from novum.intake.filing import make_photos, settle_boxes
from novum.intake.formats import IMAGE_SUFFIXES
from novum.intake.images import shorter_side
from novum.intake.labels import LIKE_PILE, NO_ANIMAL, PILE, label_key, name_classes
from novum.intake.layout import Filing, file_beside_pile, file_plain, file_section, is_system_file, like_classes
from novum.intake.limits import Limits
from novum.intake.locator import Locator
from novum.intake.members import Member
from novum.intake.photo import Photo
from novum.intake.reading import Filed, Reading
from novum.intake.truth import TRUTH, read_truth
lazy from novum.intake.documents import read_documents

type Role = Literal["archive", "known", "novel"]
"""What an archive holds: everything, or one section."""
type Source = Path | IO[bytes] | Catalogue

DOCUMENTS = (".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm", ".json", "meta.xml", "eml.xml")
SPREADSHEETS = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".numbers")
RESULTS = ("assignments.csv", "corrections.csv", "result.json")
REPORT = "report.html"
SIDE_SAMPLE = 25
NO_CHOICES = Choices()


@dataclass
class Collection:
    """`doubt` is a question about the layout that the user has to answer before any job can run.

    `unpacked` holds the files of each compressed tar, one after the other.
    """

    limits: Limits
    choices: Choices = NO_CHOICES
    layout: str = "plain"
    photos: list[Photo] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    read_as: dict[str, tuple[str, ...]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    system_files: int = 0
    doubt: str | None = None
    unpacked: dict[Role, IO[bytes]] = field(default_factory=dict)

    @property
    def pile(self) -> set[str]:
        """The labels that mean the pile."""
        return PILE | listed(self.choices.pile) - {NONE}

    def problem(self) -> str | None:
        """Say why no job can run on this collection, and what to change."""
        if any(not photo.skipped for photo in self.photos):
            return self.doubt
        if links := sum(reading.links for reading in self.readings):
            return (
                f"The source has no usable image, only {links:,} links to images, and Novum fetches nothing: "
                "download them, and add them with a table of their file names and labels."
            )
        example = "".join(f" For one, {photo.member.path} is {photo.skipped}." for photo in self.photos[:1])
        return f"The source has no usable image.{example} Add photos, in class folders or with a table of labels."

    def usable(self) -> list[Photo]:
        """Return the photos that are not skipped, of which there is at least one."""
        if problem := self.problem():
            raise UnreadableSource(problem)
        return [photo for photo in self.photos if not photo.skipped]

    def typical_side(self) -> int:
        """Return the median shorter side of a sample of the images."""
        photos, sides = self.usable(), []
        for photo in photos[:: len(photos) // SIDE_SAMPLE + 1]:
            with suppress(UnreadableFile):
                sides.append(shorter_side(photo.member.read(self.limits), self.limits))
        return median_low(sides or [224])


@contextmanager
def open_collection(
    sources: Mapping[Role, Source], scratch: Path, limits: Limits, choices: Choices = NO_CHOICES
) -> Iterator[Collection]:
    """Read the layout of folders or archives. Their files can be read until the context ends."""
    if taken := sorted(listed(choices.pile) & NO_ANIMAL):
        raise UnreadableSource(f'"{taken[0]}" is a class of its own and never the pile: leave it out of pile.')
    collection = Collection(limits, choices)
    with ExitStack() as stack:
        for role, source in sorted(sources.items()):
            if isinstance(source, Catalogue):
                _add_catalogue(collection, source)
            else:
                keep = partial(collection.unpacked.setdefault, role)
                _add(collection, open_members(source, stack, scratch, limits, keep), role)
        _check_choices(collection)
        _settle_classes(collection)
        yield collection


def open_members(
    source: Path | IO[bytes],
    stack: ExitStack,
    scratch: Path,
    limits: Limits,
    on_spool: Callable[[IO[bytes]], IO[bytes]] = lambda spool: spool,
) -> list[Member]:
    """List a source by path, with whatever has to stay open left on `stack`."""
    if isinstance(source, Path) and not source.is_dir():
        source = stack.enter_context(source.open("rb"))
    members = list_members(source, lambda: on_spool(stack.enter_context(TemporaryFile(dir=scratch))), limits)  # noqa: SIM115
    return sorted(members, key=lambda member: member.path)


def _add(collection: Collection, members: Sequence[Member], role: Role) -> None:
    results = _earlier_results(members)
    own = [member for member in members if not is_system_file(member.path) and member not in results]
    collection.system_files += len(members) - len(own)
    files = [member for member in own if member.name != TRUTH]
    documents = [member for member in files if member.name.endswith(DOCUMENTS)]
    locator = Locator([member for member in files if not member.name.endswith(DOCUMENTS)])
    choices, pile = collection.choices, collection.pile

    reading = Reading()
    if documents:
        reading = read_documents(documents, locator, collection.limits, choices, _filed(locator.members, role, pile))
        settle_boxes(reading, choices)
    files = [member for member in files if member not in reading.used]
    photos = make_photos(files, _filings(collection, files, role, reading, pile), reading, pile)
    for photo in photos:
        photo.role = role
    collection.warnings += reading.warnings
    for table in own:
        if table.name == TRUTH:
            _add_truth(collection, photos, table, locator)
    collection.readings.append(reading)
    collection.photos += photos


def _add_catalogue(collection: Collection, catalogue: Catalogue) -> None:
    reading = Reading(layout=catalogue.layout, claims=list(catalogue.claims()))
    files = [claim.member for claim in reading.claims]
    names = {name for claim in reading.claims for name in claim.columns}
    collection.limits.check(
        "table_cells", len(files) * len(names), f"The {catalogue.layout} with {len(names):,} fields"
    )
    collection.layout = catalogue.layout
    collection.readings.append(reading)
    collection.photos += make_photos(files, [Filing("unlabelled")] * len(files), reading, collection.pile)


def _earlier_results(members: Sequence[Member]) -> set[Member]:
    """Find what `novum discover` wrote inside the source. Its verdicts must not come back as given labels."""
    named = {(member.folder, member.name): member for member in members if member.name in (*RESULTS, REPORT)}
    return {member for (folder, _), member in named.items() if all((folder, name) in named for name in RESULTS)}


def _folders(files: Sequence[Member]) -> list[list[str]]:
    return [member.path.split("/")[:-1] for member in files]


def _photos(files: Sequence[Member]) -> list[Member]:
    """Return the files whose folders tell the layout: not videos, RAW files or documents."""
    return [file for file in files if file.name.endswith(IMAGE_SUFFIXES) or "." not in file.name] or list(files)


def _filed(files: Sequence[Member], role: Role, pile: set[str]) -> Filed:
    def gives_classes(filings: list[Filing] | None) -> bool:
        return any(filing.classes for filing in filings or [])

    folders, photos = _folders(files), _folders(_photos(files))
    if role == "novel" or gives_classes(file_plain(folders, pile)):
        return "surely"
    return "perhaps" if role == "known" or gives_classes(file_beside_pile(folders, photos, pile)) else "no"


def _filings(
    collection: Collection, files: Sequence[Member], role: Role, reading: Reading, pile: set[str]
) -> list[Filing]:
    """Choose the layout, and file by folder. Labels in the `reading` come on top of that."""
    folders, photos, chosen = _folders(files), _folders(_photos(files)), listed(collection.choices.pile)

    def unfiled() -> list[Filing]:
        return [Filing("unlabelled" if pile.isdisjoint(map(label_key, parts)) else "novel") for parts in folders]

    if role != "archive":
        collection.layout, filings = "two archives", file_section(folders, photos, role)
        if role == "known" and reading.layout:
            return _borne_out(files, filings, unfiled(), reading)
    elif reading.layout:
        collection.layout = reading.layout
        by_folder = file_plain(folders, pile) or file_beside_pile(folders, photos, pile)
        return _borne_out(files, by_folder, unfiled(), reading) if by_folder else unfiled()
    elif plain := file_plain(folders, pile):
        collection.layout, filings = "plain", plain
    elif beside := file_beside_pile(folders, photos, pile):
        collection.layout, filings = "class folders", beside
    else:
        filings = file_section(folders, photos, "known")
        unlabelled = collection.choices.label_column == NONE
        pairs = zip(files, filings, strict=True)
        names = sorted({f.classes[0] for file, f in pairs if f.classes and file.name.endswith(IMAGE_SUFFIXES)})
        cameras = reading.detections and not like_classes(names)
        if chosen != {NONE} and (len(names) < 2 or cameras or unlabelled):
            collection.layout = "unlabelled images"
            collection.warnings.append("No class folders and no column of labels were found: all is unlabelled.")
            if not unlabelled and (tables := [file.path for file in files if file.name.endswith(SPREADSHEETS)]):
                collection.doubt = (
                    f"No cell of {tables[0]} is known to name an image: save it as CSV or xlsx with a column of "
                    "file names, or set label_column to none."
                )
            return unfiled()
        collection.layout = "class folders"
        if not chosen:
            collection.doubt = (
                f"None of the folders ({', '.join(names[:10])}{', …' * (len(names) > 10)}) is known as the pile: set "
                "pile to its name, or to none if all are classes, or label_column to none if none is, "
                "or use known/<class>/ and novel/."
            )
    return [
        filing if chosen == {NONE} or chosen.isdisjoint(map(label_key, parts)) else Filing("novel")
        for parts, filing in zip(folders, filings, strict=True)
    ]


def _borne_out(
    files: Sequence[Member], by_folder: Sequence[Filing], unfiled: list[Filing], reading: Reading
) -> list[Filing]:
    """Where most rows repeat their files' folders, those are classes, and a file with no row keeps its own."""
    filed = {file: filing for file, filing in zip(files, by_folder, strict=True) if filing.classes}
    agree = [
        label_key(claim.label) == label_key(filed[claim.member].classes[0])
        for claim in reading.claims
        if claim.label and claim.member in filed
    ]
    if sum(agree) <= len(agree) / 2:
        return unfiled
    named = {claim.member for claim in reading.claims}
    return [
        filed[file] if file in filed and file not in named and plain.filed_as != "novel" else plain
        for file, plain in zip(files, unfiled, strict=True)
    ]


def _check_choices(collection: Collection) -> None:
    """An option that matches nothing is a slip, and must not pass in silence."""
    choices, readings = collection.choices, collection.readings
    if (choices.image_column or choices.label_column not in (None, NONE)) and not any(r.tables for r in readings):
        raise UnreadableSource("No table names the images: add one, or leave image_column and label_column out.")
    if choices.pile and choices.pile != NONE:
        names = {part for parts in _folders([photo.member for photo in collection.photos]) for part in parts}
        keys = {label_key(name) for name in names.union(claim.label for r in readings for claim in r.claims)}
        absent = [name.strip() for name in choices.pile.split(",") if not listed(name) <= keys]
        if absent and label_key(choices.pile) not in keys:
            raise UnreadableSource(f'pile names "{absent[0]}", and the source has no such folder or label.')


def _add_truth(collection: Collection, photos: list[Photo], table: Member, locator: Locator) -> None:
    try:
        labels, strangers = read_truth(table, locator, collection.limits)
    except UnreadableFile as error:
        collection.warnings.append(f"{table.path} was not used: {error}.")
        return
    if strangers:
        collection.warnings.append(f"{len(strangers)} rows of {table.path} name no file, such as {strangers[0]}.")
    for photo in photos:
        photo.truth = labels.get(photo.member, photo.truth)


def _settle_classes(collection: Collection) -> None:
    classes = name_classes(label for photo in collection.photos for label in photo.classes)
    collection.read_as = {label: names for label, names in sorted(classes.items()) if names != (label,)}
    word = "label" if any(reading.layout for reading in collection.readings) else "folder"
    for label, names in collection.read_as.items():
        if len(names) == 1:
            collection.warnings.append(f'The {word} "{label}" was read as the class "{names[0]}".')
    for label in sorted(label for label in classes if label_key(label) in PILE or LIKE_PILE.match(label_key(label))):
        collection.warnings.append(f'"{label}" lies among the known classes. If it is the pile, name it in pile.')
    for photo in collection.photos:
        photo.classes = tuple(sorted({name for label in photo.classes for name in classes[label]}))
