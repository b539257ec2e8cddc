"""What the warm process does: it keeps the latest snapshots in memory, and answers from them."""

import time
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path

import numpy as np

from novum.intake.errors import UnreadableFile
from novum.intake.images import decode
from novum.store.classes import Row
from novum.store.results import Result
from novum.store.tables.jobs import Job
from novum.store.tables.models import ModelVersion
from novum.worker.settings import Settings
from novum.worker.snapshot import Snapshot

MOST_SNAPSHOTS, MOST_BYTES = 8, 2**30
DECODING_SECONDS = 10  # Of CPU time for one request. A few kilobytes of PNG can hold seconds of work.


class Identifier:
    def __init__(self, settings: Settings) -> None:
        self.store, self.limits = settings.store(), settings.limits
        self.snapshots: OrderedDict[str, Snapshot] = OrderedDict()

    def identify(self, source: Job | ModelVersion, files: list[Path], among: list[str] | None) -> list[Row]:
        """Return a verdict for each file, in their order."""
        snapshot = self._of_job(source) if isinstance(source, Job) else self._of_version(source)
        deadline = time.process_time() + DECODING_SECONDS
        verdicts: dict[int, Row] = {}
        pixels = {}
        for index, file in enumerate(files):
            try:
                if time.process_time() > deadline:
                    raise UnreadableFile("the images before it took too long to decode. Send it again by itself")
                pixels[index] = decode(file.read_bytes(), snapshot.encoder.size, self.limits)
            except UnreadableFile as error:
                verdicts[index] = {"kind": "skipped", "reason": str(error)}
        if pixels:
            verdicts |= zip(pixels, snapshot.identify(np.stack(list(pixels.values())), among), strict=True)
        return [verdicts[index] for index in range(len(files))]

    def freeze(self, job: Job, key: str) -> tuple[str, list[Row]]:
        """Store the job as it is decided now. Return its revision and its classes."""
        snapshot = self._of_job(job)
        self.store.files.put(key, snapshot.to_bytes())
        return snapshot.about.revision, snapshot.about.classes

    def _of_job(self, job: Job) -> Snapshot:
        result = Result(self.store, job)
        if job.id in self.snapshots and self.snapshots[job.id].about.revision != result.revision:
            del self.snapshots[job.id]
        return self._kept(job.id, lambda: Snapshot.take(result))

    def _of_version(self, version: ModelVersion) -> Snapshot:
        return self._kept(version.id, lambda: Snapshot.from_bytes(self.store.files.get(version.key)))

    def _kept(self, id: str, make: Callable[[], Snapshot]) -> Snapshot:
        """Those used longest ago make room. The one in use stays, however large."""
        kept = self.snapshots
        if id not in kept:
            kept[id] = make()
        kept.move_to_end(id)
        while len(kept) > MOST_SNAPSHOTS or (len(kept) > 1 and sum(s.nbytes for s in kept.values()) > MOST_BYTES):
            kept.popitem(last=False)
        return kept[id]
