"""The photos in class folders, as a zip that is sent while it is made."""

import zipfile
from collections.abc import Callable, Container, Iterable, Iterator
from datetime import datetime
from io import BytesIO
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryFile
from typing import override

from novum.app.exports.names import Names
from novum.app.exports.tables import csv_text
from novum.intake.errors import UnreadableFile
from novum.store.classes import Row

INDEX = "index.csv"
INDEX_COLUMNS = ("id", "path", "kind", "name", "file", "left_out")
CHUNK = 2**20


class _Outlet(BytesIO):
    """Holds only what is not yet sent. zipfile can seek in that, and so put each file's size before its bytes."""

    sent = 0

    @override
    def tell(self) -> int:
        return self.sent + super().tell()

    @override
    def seek(self, position: int, whence: int = 0, /) -> int:
        return self.sent + super().seek(position - self.sent)

    def take(self) -> bytes:
        chunk = self.getvalue()
        self.sent += len(chunk)
        self.truncate(super().seek(0))
        return chunk


def as_folders(
    assignments: Iterable[Row], read: Callable[[Row], bytes], private: Container[str], time: datetime, scratch: Path
) -> Iterator[bytes]:
    """A file goes once into the folder of each of its boxes. The index has a line for every assignment."""
    outlet, names = _Outlet(), Names()
    folders: dict[tuple[str, str | None], str] = {("unassigned", None): "unassigned"}

    def add(path: str, content: bytes) -> None:
        entry = zipfile.ZipInfo(path, time.timetuple()[:6])
        entry.external_attr = 0o100644 << 16
        archive.writestr(entry, content)

    def place(row: Row, copies: dict[str, str]) -> str:
        if row["kind"] == "skipped":
            raise UnreadableFile(row["reason"])
        if row["digest"] in private:
            raise UnreadableFile("labelled human")
        if (label := (row["kind"], row["label"])) not in folders:
            folders[label] = names.new(row["kind"], row["name"])
        if (folder := folders[label]) not in copies:
            content = read(row)
            copies[folder] = names.new(folder, row["path"].rpartition("/")[2])
            add(copies[folder], content)
        return copies[folder]

    with TemporaryFile(dir=scratch) as index, zipfile.ZipFile(outlet, "w") as archive:
        index.write(csv_text([INDEX_COLUMNS]).encode())
        for _, boxes in groupby(assignments, itemgetter("collection_id", "image_id")):
            copies: dict[str, str] = {}
            for row in boxes:
                try:
                    outcome = place(row, copies), ""
                except UnreadableFile as reason:
                    outcome = "", str(reason)
                index.write(csv_text([[*itemgetter(*INDEX_COLUMNS[:-2])(row), *outcome]]).encode())
            if outlet.tell() - outlet.sent >= CHUNK:
                yield outlet.take()
        index.seek(0)
        add(INDEX, index.read())
    yield outlet.take()
