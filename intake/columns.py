"""Finds a table's header, and the columns that hold images, labels, sites and events."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from novum.intake.choices import Choices, listed
from novum.intake.errors import UnreadableSource
from novum.intake.formats import IMAGE_SUFFIXES
from novum.intake.labels import MISSING, label_key
from novum.intake.locator import LINK, Locator
from novum.intake.sheets import Sheet

# Names without case, spaces or punctuation. Earlier groups win.
LABELS = [
    {"label", "labels", "givenlabel", "classlabel", "objectannotationcategory"},
    {"species", "speciesname", "scientificname", "latinname", "taxon", "taxonname", "class", "classname"},
    {"especie", "espèce", "espece", "espécie", "soort", "art", "specie"},
    {"commonname", "vernacularname", "fieldname", "category", "identification", "determination", "classification"},
    {"target", "classid"},
]
SITES = [
    {"site", "siteid", "sitename", "station", "stationid", "location", "locationid", "locationname"},
    {"deployment", "deploymentid", "camera", "cameraid", "trap", "trapid", "plot", "plotid", "locality", "sampleid"},
]
EVENTS = [{"event", "eventid", "sequenceid", "seqid", "burst", "burstid"}]
IMAGE_WORDS = re.compile(r"image|img|photo|foto|picture|file|path|media|bild|^id$|^name$|^nr$|^no$|^number$|^objectid$")
FOLDERS = {"folder", "foldername", "folderpath", "subfolder", "directory", "dir", "relativepath"}
ROW_NUMBERS = {"id", "no", "nr", "number"}
# In Darwin Core, an event is a haul or a day's collecting, of many organisms.
OCCURRENCES = {"occurrenceid", "catalognumber", "basisofrecord"}
TAXONOMIC_CLASSES = {"", "aves", "mammalia", "reptilia", "amphibia", "insecta", "arachnida", "actinopterygii"}
LABEL_WORDS = re.compile(r"species|taxon$|label$")
NOT_LABELS = re.compile(
    r"^(age|size)(class|category)|^(sub|n|num|numberof)species|species(count|number|confidence|score|note|comment)"
)
SCENERY = re.compile(r"habitat|landscape|(?<!para)(?<!compo)site|quadrat|plot|label")
YEAR = re.compile(r"\D\s(1[6-9]|20)\d\d\b")
NO_SITE = re.compile(rf"-?\d+\.\d+[ ,]+-?\d+\.\d+|{LINK.pattern}")
OTHER_WORDS = re.compile(r"note|comment|remark|date|time|observer|author|grapher|folder|path|split|^set$|id$|url")
LINK_WORDS = re.compile(r"image|photo|picture|media|^identifier$|accessuri")
NUMBERS = re.compile(r"[-+\d\s.,:/TZ]*")
TYPE_MARKS = {"[t]", "[f]", ""}
SAMPLE_ROWS = 2000


def column_key(name: str) -> str:
    return re.sub(r"[\W_]", "", label_key(name))


@dataclass(frozen=True)
class Table:
    sheet: Sheet
    header: list[str]
    rows: list[list[str]]

    @cached_property
    def keys(self) -> list[str]:
        return [column_key(name) for name in self.header]

    def cells(self, column: int | None) -> list[str]:
        return ["" if column is None else row[column] for row in self.rows]

    def named(self, names: Collection[str]) -> list[int]:
        """Return the columns with one of these names, which forms may write after a group, or a unit after."""
        return [column for column, key in enumerate(self.keys) if key in names] or [
            column
            for column, name in enumerate(self.header)
            if column_key(re.split(r"[-/:]", re.sub(r"\(.*", "", name))[-1]) in names
        ]

    def chosen(self, choice: str | None) -> list[int]:
        names = listed(choice)
        exact = [column for column, name in enumerate(self.header) if label_key(name) in names]
        return exact or self.named({column_key(name) for name in names} - {""})

    def find(self, choice: str | None, groups: Sequence[Collection[str]]) -> int | None:
        return next(iter(self.chosen(choice) if choice else [c for names in groups for c in self.named(names)]), None)

    def records(self) -> list[dict[str, str]]:
        return [dict(zip(self.keys, row, strict=True)) for row in self.rows]


def under_header(sheet: Sheet, line: int | None) -> Table:
    """Return the rows below a line, less repeats of it and EcoTaxa's type marks. Columns get distinct names."""
    written = [""] * len(sheet.rows[0]) if line is None else sheet.rows[line]
    seen: Counter[str] = Counter()
    header = []
    for number, cell in enumerate(written, 1):
        name = " ".join(cell.split()) or f"column {number}"
        seen[name] += 1
        header.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    below = sheet.rows[0 if line is None else line + 1 :]
    return Table(sheet, header, [row for row in below if row != written and not TYPE_MARKS.issuperset(row)])


def find_table(sheet: Sheet, locator: Locator, choices: Choices) -> Table | None:
    """Find the header above the first row that names a file. Titles and notes may lie above it."""
    chosen = {column_key(name) for name in listed(choices.label_column) | listed(choices.image_column)}
    telling = chosen.union(*LABELS)

    def names_file(cell: str) -> bool:
        # Phones upload files called image.jpg, and that must not make a row of the header.
        return locator.knows(cell) and not (cell.casefold() in telling or IMAGE_WORDS.fullmatch(cell.casefold()))

    first = next((line for line, row in enumerate(sheet.rows) if any(map(names_file, row))), None)
    if first is None:
        return None

    def likeness(line: int) -> tuple[bool, int, int, int]:
        keys = [column_key(cell) for cell in sheet.rows[line] if cell]
        names = sum(key in telling or bool(IMAGE_WORDS.search(key) and key.isalpha()) for key in keys)
        return len(keys) > 1, min(names, 2), len(keys), line if not names else -line

    # A number in a title may be the name of a file by chance, so the lines after it are considered too.
    lines = range(min(first + (not any(map(is_file_name, sheet.rows[first]))) * 8, len(sheet.rows), SAMPLE_ROWS))
    above = [n for n in lines if not any(is_file_name(cell) or names_file(cell) for cell in sheet.rows[n])]
    return under_header(sheet, max((n for n in above if n < first or likeness(n)[1] > 1), key=likeness, default=None))


def is_file_name(cell: str) -> bool:
    return cell.casefold().rstrip("\"'").endswith(IMAGE_SUFFIXES)


def image_columns(table: Table, locator: Locator, choice: str | None) -> list[int]:
    """Return the columns whose cells name files. A form may have several, each for other photos."""
    if choice:
        return table.chosen(choice)
    naming: dict[int, dict[str, int]] = {}
    for rows in (table.rows[:: len(table.rows) // SAMPLE_ROWS + 1], table.rows):
        for column, key in enumerate(table.keys):
            known = {row[column]: line for line, row in enumerate(rows) if locator.knows(row[column])}
            # Counts and measures match files such as 12.jpg by chance.
            if known and (IMAGE_WORDS.search(key) or not all(map(NUMBERS.fullmatch, known))):
                naming[column] = known
        if naming:
            break
    most = max(map(len, naming.values()), default=0)
    in_full = [column for column, known in naming.items() if any(map(is_file_name, known))]
    if sum(len(naming[column]) for column in in_full) * 2 < most:
        in_full = []

    def rank(column: int) -> tuple[bool, bool, int]:
        key, cells = table.keys[column], naming[column]
        return bool(IMAGE_WORDS.search(key)) and key != "id", any("/" in c or "\\" in c for c in cells), len(cells)

    kept: list[int] = []
    taken: dict[str, set[int]] = {}
    for column in sorted(in_full or [c for c in naming if len(naming[c]) * 2 > most], key=rank, reverse=True):
        lines = [(re.split(r"[/\\]", c)[-1].casefold().partition(".")[0], n) for c, n in naming[column].items()]
        shared = [line in taken[name] for name, line in lines if name in taken]
        if not kept or (in_full and len(shared) * 2 < len(lines)):
            kept.append(column)
            for name, line in lines:
                taken.setdefault(name, set()).add(line)
        elif not (shared and all(shared)) and rank(column)[0] == rank(kept[0])[0]:
            raise unclear(table, "the images", [kept[0], column], "image_column")
    return sorted(kept)


def named_label_column(table: Table, images: Collection[int]) -> int | None:
    """Return the column whose name says that it holds the labels."""
    ranks = table.named({"class"}) if table.named({"phylum", "order", "family"}) else []
    ranks += [c for c in table.named({"class"}) if TAXONOMIC_CLASSES.issuperset(map(label_key, table.cells(c)))]
    # In a museum, the label is the slip that says where and when a specimen was collected.
    slips = [
        c for c in table.named({"label"}) if sum(map(bool, map(YEAR.search, table.cells(c)))) > len(table.rows) / 2
    ]
    apart = {*images, *ranks, *slips, *(column for column, key in enumerate(table.keys) if NOT_LABELS.search(key))}
    by_words = [column for column, key in enumerate(table.keys) if LABEL_WORDS.search(key)]
    groups = [
        [c for c in columns if c not in apart and any(table.cells(c))]
        for columns in (*map(table.named, LABELS), by_words)
    ]
    if not (found := next(filter(None, groups), None)):
        return None
    # Two columns that group the rows alike, such as Latin and English names, leave nothing to choose.
    grouping = _grouping(table.cells(found[0]))
    if any(_grouping(table.cells(column)) != grouping for column in found[1:]):
        raise unclear(table, "the labels", found, "label_column")
    # But names go before their codes, which do not say which is the pile.
    in_words = (c for group in groups for c in group if not all(map(NUMBERS.fullmatch, table.cells(c))))
    return next((column for column in in_words if _grouping(table.cells(column)) == grouping), found[0])


def site_column(table: Table, choice: str | None) -> int | None:
    """A `location` may be a form's coordinates or the file's address, which differ for every photo."""
    if choice:
        return table.find(choice, [])
    named = (column for names in SITES for column in table.named(names))
    return next((column for column in named if not any(map(NO_SITE.match, table.cells(column)))), None)


def event_column(table: Table, choice: str | None) -> int | None:
    """Bursts are numbered. An `event` with a name, such as Moth night, is an outing."""
    if choice:
        return table.find(choice, [])
    column = table.find(None, [names - {"eventid"} for names in EVENTS] if table.named(OCCURRENCES) else EVENTS)
    return column if any(map(str.isdigit, "".join(set(table.cells(column))))) else None


def possible_label_columns(table: Table, images: Collection[int]) -> list[int]:
    """Return the columns that are not plainly something else."""
    places = {column for names in (*SITES, *EVENTS) for column in table.named(names)}
    columns = [
        column
        for column, key in enumerate(table.keys)
        if column not in images and column not in places and not OTHER_WORDS.search(key) and any(table.cells(column))
    ]
    headless = table.header[0] == "column 1"
    return [c for c in columns if headless or not all(map(NUMBERS.fullmatch, set(table.cells(c)) - MISSING))]


def count_links(sheet: Sheet) -> int:
    """Count the web addresses of images in a sheet that names no file."""
    columns = [c for c, name in enumerate(sheet.rows[0]) if LINK_WORDS.search(column_key(name))] if sheet.rows else []
    return sum(any(LINK.match(row[column]) for column in columns) for row in sheet.rows)


def unclear(table: Table, what: str, columns: Collection[int], option: str) -> UnreadableSource:
    names = ", ".join(f'"{table.header[column]}"' for column in list(columns)[:20])
    return UnreadableSource(
        f"It is not clear which column of {table.sheet.name} holds {what}: set {option} to one of {names}."
    )


def _grouping(cells: Sequence[str]) -> tuple[int, ...]:
    numbers = {"": 0}
    return tuple(numbers.setdefault(label_key(cell), len(numbers)) for cell in cells)
