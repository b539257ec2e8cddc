"""Reads and decodes photos while the encoder works, with only a few in memory at a time."""

from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import batched, groupby
from typing import IO

import numpy as np

from novum.intake.errors import UnreadableFile
from novum.intake.images import as_jpeg, decode_frame, square
from novum.intake.limits import Limits
from novum.intake.photo import Photo
from novum.ml import machine
from novum.ml.methods import Encoder, FrozenEncoder
from novum.worker.progress import Tracker

BATCH = 64
BATCH_BYTES = 2**25
MAX_DECODERS = 16  # One decoder may hold a whole 200-megapixel image.
THUMBNAIL_SIDE = 256


@dataclass
class Batch:
    """Photos, and by content key either the `stored` features of each, or its pixels, thumbnail and new features.

    `digests` are those of the files that had to be read, by their stamps.
    """

    photos: Sequence[Photo]
    digests: dict[str, str] = field(default_factory=dict)
    stored: dict[str, bytes] = field(default_factory=dict)
    pixels: dict[str, np.ndarray] = field(default_factory=dict)
    thumbnails: dict[str, bytes] = field(default_factory=dict)
    features: dict[str, bytes] = field(default_factory=dict)


class FeatureStore:
    """Keeps float16 features by encoder and content, and thumbnails by content. This one keeps nothing."""

    def digests(self, stamps: Collection[str]) -> dict[str, str]:
        return {}

    def find(self, encoder: str, digests: Collection[str]) -> dict[str, bytes]:
        return {}

    def keep(self, encoder: str, batch: Batch) -> None:
        """Features are kept with their thumbnails, so whoever finds the first has no need to make the second."""


NO_STORE = FeatureStore()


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
    key = frozen.key if frozen else ""
    decoders, done = min(machine.cores(), MAX_DECODERS), 0
    with ThreadPoolExecutor(decoders) as pool, ThreadPoolExecutor(1) as writer:
        kept = writer.submit(lambda: None)
        batches = pool.map(
            lambda some: _read(some, encoder.size, limits, store, key), _cut(photos), buffersize=decoders
        )
        for batch in batches:
            rows: dict[str, np.ndarray] = {}
            if batch.pixels:
                if frozen:
                    frozen.prepare(tracker.waiting)
                rows = dict(zip(batch.pixels, encoder(np.stack(list(batch.pixels.values()))), strict=True))
            if frozen:
                batch.features = {digest: row.tobytes() for digest, row in rows.items()}
            kept.result()
            kept = writer.submit(store.keep, key, batch)  # So that the encoder does not wait for the disk.
            rows |= {digest: np.frombuffer(vector, np.float16) for digest, vector in batch.stored.items()}
            yield from (rows[photo.content_key] for photo in batch.photos if not photo.skipped)
            done += len(batch.photos)
            tracker.progress("read", done / len(photos))
        kept.result()


def _cut(photos: Sequence[Photo]) -> Iterator[Sequence[Photo]]:
    """Cut between files only, so that a frame is read once for all its boxes."""
    batch: list[Photo] = []
    size = 0
    for member, parts in groupby(photos, lambda photo: photo.member):
        batch += parts
        size += member.size
        if len(batch) >= BATCH or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _read(photos: Sequence[Photo], size: int, limits: Limits, store: FeatureStore, key: str) -> Batch:
    batch, contents = Batch(photos), {}
    files = {member: list(parts) for member, parts in groupby(photos, lambda photo: photo.member)}
    stamps = {member: stamp for member in files if (stamp := member.stamp())}
    remembered = store.digests(stamps.values()) if stamps else {}
    for member, parts in files.items():
        with _skipping(parts):
            if not (digest := remembered.get(stamps.get(member, ""))):
                contents[member] = member.read(limits)
                digest = sha256(contents[member]).hexdigest()
                batch.digests |= {stamps[member]: digest} if member in stamps else {}
            for photo in parts:
                photo.digest = digest
    batch.stored = store.find(key, {photo.content_key for photo in photos if not photo.skipped})
    for member, parts in files.items():
        new = [p for p in parts if p.content_key not in batch.stored and p.content_key not in batch.pixels]
        if new and not parts[0].skipped:
            with _skipping(parts):
                content = contents[member] if member in contents else member.read(limits)
                frame = decode_frame(content, [photo.box for photo in parts if photo.box], size, limits)
                for photo in new:
                    batch.pixels[photo.content_key] = square(frame, photo.box, size)
                    batch.thumbnails[photo.content_key] = as_jpeg(frame, photo.box, THUMBNAIL_SIDE)
    return batch


@contextmanager
def _skipping(photos: Sequence[Photo]) -> Iterator[None]:
    try:
        yield
    except UnreadableFile as error:
        for photo in photos:
            # Its id must not depend on whether the inspection or a shard was the first to refuse it.
            photo.skipped, photo.digest = str(error), None
