"""Decodes an image file into upright RGB squares."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from math import ceil

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from novum.intake.boxes import Box
from novum.intake.errors import UnreadableFile
from novum.intake.formats import other_kind
from novum.intake.limits import Limits

# Listed, since some of Pillow's other readers start outside programs. JPEG covers MPO.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF")
GROUND = "white"
HEAD_BYTES = 2**17
SIDEWAYS = (5, 6, 7, 8)

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # Pillow's limit refuses 200-megapixel phones; Limits.pixels takes its place.


def decode(content: bytes, size: int, limits: Limits) -> np.ndarray:
    """Return the image's central square, as (size, size, 3) bytes."""
    with opened(content, limits) as image:
        image.draft("RGB", (size, size))
        ImageOps.exif_transpose(image, in_place=True)
        return np.asarray(ImageOps.fit(_as_rgb(image), (size, size)))


def decode_boxes(content: bytes, boxes: Sequence[Box], size: int, limits: Limits) -> list[np.ndarray]:
    """Return a square for each box. The frame is decoded once, and only as finely as the smallest box needs."""
    with opened(content, limits) as image:
        width, height = upright_size(image)
        scale = size / max(1, min(max(box.width * width, box.height * height) for box in boxes))
        image.draft("RGB", (ceil(image.width * scale), ceil(image.height * scale)))
        ImageOps.exif_transpose(image, in_place=True)
        frame = _as_rgb(image)
        return [np.asarray(frame.resize((size, size), box=box.square(*frame.size))) for box in boxes]


def orientation(image: Image.Image) -> int:
    """Return the EXIF orientation in the header. getexif() alone would decode a whole PNG to look behind it."""
    return image.getexif().get(ExifTags.Base.Orientation, 1) if "exif" in image.info or image.format == "TIFF" else 1


def upright_size(image: Image.Image) -> tuple[int, int]:
    # Pillow's TIFF reader reports the size already turned.
    turned = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in SIDEWAYS
    return (image.height, image.width) if turned else image.size


def shorter_side(content: bytes, limits: Limits) -> int:
    with opened(content, limits) as image:
        return min(image.size)


@contextmanager
def opened(content: bytes, limits: Limits) -> Iterator[Image.Image]:
    """Open an image by its content. Whatever goes wrong with it inside the context is an `UnreadableFile`."""
    try:
        with Image.open(BytesIO(content), formats=FORMATS) as image:
            if image.width * image.height > limits.pixels:
                limit = f"the limit is {limits.pixels:,} (NOVUM_MAX_PIXELS)"
                raise UnreadableFile(f"{image.width} × {image.height} pixels, and {limit}")
            yield image
    except UnidentifiedImageError as error:
        reason = "not a JPEG, PNG, WebP, HEIC, AVIF, TIFF, BMP or GIF image" if content else "an empty file"
        raise UnreadableFile(other_kind(content) or reason) from error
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
