"""Reads given labels from where files lie: `known/<class>/`, `novel/` and `unlabelled/`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

type FiledAs = Literal["known", "novel", "unlabelled"]

SECTIONS: dict[str, FiledAs] = {
    "known": "known",
    "novel": "novel",
    "unlabelled": "unlabelled",
    "unlabeled": "unlabelled",
}
SYSTEM_NAMES = {"__macosx", ".ds_store", "thumbs.db", "desktop.ini"}


@dataclass(frozen=True, slots=True)
class Filing:
    """Where a collector put a file, or why it has no place."""

    filed_as: FiledAs | None = None
    classes: tuple[str, ...] = ()
    problem: str | None = None


def is_system_file(path: str) -> bool:
    return any(part in SYSTEM_NAMES or part.startswith("._") for part in path.casefold().split("/"))


def label_key(label: str) -> str:
    """Labels that differ only in case or spacing are one class."""
    return " ".join(label.casefold().split())


def file_plain(paths: Sequence[str]) -> list[Filing]:
    """File the members of one archive, which may lie under any wrapping folders."""
    folders = [path.split("/")[:-1] for path in paths]
    found: dict[int, Counter[FiledAs]] = defaultdict(Counter)
    for parts in folders:
        for depth, part in enumerate(parts):
            if section := SECTIONS.get(label_key(part)):
                found[depth][section] += 1
    # A wrapper or a class may itself be called "novel", so take the depth that explains the most.
    depth = max(found, key=lambda depth: (len(found[depth]), found[depth].total(), -depth), default=0)
    return [
        _file(SECTIONS.get(label_key(parts[depth])) if len(parts) > depth else None, parts[depth + 1 :])
        for parts in folders
    ]


def file_section(paths: Sequence[str], section: FiledAs) -> list[Filing]:
    """File the members of an archive that holds one section alone: class folders, or the pile."""
    folders = [path.split("/")[:-1] for path in paths]
    # Folders that every file shares are wrapping, unless the last of them is the only class.
    inner = [parts for parts in folders if parts]
    depth = 0
    while len({parts[depth] for parts in inner}) == 1 and (deeper := [p for p in inner if len(p) > depth + 1]):
        if len(deeper) < len(inner) / 2:
            break
        inner, depth = deeper, depth + 1
    return [_file(section, parts[depth:]) for parts in folders]


def name_classes(folders: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """Map each class folder to its classes: the commonest spelling, or several for `fox+badger`."""
    counts = Counter(folders)
    spelling = {label_key(name): name.strip() for name in sorted(counts, key=lambda name: (counts[name], name))}
    classes = {}
    for name in counts:
        parts = [label_key(part) for part in name.split("+")]
        keys = parts if all(part in spelling for part in parts) else [label_key(name)]
        classes[name] = tuple(sorted({spelling[key] for key in keys}))
    return classes


def _file(section: FiledAs | None, below: Sequence[str]) -> Filing:
    if section is None:
        return Filing(problem="not under known/, novel/ or unlabelled/")
    if section != "known":
        return Filing(section)
    if not below:
        return Filing(problem="among the known classes, but in no class's folder")
    return Filing(section, (below[0],))
