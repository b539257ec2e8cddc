"""Lists a tar, plain or compressed."""

import tarfile
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import IO, Self

from novum.intake.errors import UnreadableSource
from novum.intake.limits import Limits
from novum.intake.members import DAMAGE, LINK, Member, clean_path, unreadable

MAX_HEADER_BYTES = 2**24
EXTENDED_HEADERS = b"LKxgX"
# After this many files in a row that are this small, a pass to count them all costs little beside listing them.
STRETCH, SMALL_BYTES = 10_000, 2**14

type Spool = Callable[[], IO[bytes]]
"""Opens a temporary file."""


class BoundedHeader(tarfile.TarInfo):
    """tarfile reads a long name into memory, whatever size it claims."""

    def _proc_member(self, archive: tarfile.TarFile) -> Self:
        if self.type in EXTENDED_HEADERS and self.size > MAX_HEADER_BYTES:
            raise UnreadableSource(f"The tar has a header of {self.size:,} bytes, which no file needs. Pack it again.")
        return super()._proc_member(archive)  # type: ignore[misc]


def open_tar(file: IO[bytes]) -> tarfile.TarFile:
    file.seek(0)
    return tarfile.open(fileobj=file, tarinfo=BoundedHeader)


def in_tar(file: IO[bytes], spool: Spool, limits: Limits) -> Iterator[Member]:
    archive, lock = open_tar(file), threading.Lock()
    # A compressed stream cannot be read out of order, so its files are copied as they pass.
    copies = None if archive.fileobj is file else spool()

    def load(info: tarfile.TarInfo, offset: int, count: int) -> bytes:
        with lock:
            if copies:
                copies.seek(offset)
            content = copies or archive.extractfile(info)
            return content.read(count) if content else b""

    regular: dict[str, Member] = {}
    counted, stretch_start = False, 0
    for entries, info in enumerate(archive, 1):
        limits.check("files", entries)
        if entries % STRETCH == 0 and not counted:
            if counted := archive.offset - stretch_start < STRETCH * SMALL_BYTES:
                limits.check("files", _count_entries(file, limits.files + 1))
            stretch_start = archive.offset
        if info.isfile():
            offset = copies.seek(0, 2) if copies else info.offset_data
            place = "unpacked" if copies else "tar", offset
            regular[info.name] = Member(clean_path(info.name), info.size, partial(load, info, offset), place)
            yield regular[info.name]  # First, so that its size is refused before it is unpacked.
            if copies and info.size <= limits.file_bytes and (content := archive.extractfile(info)):
                copies.writelines(iter(partial(content.read, 2**20), b""))
        elif info.islnk() and (first := regular.get(info.linkname)):
            # tar stores the second name of a hard-linked file as a pointer to an earlier member.
            yield replace(first, path=clean_path(info.name))
        elif not info.isdir():
            yield unreadable(info.name, LINK if info.linkname else "not a regular file")
    # tarfile takes a missing or broken header for the end, which would drop the later files in silence.
    archive.fileobj.seek(archive.offset)
    if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise EOFError("the tar has no end mark")
    archive.fileobj.read(2**20)  # Past the padding, to the stream's checksum.


def _count_entries(file: IO[bytes], enough: int) -> int:
    """Count from header to header, many times as fast as tarfile lists. Anything odd ends the count early."""
    resume, entries, start = file.tell(), 0, 0
    with suppress(ValueError, *DAMAGE), open_tar(file) as archive:
        while entries < enough:
            archive.fileobj.seek(start)
            chunk, at = archive.fileobj.read(2**16), 0
            while True:
                size = abs(int(chunk[at + 124 : at + 135], 8))
                entries += chunk[at + 156 : at + 157] not in EXTENDED_HEADERS
                at += 512 + (size + 511 & -512)
                if at >= len(chunk):
                    break
            start += at
    file.seek(resume)
    return entries
