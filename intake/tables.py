"""Reads tables that name images: a user's own, and those of EcoTaxa, ODK Central and KoboToolbox."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from novum.intake import columns
from novum.intake.choices import NONE, Choices
from novum.intake.columns import NUMBERS, Table
from novum.intake.errors import UnreadableSource
from novum.intake.formats import IMAGE_SUFFIXES
from novum.intake.labels import MISSING, NO_ANIMAL, PILE, label_key
from novum.intake.layout import like_classes
from novum.intake.locator import Locator, paths_in
from novum.intake.reading import Claim, Filed, Reading
from novum.intake.sheets import Sheet

TOOLS = {"imgfilename": "EcoTaxa", "parentkey": "ODK Central", "submitterid": "ODK Central"}
TOOLS |= dict.fromkeys(["submissiontime", "submissionuuid"], "KoboToolbox")
OPTIONS = ("image_column", "label_column", "site_column", "event_column")

type Found = list[tuple[Table, list[int]]]
"""Tables, each with its columns of images."""


def read_tables(reading: Reading, sheets: Sequence[Sheet], locator: Locator, choices: Choices, filed: Filed) -> None:
    needed = filed != "surely" or any(getattr(choices, option) not in (None, NONE) for option in OPTIONS)
    photos = [member for member in locator.members if member.name.endswith(IMAGE_SUFFIXES)]
    if filed == "no" and like_classes(photo.folder.rpartition("/")[2] for photo in photos):
        filed = "perhaps"
    found = []
    for sheet in sheets:
        with _warning_unless(needed, reading, sheet):
            table = columns.find_table(sheet, locator, choices)
            if table and (images := columns.image_columns(table, locator, choices.image_column)):
                found.append((table, images))
            elif links := columns.count_links(sheet):
                reading.links += links
                reading.note(sheet.member, len(sheet.rows) - 1, sheet.name)
    if not choices.image_column:
        found = _without_lists(reading, found, len(photos), filed)
    _check_choices(choices, [table for table, _ in found], sheets)
    for (table, images), label in zip(found, _label_columns(found, choices, filed), strict=True):
        with _warning_unless(needed, reading, table.sheet):
            _read(reading, table, images, label, locator, choices)


@contextmanager
def _warning_unless(needed: bool, reading: Reading, sheet: Sheet) -> Iterator[None]:
    """A table that gives no labels, and that no option asks for, must not stop a job."""
    try:
        yield
    except UnreadableSource as error:
        if needed:
            raise
        reading.warnings.append(f"{sheet.name} was not used: {error}")


def _without_lists(reading: Reading, found: Found, photos: int, filed: Filed) -> Found:
    """Leave out lists of species or sites, whose row numbers match files such as 12.jpg by chance."""

    def numbered(table: Table, images: list[int]) -> bool:
        return table.keys[images[0]] in columns.ROW_NUMBERS and all(map(NUMBERS.fullmatch, table.cells(images[0])))

    labelled = any(not numbered(*pair) and pair[0].find(None, columns.LABELS) is not None for pair in found)
    kept = []
    for table, images in found:
        if numbered(table, images) and (labelled or (filed != "no" and len(table.rows) <= photos / 2)):
            reading.warnings.append(
                f'{table.sheet.name} was not used. If "{table.header[images[0]]}" names images, set image_column.'
            )
        else:
            kept.append((table, images))
    return kept


def _check_choices(choices: Choices, tables: Sequence[Table], sheets: Sequence[Sheet]) -> None:
    for option in OPTIONS:
        name = getattr(choices, option)
        if sheets and name and name != NONE and not any(table.chosen(name) for table in tables):
            there = ", ".join(tables[0].header[:40]) if tables else ", ".join(next(iter(sheets[0].rows), [])[:40])
            raise UnreadableSource(f'{option} is "{name}", and no table of images has that column. There are: {there}.')


def _label_columns(found: Found, choices: Choices, filed: Filed) -> list[int | None]:
    if choices.label_column or filed == "surely":
        return [table.find(choices.label_column, []) for table, _ in found]
    named = [columns.named_label_column(table, images) for table, images in found]
    if any(column is not None for column in named):
        return named
    labels: list[int | None] = []
    for table, images in found:
        left_empty = [column for names in columns.LABELS for column in table.named(names) if column not in images]
        possible = left_empty[:1] or columns.possible_label_columns(table, images)
        # A lone column of any name is the label only where little else could be.
        alone = filed == "no" and len(table.header) <= len(images) + 3
        if len(possible) > 1 or (possible and not left_empty and not alone):
            raise columns.unclear(table, "the labels (or none)", possible, "label_column")
        labels.append(possible[0] if possible else None)
    return labels


def _read(
    reading: Reading, table: Table, images: list[int], label: int | None, locator: Locator, choices: Choices
) -> None:
    site, event = columns.site_column(table, choices.site_column), columns.event_column(table, choices.event_column)
    member = table.sheet.member
    # `site` and `event` reach the result under these very names.
    apart = {*images, label, *(c for c in (site, event) if c is not None and table.header[c] in ("site", "event"))}
    others = [column for column in range(len(table.header)) if column not in apart]
    pointing = [c for c in others if c == site or not all(map(NUMBERS.fullmatch, table.cells(c)))]
    hints = [[row[column] for column in pointing] for row in table.rows]
    labels, sites, events = _labels(table, label), _values(table, site), _values(table, event)
    _check_rows(reading, table, images[0], labels)
    all_sites = {name.casefold() for name in sites} - PILE - {""}
    scenery = {c for c in images if columns.SCENERY.search(table.keys[c]) and not choices.image_column}
    claims = defaultdict(list)
    for image in images:
        rows, cells = _paths(table, image, locator)
        shows_label = image not in scenery or len(scenery) == len(images)
        for number, file in reading.join(member, cells, locator, [hints[row] for row in rows]):
            row, cell = rows[number], cells[number]
            lies_at = all_sites.intersection(file.folder.casefold().split("/"))
            if lies_at and sites[row] and sites[row].casefold() not in lies_at and not {"/", "\\"} & set(cell):
                # The row's own file is missing, and this is another camera's namesake.
                reading.rows_without_image.append({"table": member.path, "cell": cell})
                continue
            carried = {table.header[column]: table.rows[row][column] for column in others if table.rows[row][column]}
            claims[file].append(Claim(file, labels[row] if shows_label else "", None, sites[row], events[row], carried))
    for file, said in claims.items():
        if len({label_key(claim.label) for claim in said if claim.label}) > 1:
            disputed = list(dict.fromkeys(claim.label for claim in said if claim.label))
            reading.conflicts.append({"path": file.path, "labels": disputed})
            # In EcoTaxa, an image is named after its own object.
            said = [
                c for c in said if c.columns.get("object_id", "").casefold() == file.name.rpartition(".")[0]
            ] or said
        reading.claims += said

    roles = {"label_column": label, "site_column": site, "event_column": event}
    names = {role: table.header[column] for role, column in roles.items() if column is not None}
    reading.note(member, len(table.rows), table.sheet.name, image_columns=[table.header[c] for c in images], **names)
    if label is not None:
        reading.layout = next((TOOLS[key] for key in table.keys if key in TOOLS), reading.layout or "table")


def _paths(table: Table, image: int, locator: Locator) -> tuple[list[int], Sequence[str]]:
    """Return the row of each path in a column, and the paths, with their folders if another column holds those."""
    named = [(row, path) for row, cell in enumerate(_values(table, image)) for path in paths_in(cell)]
    rows, paths = [row for row, _ in named], [path for _, path in named]
    folders = [table.cells(column) for column in table.named(columns.FOLDERS) if column != image]
    if not folders:
        return rows, paths
    finest = max(folders, key=lambda cells: len(set(cells)))
    return rows, locator.completed(paths, [finest[row] for row in rows])


def _check_rows(reading: Reading, table: Table, image: int, labels: Sequence[str]) -> None:
    """A stray quote swallows the rows after it, and a stray separator shifts the cells after it."""
    beyond = [column for column, name in enumerate(table.header) if name == f"column {column + 1}"]
    for row, label in zip(table.rows, labels, strict=True):
        if "\n" in label and any(suffix in label.casefold() for suffix in IMAGE_SUFFIXES):
            raise UnreadableSource(
                f"The label of {row[image]} in {table.sheet.name} opens a quote: close or remove it."
            )
    if beyond == [len(table.header) - 1] and 0 < len(long := [row for row in table.rows if row[-1]]) < len(labels):
        reading.warnings.append(
            f"Rows of {table.sheet.name} with more cells than its header, whose labels may have shifted: "
            f"{len(long):,}, such as {long[0][image]}."
        )


def _values(table: Table, column: int | None) -> list[str]:
    return ["" if cell.casefold() in MISSING else cell for cell in table.cells(column)]


def _labels(table: Table, column: int | None) -> list[str]:
    labels = _values(table, column)
    if column is None:
        return labels
    if table.keys[column] == "species" and (genus := table.named({"genus"})):
        labels = list(map(_binomial, _values(table, genus[0]), labels, strict=True))
    # A blank or a person has no Latin name, and is entered in the column of common names.
    for other in {c for names in columns.LABELS for c in table.named(names)} - {column}:
        cells = zip(labels, table.cells(other), strict=True)
        labels = [label or (cell if label_key(cell) in NO_ANIMAL else "") for label, cell in cells]
    return labels


def _binomial(genus: str, species: str) -> str:
    """Beside a genus, `species` may hold the epithet alone, and Parus major is not Dendrocopos major."""
    key = label_key(species)
    if " " in key or species == genus or key.startswith(f"{label_key(genus)}_") or key in PILE or key in NO_ANIMAL:
        return species
    return f"{genus} {species}".strip()
