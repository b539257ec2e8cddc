"""Lists the files of a folder, a zip or a tar. Nothing is ever unpacked under its own name."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import IO
from urllib.parse import quote

from novum.intake.errors import UnreadableSource
from novum.intake.limits import Limits
from novum.intake.members import DAMAGE, LINK, Member, clean_path, raise_if_ours, unreadable
from novum.intake.tars import Spool, in_tar, open_tar
from novum.intake.zips import in_zip

OTHER_FILES: dict[bytes | tuple[bytes, ...], str] = {
    b"Rar!": "a RAR archive",
    b"7z\xbc\xaf": "a 7z archive",
    (b"\x1f\x8b", b"BZh", b"\xfd7zX", b"\x28\xb5\x2f\xfd"): "compressed, but is cut off or holds no tar",
    b"": "not an archive",
}
MAX_PATH = 4096
STAMP_BYTES = 2**16
HARMLESS_BYTES = 10**9  # Below this, any expansion is allowed.


def list_members(source: Path | IO[bytes], spool: Spool, limits: Limits) -> list[Member]:
    """List a folder, or an open archive that must stay open while its members are read."""
    members: list[Member] = []
    size = 0
    try:
        if isinstance(source, Path):
            found, packed = _in_folder(source, ""), None
        else:
            packed = source.seek(0, 2)
            found = in_zip(source, limits) if archive_kind(source) == "zip" else in_tar(source, spool, limits)
        for member in found:
            members.append(member)
            size += member.size
            limits.check("files", len(members))
            limits.check("unpacked_bytes", size)
            if packed and size > HARMLESS_BYTES:
                limits.check("expansion", size / packed, "Unpacked, the source")
            if len(member.path) > MAX_PATH:
                raise UnreadableSource(f"{member.path[:60]}… is over the limit of {MAX_PATH:,} characters. Rename it.")
    except (*DAMAGE, UnicodeDecodeError, NotImplementedError, RecursionError) as error:
        raise_if_ours(error)
        raise UnreadableSource(f"The source is damaged or cut off ({error}). Pack or send it again.") from error
    return members


def archive_kind(file: IO[bytes]) -> str:
    """Tell `zip` from `tar` by the start of the file: a tar may end in a zip, and a cut-off zip has no end."""
    file.seek(0)
    head = file.read(4)
    with suppress(*DAMAGE, RecursionError), open_tar(file):
        return "tar"
    if head.startswith(b"PK"):
        return "zip"
    what = next(what for start, what in OTHER_FILES.items() if head.startswith(start)) if head else "empty"
    raise UnreadableSource(f"The file is {what}. Pack the photos as zip or tar (plain, gzip, bzip2, xz or zstd).")


def _in_folder(folder: Path, prefix: str) -> Iterator[Member]:
    with os.scandir(folder) as entries:
        for entry in entries:
            name = f"{prefix}{entry.name}"
            path = clean_path(name)
            if entry.is_dir(follow_symlinks=False):
                yield from _in_folder(Path(entry), f"{name}/")
            elif entry.is_file(follow_symlinks=False):
                place = "folder", quote(os.fsencode(name))  # A name is bytes, which JSON may not be able to hold.
                size = entry.stat().st_size
                yield Member(path, size, partial(_load, entry.path), place, partial(_stamp, entry.path, size))
            else:
                yield unreadable(path, LINK if entry.is_symlink() else "not a regular file")


def _stamp(path: str, size: int) -> str | None:
    """What git and rsync go by, and the start of the file, since memory cards repeat their inodes and times."""
    if size > 4 * STAMP_BYTES:
        with suppress(OSError), Path(path).open("rb") as file:
            stat = os.fstat(file.fileno())
            facts = stat.st_ino, size, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
            return sha256(repr(facts).encode() + file.read(STAMP_BYTES)).hexdigest()
    return None


def _load(path: str, count: int) -> bytes:
    with Path(path).open("rb") as file:
        return file.read(count)
