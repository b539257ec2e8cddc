"""A file of a source, whichever container holds it."""

import errno
import lzma
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable
from compression import zstd
from dataclasses import dataclass
from typing import Any, NoReturn

from novum.intake.errors import UnreadableFile
from novum.intake.limits import Limits

DAMAGE = (OSError, EOFError, zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, zstd.ZstdError)
OUR_TROUBLE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EMFILE, errno.ENFILE, errno.ENOMEM)
LINK = "a link, which Novum never follows"

type Place = tuple[Any, ...]
"""The kind of container and where a file lies in it, fit for JSON. `novum.intake.places` reads it."""


@dataclass(frozen=True, slots=True, eq=False)
class Member:
    """`load` returns at least as many of the first bytes as it is asked for. `place` finds them again later.

    `stamp` may return a text that changes with the content, and is quicker to get than its digest.
    """

    path: str
    size: int
    load: Callable[[int], bytes]
    place: Place = ()
    stamp: Callable[[], str | None] = lambda: None

    @property
    def folder(self) -> str:
        return self.path.rpartition("/")[0]

    @property
    def name(self) -> str:
        """The last part of the path, in lower case."""
        return self.path.rpartition("/")[2].casefold()

    def read(self, limits: Limits, first: int | None = None) -> bytes:
        """Return the file's bytes, or only its `first` ones. Safe to call from several threads."""
        if self.size > limits.file_bytes:
            raise UnreadableFile(f"{self.size:,} bytes, over {limits.named('file_bytes')}")
        try:
            return self.load(min(first or self.size, self.size))
        except NotImplementedError as error:
            raise UnreadableFile("compressed in a way that Novum cannot read; pack it as tar or plain zip") from error
        except (*DAMAGE, UnicodeDecodeError) as error:
            raise_if_ours(error)
            raise UnreadableFile(f"cannot be read: {getattr(error, 'strerror', None) or error}") from error


def raise_if_ours(error: Exception) -> None:
    """A machine that is short of room is no fault of the source."""
    if isinstance(error, OSError) and error.errno in OUR_TROUBLE:
        raise error


def unreadable(name: str, reason: str) -> Member:
    def refuse(_: int) -> NoReturn:
        raise UnreadableFile(reason)

    return Member(clean_path(name), 0, refuse)


def clean_path(name: str) -> str:
    """Spell a path as its user sees it, whichever system wrote it."""
    text = name.encode(errors="surrogateescape").decode(errors="replace").replace("\0", "\ufffd")
    parts = unicodedata.normalize("NFC", text).replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", "."))
