"""Reads and decodes photos while the encoder works, with only a few in memory at a time."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import batched
from typing import IO

import numpy as np

from novum.intake.collection import Photo
from novum.intake.errors import UnreadableFile
from novum.intake.images import decode
from novum.intake.limits import Limits
from novum.ml import machine
from novum.ml.methods import Encoder, FrozenEncoder
from novum.worker.progress import Tracker

BATCH = 64
BATCH_BYTES = 2**25
MAX_DECODERS = 16  # One decoder may hold a whole 200-megapixel image.


class FeatureStore:
    """Keeps float16 features by encoder and content. This one keeps nothing."""

    def find(self, encoder: str, digests: Collection[str]) -> dict[str, bytes]:
        return {}

    def keep(self, encoder: str, new: Mapping[str, bytes], reused: Collection[str]) -> None:
        pass


NO_STORE = FeatureStore()


@dataclass
class Batch:
    """Photos, with either the stored features or the pixels of each distinct one."""

    photos: Sequence[Photo]
    stored: dict[str, bytes] = field(default_factory=dict)
    pixels: dict[str, np.ndarray] = field(default_factory=dict)


def encode(
    photos: Sequence[Photo],
    encoder: Encoder,
    limits: Limits,
    spool: IO[bytes],
    tracker: Tracker,
    store: FeatureStore = NO_STORE,
) -> np.ndarray:
    """Return a row for each photo that decodes, mapped from `spool`, and mark the others as skipped."""
    row = None
    for row in encoded_rows(photos, encoder, limits, tracker, store):
        spool.write(row.tobytes())
    if row is None:
        return np.empty(0)
    spool.flush()
    return np.memmap(spool, row.dtype, "r").reshape(-1, *row.shape)


def reordered(x: np.ndarray, order: Sequence[int], spool: IO[bytes]) -> np.ndarray:
    spool.writelines(x[list(rows)].tobytes() for rows in batched(order, BATCH, strict=False))
    spool.flush()
    return np.memmap(spool, x.dtype, "r", shape=x.shape)


def encoded_rows(
    photos: Sequence[Photo], encoder: Encoder, limits: Limits, tracker: Tracker, store: FeatureStore
) -> Iterator[np.ndarray]:
    frozen = encoder if isinstance(encoder, FrozenEncoder) else None
    key, store = (frozen.key, store) if frozen else ("", NO_STORE)
    decoders, done = min(machine.cores(), MAX_DECODERS), 0
    with ThreadPoolExecutor(decoders) as pool:
        batches = pool.map(
            lambda some: _read(some, encoder.size, limits, store, key), _cut(photos), buffersize=decoders
        )
        for batch in batches:
            rows: dict[str, np.ndarray] = {}
            if batch.pixels:
                if frozen:
                    frozen.prepare(tracker.waiting)
                rows = dict(zip(batch.pixels, encoder(np.stack(list(batch.pixels.values()))), strict=True))
            store.keep(key, {digest: row.tobytes() for digest, row in rows.items()}, batch.stored.keys())
            rows |= {digest: np.frombuffer(vector, np.float16) for digest, vector in batch.stored.items()}
            yield from (rows[photo.digest] for photo in batch.photos if photo.digest and not photo.skipped)
            done += len(batch.photos)
            tracker.progress("read", done / len(photos))


def _cut(photos: Sequence[Photo]) -> Iterator[Sequence[Photo]]:
    start = size = 0
    for stop, photo in enumerate(photos, 1):
        size += photo.member.size
        if stop - start == BATCH or size >= BATCH_BYTES or stop == len(photos):
            yield photos[start:stop]
            start, size = stop, 0


def _read(photos: Sequence[Photo], size: int, limits: Limits, store: FeatureStore, key: str) -> Batch:
    contents = {}
    for photo in photos:
        try:
            content = photo.member.read(limits)
            photo.digest = sha256(content).hexdigest()
            contents[photo.digest] = content
        except UnreadableFile as error:
            photo.skipped = str(error)
    batch = Batch(photos, store.find(key, contents.keys()))
    for photo in photos:
        if photo.digest and not (photo.skipped or photo.digest in batch.stored or photo.digest in batch.pixels):
            try:
                batch.pixels[photo.digest] = decode(contents[photo.digest], size, limits)
            except UnreadableFile as error:
                photo.skipped = str(error)
    return batch
