"""Decodes photos and feeds them to an encoder, with only a few in memory at a time."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from itertools import batched
from typing import IO

import numpy as np

from novum.intake.collection import Photo
from novum.intake.errors import UnreadableFile
from novum.intake.images import decode
from novum.intake.limits import Limits
from novum.ml.machine import cores
from novum.ml.methods import Encoder
from novum.ml.monitor import Monitor

BATCH = 32
MAX_DECODERS = 8  # One decoder may hold a whole 200-megapixel image.


def encode(photos: Sequence[Photo], encoder: Encoder, limits: Limits, spool: IO[bytes], monitor: Monitor) -> np.ndarray:
    """Return a row for each photo that decodes, mapped from `spool`, and mark the others as skipped."""
    rows = None
    for batch in batched(_decoded(photos, encoder.size, limits, monitor), BATCH, strict=False):
        rows = encoder(np.stack(batch))
        spool.write(rows.tobytes())
    if rows is None:
        return np.empty(0)
    spool.flush()
    return np.memmap(spool, rows.dtype, "r").reshape(-1, *rows.shape[1:])


def _decoded(photos: Sequence[Photo], size: int, limits: Limits, monitor: Monitor) -> Iterator[np.ndarray]:
    def read(photo: Photo) -> np.ndarray | None:
        try:
            content = photo.member.read(limits)
            photo.digest = sha256(content).hexdigest()
            return decode(content, size, limits)
        except UnreadableFile as error:
            photo.skipped = str(error)
            return None

    with ThreadPoolExecutor(min(cores(), MAX_DECODERS)) as decoders:
        for done, pixels in enumerate(decoders.map(read, photos, buffersize=2 * BATCH), 1):
            monitor.progress("read", done / len(photos))
            if pixels is not None:
                yield pixels
