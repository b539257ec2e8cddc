"""Features and prototypes as a NumPy archive, with no pickled object in it."""

import json
from collections.abc import Container, Iterable, Sequence
from os import SEEK_CUR
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from novum.store.classes import Row
from novum.store.tables.results import Class


def write_npz(
    file: IO[bytes],
    assignments: Iterable[Row],
    embedding: IO[bytes],
    classes: Sequence[Class],
    private: Container[str],
    scratch: Path,
) -> None:
    """`embedding` is a run's file, which has a row for each of the assignments that is not skipped, in their order."""
    width, number = _go_to_rows(embedding), {each.id: index for index, each in enumerate(classes)}
    ids, labels = [], []
    with TemporaryFile(dir=scratch) as spool:
        for row in assignments:
            if row["kind"] != "skipped":
                vector = embedding.read(2 * width)
                if row["digest"] not in private:
                    spool.write(vector)
                    ids.append(row["id"])
                    labels.append(number.get(row["class_id"], -1))
        spool.write(b"\0")  # An empty file cannot be mapped.
        spool.flush()
        np.savez(
            file,
            allow_pickle=False,
            ids=np.array(ids, str),
            features=np.memmap(spool, "<f2", "r", shape=(len(ids), width)),
            labels=np.array(labels, np.int32),
            prototypes=np.frombuffer(b"".join(each.vector or b"" for each in classes), "<f4").reshape(-1, width),
            prototype_kinds=np.array([each.kind for each in classes], str),
            prototype_labels=np.array([each.label for each in classes], str),
            prototype_names=np.array([each.name or each.label for each in classes], str),
        )


def _go_to_rows(file: IO[bytes]) -> int:
    """Seek to the first row, and return the rows' width. safetensors reads in pieces only from a local path."""
    entry = json.loads(file.read(int.from_bytes(file.read(8), "little")))["embedding"]
    file.seek(entry["data_offsets"][0], SEEK_CUR)
    return entry["shape"][1]
