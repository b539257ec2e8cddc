"""Reads one file of a source from where a listing once found it."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote_to_bytes

from novum.intake.catalogue import Catalogue
from novum.intake.collection import Source
from novum.intake.errors import UnreadableFile
from novum.intake.members import LINK, Member
from novum.intake.zips import load_at


def member_at(source: Source, size: int, place: Sequence[Any]) -> Member:
    """`source` is the folder or the archive or, for a place that is `unpacked`, the copy of a compressed tar."""
    kind, *where = place
    if isinstance(source, Catalogue):
        return Member("", size, partial(source.read, *where))
    if isinstance(source, Path):
        return Member("", size, partial(_in_folder, source, *where))
    return Member("", size, partial(load_at if kind == "zip" else _at_offset, source, *where))


def _in_folder(folder: Path, name: str, count: int) -> bytes:
    path = folder.resolve() / os.fsdecode(unquote_to_bytes(name))
    if path.resolve(strict=True) != path or not path.is_file():
        raise UnreadableFile(f"now {LINK}, or not a regular file")
    with path.open("rb") as file:
        return file.read(count + 1)  # One more, so that a file that has grown differs.


def _at_offset(file: IO[bytes], offset: int, count: int) -> bytes:
    file.seek(offset)
    return file.read(count)
