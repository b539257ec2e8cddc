"""Lists a zip, as macOS, Windows, 7-Zip or Python wrote it."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import copy
from functools import partial
from os import SEEK_CUR
from typing import IO, cast

lazy from inflate64 import Inflater

from novum.intake.errors import UnreadableSource
from novum.intake.limits import Limits
from novum.intake.members import LINK, Member, clean_path, unreadable

ENCRYPTED, UTF8_NAME = 0x1, 0x800
DEFLATE64 = 9
DEFLATE64_PIECE = 4096  # Unpacks to about 120 MB at most.
ZIP64_END_BYTES = 76
ENTRY_MARK = b"PK\x01\x02"
LOCAL_HEADER_BYTES = 30  # It ends with the lengths of the name and of the extra field, which follow it.

type Opener = Callable[[zipfile.ZipInfo], IO[bytes]]


def in_zip(file: IO[bytes], limits: Limits) -> Iterator[Member]:
    _count_entries(file, limits)
    archive = zipfile.ZipFile(file)
    for info in archive.infolist():
        name = info.filename
        if info.flag_bits & ENCRYPTED:
            raise UnreadableSource("The zip is encrypted. Pack it again without a password.")
        if not info.flag_bits & UTF8_NAME:
            with suppress(UnicodeError):  # macOS writes UTF-8 and does not say so.
                name = name.encode("cp437").decode()
        if info.external_attr >> 28 == 0o12:
            yield unreadable(name, LINK)
        elif not name.endswith(("/", "\\")):
            place = "zip", info.header_offset, info.compress_type, info.compress_size, info.CRC
            yield Member(clean_path(name), info.file_size, partial(_load, archive.open, info), place)


def load_at(file: IO[bytes], offset: int, method: int, packed: int, checksum: int, size: int) -> bytes:
    """Read one member without the zip's directory, which takes seconds to parse for a season."""
    info = zipfile.ZipInfo()
    info.compress_type, info.compress_size, info.CRC, info.file_size = method, packed, checksum, size

    def open_entry(entry: zipfile.ZipInfo) -> IO[bytes]:
        file.seek(offset)
        header = file.read(LOCAL_HEADER_BYTES)
        file.seek(int.from_bytes(header[-4:-2], "little") + int.from_bytes(header[-2:], "little"), SEEK_CUR)
        return cast(IO[bytes], zipfile.ZipExtFile(file, "r", entry))

    return _load(open_entry, info, size)


def _count_entries(file: IO[bytes], limits: Limits) -> None:
    """Refuse millions of entries before zipfile builds an object for each. The stated count may be a lie."""
    end = zipfile._EndRecData(file)  # type: ignore[attr-defined]
    if not end:
        return  # zipfile says what is wrong.
    start = end[zipfile._ECD_LOCATION] - end[zipfile._ECD_SIZE]  # type: ignore[attr-defined]
    file.seek(max(0, start - ZIP64_END_BYTES))
    entries, tail = 0, b""
    while chunk := file.read(2**24):
        entries += (tail + chunk).count(ENTRY_MARK)
        tail = chunk[1 - len(ENTRY_MARK) :]
        limits.check("files", entries)


def _load(open_entry: Opener, info: zipfile.ZipInfo, count: int) -> bytes:
    if info.compress_type == DEFLATE64:
        return _inflate64(open_entry, info)
    with open_entry(info) as member:
        return member.read(count + 1)  # Bounded, since the stated size may be a lie.


def _inflate64(open_entry: Opener, info: zipfile.ZipInfo) -> bytes:
    """Windows Explorer writes Deflate64 above 2 GB. zipfile hands it over packed if told that it is stored."""
    stored = copy(info)
    stored.compress_type, stored.file_size = zipfile.ZIP_STORED, info.compress_size
    del stored.CRC
    with open_entry(stored) as member:
        packed = member.read()
    # inflate64 cannot bound its output, and misreads some streams in pieces: measure in pieces, then read whole.
    inflater, size = Inflater(), 0
    with suppress(ValueError):
        for start in range(0, len(packed), DEFLATE64_PIECE):
            size += len(inflater.inflate(packed[start : start + DEFLATE64_PIECE]))
            if size > 2 * info.file_size + 2**20:
                raise zipfile.BadZipFile("it unpacks to more than its stated size")
    with suppress(ValueError):
        if zlib.crc32(content := Inflater().inflate(packed)) == info.CRC:
            return content
    raise zipfile.BadZipFile("its Deflate64 data is damaged")
