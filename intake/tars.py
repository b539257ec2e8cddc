"""Lists a tar, plain or compressed."""

import tarfile
import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Self

from novum.intake.errors import UnreadableSource
from novum.intake.limits import Limits
from novum.intake.members import LINK, Member, clean_path, unreadable

MAX_HEADER_BYTES = 2**24
EXTENDED_HEADERS = b"LKxgX"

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
    for entries, info in enumerate(archive, 1):
        limits.check("files", entries)
        if info.isfile():
            offset = copies.seek(0, 2) if copies else 0
            regular[info.name] = Member(clean_path(info.name), info.size, partial(load, info, offset))
            yield regular[info.name]  # First, so that its size is refused before it is unpacked.
            if copies and info.size <= limits.file_bytes and (content := archive.extractfile(info)):
                copies.writelines(iter(partial(content.read, 2**20), b""))
        elif info.islnk() and (first := regular.get(info.linkname)):
            # tar stores the second name of a hard-linked file as a pointer to an earlier member.
            yield Member(clean_path(info.name), first.size, first.load)
        elif not info.isdir():
            yield unreadable(info.name, LINK if info.linkname else "not a regular file")
    # tarfile takes a missing or broken header for the end, which would drop the later files in silence.
    archive.fileobj.seek(archive.offset)
    if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise EOFError("the tar has no end mark")
    archive.fileobj.read(2**20)  # Past the padding, to the stream's checksum.
