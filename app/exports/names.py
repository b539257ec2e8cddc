"""Names that unpack on Windows, macOS and Linux alike."""

import ntpath
import re
from posixpath import splitext
from unicodedata import normalize

from novum.intake.labels import label_key

# Windows forbids these, and would turn the other forms of a slash or a dot into the real thing.
FORBIDDEN = re.compile(r'[<>:"/\\|?*／＼．]')
LONGEST_STEM, LONGEST_SUFFIX = 70, 12  # In bytes, so that a class and a file stay within Windows' 260 for a path.


class Names:
    """Hands out paths, no two of which a file system can take for the same."""

    def __init__(self) -> None:
        self.namesakes: dict[str, int] = {}

    def new(self, folder: str, wish: str) -> str:
        """Return a free path in the `folder`, as like the `wish` as is safe."""
        stem, suffix = _safe(wish)
        first = _folded(path := f"{folder}/{stem}{suffix}")
        while _folded(path) in self.namesakes:
            self.namesakes[first] += 1
            path = f"{folder}/{stem} ({self.namesakes[first]}){suffix}"
        self.namesakes[_folded(path)] = 1
        return path


def _safe(name: str) -> tuple[str, str]:
    name = FORBIDDEN.sub("_", "".join(c if c.isprintable() else "_" for c in normalize("NFC", name))).strip(". ")
    stem, suffix = splitext(name)
    if len(suffix.encode()) > LONGEST_SUFFIX:
        stem, suffix = name, ""
    stem = stem.encode()[:LONGEST_STEM].decode(errors="ignore").rstrip(". ")
    return f"_{stem}" if not stem or ntpath.isreserved(stem) else stem, suffix


def _folded(path: str) -> str:
    return label_key(path.upper())  # NTFS compares in upper case, where the Turkish ı is an I.
