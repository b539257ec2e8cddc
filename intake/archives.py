"""Lists the files of a folder, a zip or a tar. Nothing is ever unpacked under its own name."""

import lzma
import os
import tarfile
import threading
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, NoReturn

from novum.intake.errors import UnreadableFile, UnreadableSource
from novum.intake.limits import Limits

DAMAGE = (OSError, EOFError, zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, zstd.ZstdError)
OTHER_ARCHIVES = {b"Rar!": "a RAR archive", b"7z\xbc\xaf": "a 7z archive"}
ZIP_ENCRYPTED, ZIP_UTF8_NAME = 0x1, 0x800
LINK = "a link, which Novum never follows"

type Spool = Callable[[], IO[bytes]]
"""Opens a temporary file."""


@dataclass(frozen=True, slots=True)
class Member:
    path: str
    size: int
    load: Callable[[], bytes]

    def read(self, limits: Limits) -> bytes:
        """Return the file's bytes. Safe to call from several threads."""
        if self.size > limits.file_bytes:
            raise UnreadableFile(f"{self.size:,} bytes, and the limit for one file is {limits.file_bytes:,}")
        try:
            return self.load()
        except NotImplementedError as error:
            raise UnreadableFile("compressed in a way that Novum cannot read; pack it as tar or plain zip") from error
        except DAMAGE as error:
            raise UnreadableFile(f"cannot be read: {getattr(error, 'strerror', None) or error}") from error


def list_members(source: Path | IO[bytes], spool: Spool, limits: Limits) -> list[Member]:
    """List a folder, or an open archive that must stay open while its members are read."""
    members: list[Member] = []
    size = 0
    try:
        if isinstance(source, Path):
            found = _in_folder(source, "")
        else:
            found = _in_zip(source) if archive_kind(source) == "zip" else _in_tar(source, spool, limits)
        for member in found:
            members.append(member)
            size += member.size
            _check_size(size, limits)
            if len(members) > limits.files:
                raise UnreadableSource(f"The source holds more than the limit of {limits.files:,} files. Split it.")
    except (*DAMAGE, UnicodeDecodeError, NotImplementedError) as error:
        raise UnreadableSource(f"The source is damaged or cut off ({error}). Pack or send it again.") from error
    return members


def archive_kind(file: IO[bytes]) -> str:
    """Tell `zip` from `tar` by the start of the file: a tar may end in a zip, and a cut-off zip has no end."""
    file.seek(0)
    head = file.read(4)
    file.seek(0)
    if tarfile.is_tarfile(file):
        return "tar"
    if head.startswith(b"PK"):
        return "zip"
    what = OTHER_ARCHIVES.get(head, "not an archive" if head else "empty")
    raise UnreadableSource(f"The file is {what}. Pack the photos as zip or tar (plain, gzip, bzip2, xz or zstd).")


def clean_path(name: str) -> str:
    """Spell a path as its user sees it, whichever system wrote it."""
    text = name.encode(errors="surrogateescape").decode(errors="replace").replace("\0", "\ufffd")
    parts = unicodedata.normalize("NFC", text).replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", "."))


def _check_size(size: int, limits: Limits) -> None:
    if size > limits.unpacked_bytes:
        raise UnreadableSource(f"Unpacked, the source is over the limit of {limits.unpacked_bytes:,} bytes. Split it.")


def _refuse(reason: str) -> NoReturn:
    raise UnreadableFile(reason)


def _in_folder(folder: Path, prefix: str) -> Iterator[Member]:
    with os.scandir(folder) as entries:
        for entry in entries:
            path = clean_path(f"{prefix}/{entry.name}")
            if entry.is_dir(follow_symlinks=False):
                yield from _in_folder(Path(entry), path)
            elif entry.is_file(follow_symlinks=False):
                yield Member(path, entry.stat().st_size, Path(entry).read_bytes)
            else:
                yield Member(path, 0, partial(_refuse, LINK if entry.is_symlink() else "not a regular file"))


def _in_zip(file: IO[bytes]) -> Iterator[Member]:
    archive = zipfile.ZipFile(file)

    def load(info: zipfile.ZipInfo) -> bytes:
        with archive.open(info) as member:
            return member.read(info.file_size + 1)  # Bounded, since the stated size may be a lie.

    for info in archive.infolist():
        name = info.filename
        if info.flag_bits & ZIP_ENCRYPTED:
            raise UnreadableSource("The zip is encrypted. Pack it again without a password.")
        if not info.flag_bits & ZIP_UTF8_NAME:
            with suppress(UnicodeError):  # macOS writes UTF-8 and does not say so.
                name = name.encode("cp437").decode()
        if info.external_attr >> 28 == 0o12:
            yield Member(clean_path(name), 0, partial(_refuse, LINK))
        elif not name.endswith(("/", "\\")):
            yield Member(clean_path(name), info.file_size, partial(load, info))


def _in_tar(file: IO[bytes], spool: Spool, limits: Limits) -> Iterator[Member]:
    archive = tarfile.open(fileobj=file)  # noqa: SIM115 (it owns no file)
    if archive.fileobj is not file:
        # A compressed stream cannot be read out of order.
        packed, file = archive.fileobj, spool()
        packed.seek(0)
        while chunk := packed.read(2**20):
            file.write(chunk)
            _check_size(file.tell(), limits)
        file.seek(0)
        archive = tarfile.open(fileobj=file, mode="r:")  # noqa: SIM115
    lock = threading.Lock()

    def load(info: tarfile.TarInfo) -> bytes:
        with lock:
            member = archive.extractfile(info)
            return member.read() if member else b""

    regular: dict[str, tarfile.TarInfo] = {}
    for info in archive:
        # tar stores the second name of a hard-linked file as a pointer to an earlier member.
        content = regular.get(info.linkname) if info.islnk() else info
        if content and content.isfile():
            regular[info.name] = content
            yield Member(clean_path(info.name), content.size, partial(load, content))
        elif not info.isdir():
            yield Member(clean_path(info.name), 0, partial(_refuse, LINK if info.linkname else "not a regular file"))
    # tarfile takes a missing or broken header for the end, which would drop the later files in silence.
    file.seek(archive.offset)
    if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise EOFError("the tar has no end mark")
