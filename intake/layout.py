"""Reads given labels from the folders in which files lie."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass

from novum.intake.labels import UNLABELLED, label_key
from novum.intake.photo import FiledAs

SECTIONS: dict[str, FiledAs] = {"known": "known", "novel": "novel", **dict.fromkeys(UNLABELLED, "unlabelled")}
HOLDERS = {
    *("identified", "labelled", "labeled", "classified", "determined", "sorted", "classes", "species", "reference"),
    *("train", "training", "val", "valid", "validation", "test"),
}
SYSTEM_NAMES = {
    *("__macosx", ".ds_store", "thumbs.db", "desktop.ini", ".git", ".trashes", ".spotlight-v100", ".fseventsd"),
    *(".thumbnails", "@eadir", "$recycle.bin", "system volume information"),
}
SYSTEM_STARTS = ("._", "~$", ".~lock.")

type Folders = Sequence[Sequence[str]]
"""For each file, the folders above it."""


@dataclass(frozen=True, slots=True)
class Filing:
    """Where a collector put a file, or why it has no place."""

    filed_as: FiledAs | None = None
    classes: tuple[str, ...] = ()
    problem: str | None = None


def is_system_file(path: str) -> bool:
    return any(part in SYSTEM_NAMES or part.startswith(SYSTEM_STARTS) for part in path.casefold().split("/"))


def like_classes(names: Iterable[str]) -> bool:
    """Say whether folders may be classes. Those of cameras, cards and days are numbered."""
    return sum(not any(map(str.isdigit, name)) for name in set(names) - {""}) > 1


def file_plain(folders: Folders, pile: Container[str]) -> list[Filing] | None:
    """File `known/<class>/`, `novel/` and `unlabelled/` under any wrapping folders, if there is a `known/`."""
    found: dict[int, Counter[FiledAs]] = defaultdict(Counter)
    for parts in folders:
        for depth, part in enumerate(parts):
            if section := SECTIONS.get(label_key(part)):
                found[depth][section] += 1
    # A wrapper or a class may itself be called "novel", so take the depth that explains the most.
    depths = [depth for depth in found if "known" in found[depth]]
    if not depths:
        return None
    depth = max(depths, key=lambda depth: (len(found[depth]), found[depth].total(), -depth))
    return [_file(_section(parts, depth, pile), parts[depth + 1 :]) for parts in folders]


def file_beside_pile(folders: Folders, photos: Folders, pile: Container[str]) -> list[Filing] | None:
    """File class folders that lie beside a folder of the pile or of unlabelled images, if there is one.

    `photos` are those of the `folders` whose files may be images.
    """
    names = defaultdict(set)
    for parts in folders:
        for depth, part in enumerate(parts):
            names[depth].add(label_key(part))
    depths = [depth for depth in sorted(names) if any(name in pile or name in UNLABELLED for name in names[depth])]
    if not depths:
        return None
    depth = next((depth for depth in depths if len(names[depth]) > 1), depths[0])
    if depth and sum(0 < len(parts) <= depth for parts in photos) > len(photos) / 2:
        return None  # It lies inside a class.
    known = [parts[depth:] for parts in photos if len(parts) > depth and not _section(parts, depth, pile)]
    start = depth + _hold_classes(known)
    return [_file(_section(parts, depth, pile) or "known", parts[start:]) for parts in folders]


def file_section(folders: Folders, photos: Folders, section: FiledAs) -> list[Filing]:
    """File the members of an archive that holds one section alone: class folders, or the pile."""
    # Folders that every file shares are wrapping, unless the last of them is the only class.
    inner = [parts for parts in photos if parts]
    depth = 0
    while len({parts[depth] for parts in inner}) == 1 and (deeper := [p for p in inner if len(p) > depth + 1]):
        if len(deeper) < len(inner) / 2:
            break
        inner, depth = deeper, depth + 1
    return [_file(section, parts[depth:]) for parts in folders]


def _section(parts: Sequence[str], depth: int, pile: Container[str]) -> FiledAs | None:
    name = label_key(parts[depth]) if len(parts) > depth else ""
    return SECTIONS.get(name) or ("novel" if name in pile else None)


def _hold_classes(known: Folders) -> bool:
    """Say whether the folders beside the pile hold the classes, as `identified/` does, and are not classes."""
    names, below = {label_key(parts[0]) for parts in known}, [parts[1] for parts in known if len(parts) > 1]
    return bool(below) and (names <= HOLDERS or (len(names) == 1 and len(below) == len(known) and like_classes(below)))


def _file(section: FiledAs | None, below: Sequence[str]) -> Filing:
    if section is None:
        return Filing(problem="not under known/, novel/ or unlabelled/")
    if section != "known":
        return Filing(section)
    if not below:
        return Filing(problem="among the known classes, but in no class's folder")
    return Filing(section, (below[0],))
