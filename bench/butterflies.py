"""Butterflies that are drawn by code, for pictures that anyone may publish."""

import colorsys

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

SIDE = 448
HUES = [0.07, 0.13, 0.03, 0.58, 0.55, 0.01, 0.11, 0.09, 0.2, 0.62, 0.68]
BACKGROUNDS = [(92, 122, 70), (128, 146, 92), (206, 200, 182), (120, 104, 84), (70, 98, 72), (168, 176, 150)]

type Colour = tuple[int, ...]


def butterfly(species: int, individual: int) -> Image.Image:
    """The species fixes the wings' outline, colours and marks. The individual varies them, the pose and the ground."""
    kind, own = np.random.default_rng([1, species]), np.random.default_rng([2, species, individual])
    half = Image.new("RGBA", (SIDE, SIDE))
    hue = HUES[species % len(HUES)] + own.normal(0, 0.008)
    pale, dark = _colour(hue, kind.uniform(0.25, 0.8), own.uniform(0.82, 0.96)), _colour(hue + 0.04, 0.6, 0.24)
    marks = [dark, _colour(hue + kind.uniform(-0.15, 0.15), 0.75, 0.7), (246, 240, 220)]
    for heading, length in ((kind.uniform(0.65, 0.95), kind.uniform(120, 170)), (kind.uniform(-0.55, -0.15), 200)):
        _wing(ImageDraw.Draw(half), kind, heading + own.normal(0, 0.05), length, pale, marks, species % 4)
    draw, middle = ImageDraw.Draw(half), SIDE / 2
    draw.ellipse((middle - 12, middle - 48, middle + 12, middle + 76), dark)
    draw.line([(middle, middle - 44), (middle + 14, middle - 88), (middle + 36, middle - 112)], dark, 3, "curve")
    both = Image.alpha_composite(half, half.transpose(Image.Transpose.FLIP_LEFT_RIGHT))
    posed = both.rotate(own.normal(0, 16), Image.Resampling.BICUBIC, translate=tuple(own.normal(0, 8, 2)))

    blotches = BACKGROUNDS[own.integers(len(BACKGROUNDS))] + own.normal(0, 16, (7, 7, 1)) + own.normal(0, 3, (7, 7, 3))
    ground = Image.fromarray(blotches.clip(0, 255).astype(np.uint8)).resize((SIDE, SIDE), Image.Resampling.BICUBIC)
    ground.paste((24, 28, 20), (6, 10), posed.getchannel("A").point(lambda a: a // 2).filter(ImageFilter.BoxBlur(8)))
    ground.paste(posed, mask=posed)
    return ground.reduce(2)


def _colour(hue: float, saturation: float, value: float) -> Colour:
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(hue % 1, saturation, value))


def _wing(
    draw: ImageDraw.ImageDraw,
    kind: np.random.Generator,
    heading: float,
    length: float,
    pale: Colour,
    marks: list[Colour],
    pattern: int,
) -> None:
    across = np.linspace(-1, 1, 61)
    scallops = 1 + kind.uniform(0, 0.04) * np.cos(across * kind.uniform(10, 24))
    reach = length * (1 - across**2) ** kind.uniform(0.15, 0.4) * (1 - kind.uniform(0, 0.2) * across) * scallops
    edge = 0.92 * reach * np.exp(1j * (heading + across * kind.uniform(0.5, 0.65)))

    def at(points: np.ndarray) -> list[tuple[float, float]]:
        return [(SIDE / 2 + point.real, SIDE / 2 + point.imag) for point in points]

    rings = [(1, marks[0]), (kind.uniform(0.8, 0.96), pale)]
    if pattern == 0:
        rings += [(0.72, marks[1]), (0.6, marks[2]), (0.52, pale), (0.34, marks[0]), (0.26, marks[1])]
    for share, colour in rings:
        draw.polygon(at(share * edge), colour)
    for tip in edge[6:-5:6]:
        draw.line(at(np.array([0, tip])), marks[0], 5 if pattern == 1 else 1)
    if pattern == 2:
        for radius, colour in zip((26, 21, 13, 5), (marks[0], marks[2], marks[1], marks[0]), strict=True):
            draw.circle(at(0.62 * edge[30:31])[0], radius, colour)
    if pattern == 3:
        for spot in at(edge[kind.integers(10, 50, 14)] * kind.uniform(0.3, 0.85, 14)):
            draw.circle(spot, kind.uniform(4, 9), marks[0])
