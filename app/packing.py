"""Reads an archive, or a folder as a tar that is never written down, from any offset."""

import os
from bisect import bisect_right
from collections.abc import Iterator
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from tarfile import BLOCKSIZE, SYMTYPE, TarInfo
from typing import IO

READ_BYTES = 2**20

type Piece = Path | TarInfo | None
"""A file's content, a header, or zeros."""


class Packed:
    """Gives the same bytes for as long as `fingerprint` stays the same, so that a later run can resume."""

    def __init__(self, source: Path) -> None:
        self.source = source = source.resolve(strict=True)
        self.pieces: list[Piece] = []
        self.starts = [0]
        seen = sha256()
        for path in _files_in(source) if source.is_dir() else [source]:
            status = path.lstat()
            seen.update(os.fsencode(f"{path}\0{status.st_size}\0{status.st_mtime_ns}\0"))
            if path == source:
                self._add(path, status.st_size)
            else:
                self._add_member(path, status.st_size)
        if source.is_dir():
            self._add(None, 2 * BLOCKSIZE)
        self.size, self.fingerprint = self.starts[-1], seen.hexdigest()

    def read(self, start: int, end: int) -> Iterator[bytes]:
        while start < end:
            index = bisect_right(self.starts, start) - 1
            stop = min(end, self.starts[index + 1])
            with _open(self.pieces[index]) as file:
                file.seek(start - self.starts[index])
                while start < stop:
                    if not (block := file.read(min(READ_BYTES, stop - start))):
                        raise OSError(f"{self.pieces[index]} changed while it was sent. Send it again.")
                    start += len(block)
                    yield block

    def sha256(self) -> str:
        digest = sha256()
        for block in self.read(0, self.size):
            digest.update(block)
        return digest.hexdigest()

    def _add_member(self, path: Path, size: int) -> None:
        header = TarInfo(path.relative_to(self.source).as_posix())
        if path.is_file(follow_symlinks=False):
            header.size = size
        else:
            header.type = SYMTYPE  # Leads nowhere, and is listed among the skipped files.
        self._add(header, len(header.tobuf()))
        self._add(path, header.size)
        self._add(None, -header.size % BLOCKSIZE)

    def _add(self, piece: Piece, size: int) -> None:
        if size:
            self.pieces.append(piece)
            self.starts.append(self.starts[-1] + size)


def _files_in(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        yield from _files_in(path) if path.is_dir(follow_symlinks=False) else [path]


def _open(piece: Piece) -> IO[bytes]:
    if isinstance(piece, Path):
        return piece.open("rb")
    return BytesIO(piece.tobuf() if piece else bytes(2 * BLOCKSIZE))
