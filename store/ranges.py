"""A seekable file over ranged reads, so that one photo can be taken out of a remote archive."""

import io
from collections import OrderedDict
from collections.abc import Buffer, Callable
from typing import override

BLOCK = 2**18
MAX_RUN = 16  # Blocks in one request.
KEPT = 128  # Enough for several threads that take turns in different parts of a zip.


class RangedFile(io.RawIOBase):
    """Like any file it has one position, so threads that share it take a lock, as zipfile does."""

    def __init__(self, fetch: Callable[[int, int], bytes], size: int) -> None:
        self.fetch, self.size, self.position = fetch, size, 0
        self.blocks: OrderedDict[int, bytes] = OrderedDict()
        self.run = range(0)

    @override
    def readable(self) -> bool:
        return True

    @override
    def seekable(self) -> bool:
        return True

    @override
    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self.position, self.size)[whence]
        if position < 0:
            raise OSError(f"position {position} is before the start of the file")
        self.position = position
        return position

    @override
    def readall(self) -> bytes:
        return self.read(max(0, self.size - self.position))

    @override
    def readinto(self, buffer: Buffer) -> int:
        target, start = memoryview(buffer), self.position
        end = min(start + len(target), self.size)
        while self.position < end:
            number, skip = divmod(self.position, BLOCK)
            piece = memoryview(self._block(number, (end - 1) // BLOCK))[skip : skip + end - self.position]
            target[self.position - start : self.position - start + len(piece)] = piece
            self.position += len(piece)
        return self.position - start

    def _block(self, number: int, last_needed: int) -> bytes:
        if number not in self.blocks:
            # A reader that goes straight on gets twice as much each time.
            ahead = 2 * len(self.run) if number == self.run.stop else 0
            self.run = range(number, number + min(max(last_needed + 1 - number, ahead), MAX_RUN))
            content = self.fetch(number * BLOCK, len(self.run) * BLOCK)
            self.blocks |= {number + at // BLOCK: content[at : at + BLOCK] for at in range(0, len(content), BLOCK)}
            while len(self.blocks) > KEPT:
                self.blocks.popitem(last=False)
        self.blocks.move_to_end(number)
        return self.blocks[number]
