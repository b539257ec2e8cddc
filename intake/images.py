"""Decodes an image file into an upright RGB square."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO

import numpy as np
import pillow_heif
from PIL import Image, ImageOps, UnidentifiedImageError

from novum.intake.errors import UnreadableFile
from novum.intake.limits import Limits

# Listed, since some of Pillow's other readers start outside programs. JPEG covers MPO.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF")
GROUND = "white"

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # Pillow's limit refuses 200-megapixel phones; Limits.pixels takes its place.


def decode(content: bytes, size: int, limits: Limits) -> np.ndarray:
    """Return the image's central square, as (size, size, 3) bytes."""
    with _opened(content, limits) as image:
        image.draft("RGB", (size, size))
        ImageOps.exif_transpose(image, in_place=True)
        return np.asarray(ImageOps.fit(_as_rgb(image), (size, size)))


def shorter_side(content: bytes, limits: Limits) -> int:
    with _opened(content, limits) as image:
        return min(image.size)


@contextmanager
def _opened(content: bytes, limits: Limits) -> Iterator[Image.Image]:
    try:
        with Image.open(BytesIO(content), formats=FORMATS) as image:
            if image.width * image.height > limits.pixels:
                raise UnreadableFile(f"{image.width} × {image.height} pixels, and the limit is {limits.pixels:,}")
            yield image
    except UnidentifiedImageError as error:
        reason = "not a JPEG, PNG, WebP, HEIC, AVIF, TIFF, BMP or GIF image" if content else "an empty file"
        raise UnreadableFile(reason) from error
    except UnreadableFile, MemoryError:
        raise
    except Exception as error:  # Decoders raise nearly any type on damaged data.
        raise UnreadableFile(f"a damaged or cut-off image: {error}") from error


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        # Sensors use a narrow band of their range, which a plain conversion clips to white.
        values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
        values -= values.min()
        image = Image.fromarray((values * (255 / (values.max() or 1))).round().astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, GROUND), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
