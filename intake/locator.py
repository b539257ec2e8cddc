"""Finds the file that a cell names: by a path from any system, a bare name, or a name without its suffix."""

import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from urllib.parse import unquote

from novum.intake.formats import IMAGE_SUFFIXES
from novum.intake.members import Member, clean_path

LINK = re.compile(r"(https?|ftp|s3|gs)://", re.IGNORECASE)
DEEPEST = 8
EXACT = DEEPEST + 1
BETWEEN_NAMES = re.compile(rf"({'|'.join(map(re.escape, IMAGE_SUFFIXES))})\s*[;,|\n]\s*", re.IGNORECASE)
NUMBER = re.compile(r"0*(\d+)(?:\.0)?")

type Matches = Sequence[Member]
"""The files that a cell may mean: none, one, or too many."""


class Locator:
    def __init__(self, members: Sequence[Member]) -> None:
        """`members` are sorted by path."""
        self.members = members
        self._inner: dict[str, Locator] = {}

    def locate(self, cells: Sequence[str], folder: str, hints: Sequence[Sequence[str]] = ()) -> list[Matches]:
        """Match the cells of a table that lies in `folder`.

        A row's `hints` may name a folder above its file, such as its camera. Where differing rows fit one file, the
        best fit takes it, so that a row whose own file is missing never labels a namesake.
        """
        paths = ["" if LINK.match(cell) else clean_path(cell.strip("\"'")) for cell in cells]
        inner = self._under(folder)
        scope = inner if inner is self or any(map(inner.knows, paths)) else self
        named = {part for path in paths for part in path.casefold().split("/")[:-1]} & scope._folders
        fits = []
        for path, hint in zip(paths, hints or [()] * len(paths), strict=True):
            exact = self._exact(path, folder)
            fit, found = (0, exact) if exact and "/" in path else scope._by_ending(path, hint, named)
            fits.append((EXACT, exact) if exact and fit < 2 else (fit, found))
        rivals: dict[Member, dict[str, int]] = defaultdict(dict)
        for path, (fit, found) in zip(paths, fits, strict=True):
            if len(found) == 1:
                by_folder, above = rivals[found[0]], path.casefold().rpartition("/")[0]
                by_folder[above] = max(fit, by_folder.get(above, 0))
        winners = {member: _best(by_folder) for member, by_folder in rivals.items()}
        return [
            found if len(found) != 1 or fit >= winners[found[0]] or _spells(path, fit) else ()
            for path, (fit, found) in zip(paths, fits, strict=True)
        ]

    def knows(self, cell: str) -> bool:
        """Say quickly whether any file has a name that the cell holds."""
        names = (_last_part(path.strip("\"'")) for path in paths_in(cell) if not LINK.match(path))
        return any(known in self._endings for name in names if name for known in _spellings(name))

    def completed(self, cells: Sequence[str], folders: Sequence[str]) -> Sequence[str]:
        """Put each row's folder before its bare name, if these are the folders in which the files lie."""
        parents = {_last_part(member.folder) for member in self.members} - {""}
        names = [_last_part(folder.rstrip("/\\")) for folder in folders]
        if parents.isdisjoint(names):
            return cells
        higher = self._folders - parents
        return [
            f"{folder}/{cell}" if cell and name and name not in higher and not {"/", "\\"} & set(cell) else cell
            for cell, folder, name in zip(cells, folders, names, strict=True)
        ]

    def _exact(self, path: str, folder: str) -> Matches:
        return self._paths.get(posixpath.normpath(posixpath.join(folder, path)), ())

    def _by_ending(self, path: str, hints: Sequence[str], named: set[str]) -> tuple[int, Matches]:
        """Return the files whose paths share the longest ending with this one, and the length of that ending."""
        *above, written = path.casefold().split("/")
        name = next((name for name in _spellings(written) if name in self._endings), None)
        if name is None:
            return 0, ()
        parts = [*(part for part in above if part != ".."), name]
        fit = next(n for n in range(min(len(parts), DEEPEST), 0, -1) if "/".join(parts[-n:]) in self._endings)
        found = self._endings["/".join(parts[-fit:])]
        if fit < len(parts):
            theirs = found[0].path.casefold().split("/")[-fit - 1 : -fit]
            if theirs and (
                parts[-fit - 1] in self._folders or theirs[0] in named or _siblings(parts[-fit - 1], *theirs)
            ):
                return 0, ()  # The row's folder and the file's are two different ones.
        keys = (_last_part(hint.rstrip("/\\")) for hint in hints if not above)
        pointed = [set(self._in_folder[key, name]) for key in keys if key in self._folders]
        if (pointed := [files for files in pointed if files]) and len(agreed := set.intersection(*pointed)) == 1:
            return fit + 1, list(agreed)
        return fit, found

    def _under(self, folder: str) -> Locator:
        if folder and folder not in self._inner:
            start, stop = (bisect_left(self.members, folder + end, key=lambda member: member.path) for end in "/0")
            self._inner[folder] = Locator(self.members[start:stop])
        return self._inner.get(folder, self)

    @cached_property
    def _paths(self) -> dict[str, list[Member]]:
        paths = defaultdict(list)
        for member in self.members:
            paths[member.path].append(member)
        return paths

    @cached_property
    def _folders(self) -> set[str]:
        return {part for folder in {m.folder for m in self.members} for part in folder.casefold().split("/")} - {""}

    @cached_property
    def _endings(self) -> dict[str, list[Member]]:
        endings = defaultdict(list)
        for member in self.members:
            above = member.path.casefold().split("/")[-DEEPEST:-1]
            for name in _names(member):
                for start in range(len(above) + 1):
                    endings["/".join([*above[start:], name])].append(member)
        return endings

    @cached_property
    def _in_folder(self) -> dict[tuple[str, str], list[Member]]:
        files = defaultdict(list)
        for member in self.members:
            for folder in member.path.casefold().split("/")[-DEEPEST:-1]:
                for name in _names(member):
                    files[folder, name].append(member)
        return files


def paths_in(cell: str) -> list[str]:
    """Split a cell such as `a.jpg | b.jpg`."""
    return [path for path in BETWEEN_NAMES.sub("\\1\0", cell).split("\0") if path]


def _last_part(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2].casefold()


def _best(fits: dict[str, int]) -> int:
    """Return the fit that takes a file. Where rows from two folders tie, none does."""
    best = max(fits.values())
    return best + (best < EXACT and sum(fit == best for above, fit in fits.items() if above) > 1)


def _siblings(folder: str, other: str) -> bool:
    """Like cam1 and cam2."""
    return re.sub(r"\d+", "0", folder) == re.sub(r"\d+", "0", other)


def _spells(path: str, fit: int) -> bool:
    """Say whether all of a cell's folders are the file's, so that no better row can take the file from it."""
    return 1 < path.count("/") + 1 == fit


def _names(member: Member) -> set[str]:
    if not member.name.endswith(IMAGE_SUFFIXES):
        return {member.name}
    stem = member.name.rpartition(".")[0]
    return {member.name, stem, stem.lstrip("0") if stem.isdigit() else stem} - {""}


def _spellings(name: str) -> Iterator[str]:
    yield name
    if number := NUMBER.fullmatch(name):
        yield number[1]  # Spreadsheets drop leading zeros.
    elif name.endswith(IMAGE_SUFFIXES):
        yield unquote(name)
        yield re.sub(r"[^\w.-]", "", name.replace(" ", "_"))  # As KoboToolbox stores an attachment.
