"""Decodes an image file into an upright RGB frame, and that into squares and pictures."""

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
COARSEST = 168  # However little an encoder needs, the same decode has to give a thumbnail.
QUALITY = 82
SIDEWAYS = (5, 6, 7, 8)

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # Pillow's limit refuses 200-megapixel phones; Limits.pixels takes its place.


def decode(content: bytes, size: int, limits: Limits) -> np.ndarray:
    """Return the image's central square, as (size, size, 3) bytes."""
    return square(decode_frame(content, [], size, limits), None, size)


def decode_boxes(content: bytes, boxes: Sequence[Box], size: int, limits: Limits) -> list[np.ndarray]:
    frame = decode_frame(content, boxes, size, limits)
    return [square(frame, box, size) for box in boxes]


def decode_frame(content: bytes, boxes: Sequence[Box], size: int, limits: Limits) -> Image.Image:
    """Return the upright frame, decoded only as finely as a square of `size` needs: of it, or of its smallest box."""
    size = max(size, COARSEST)
    with opened(content, limits) as image:
        if boxes:
            width, height = upright_size(image)
            scale = size / max(1, min(max(box.width * width, box.height * height) for box in boxes))
            image.draft("RGB", (ceil(image.width * scale), ceil(image.height * scale)))
        else:
            image.draft("RGB", (size, size))
        ImageOps.exif_transpose(image, in_place=True)
        return _as_rgb(image)


def square(frame: Image.Image, box: Box | None, size: int) -> np.ndarray:
    """Return what an encoder sees of a frame or a box, as (size, size, 3) bytes."""
    if box:
        return np.asarray(frame.resize((size, size), box=box.square(*frame.size)))
    return np.asarray(ImageOps.fit(frame, (size, size)))


def as_jpeg(frame: Image.Image, box: Box | None, longest: int) -> bytes:
    """Return a frame, or the square around a box, for people to look at. It holds none of the file's metadata."""
    left, top, right, bottom = corners = box.square(*frame.size) if box else (0, 0, *frame.size)
    scale = min(1, longest / max(right - left, bottom - top))
    size = max(1, round((right - left) * scale)), max(1, round((bottom - top) * scale))
    picture, file = frame.resize(size, Image.Resampling.HAMMING, corners, reducing_gap=2), BytesIO()
    picture.info = {}  # Pillow would write the comment back.
    picture.save(file, "JPEG", quality=QUALITY)
    return file.getvalue()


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
