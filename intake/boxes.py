"""Boxes around animals, in shares of the upright frame."""

from collections.abc import Sequence
from typing import NamedTuple, Self

SPECK, WHOLE_FRAME = 1e-5, 0.99


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @classmethod
    def within(cls, corner_and_size: Sequence[float | str], frame: tuple[float, float] = (1, 1)) -> Self | None:
        """Clip a box to its frame. One that marks nothing, or everything, is a placeholder and gives None."""
        x, y, width, height = (float(n) / side for n, side in zip(corner_and_size, frame * 2, strict=True))
        left, top = max(x, 0.0), max(y, 0.0)
        width, height = min(x + width, 1.0) - left, min(y + height, 1.0) - top
        if width > 0 and SPECK < width * height < WHOLE_FRAME:
            return cls(*(round(share, 5) for share in (left, top, width, height)))
        return None

    def turned(self, orientation: int) -> Box:
        """Carry a box from a frame that is stored sideways, with an EXIF orientation of 5 to 8, to the upright one."""
        x = 1 - self.y - self.height if orientation in (6, 7) else self.y
        y = 1 - self.x - self.width if orientation in (7, 8) else self.x
        return Box(round(max(x, 0.0), 5), round(max(y, 0.0), 5), self.height, self.width)

    def square(self, width: int, height: int) -> tuple[float, float, float, float]:
        """Return the corners, in pixels, of the smallest square around the box, moved or cut to fit the frame."""
        side = max(self.width * width, self.height * height, 1)
        across, down = min(side, width), min(side, height)
        left = min(max((self.x + self.width / 2) * width - across / 2, 0), width - across)
        top = min(max((self.y + self.height / 2) * height - down / 2, 0), height - down)
        return left, top, min(left + across, width), min(top + down, height)
