"""When, where and by which camera a photo was taken."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

PLACE_DIGITS = 3  # About 100 m.


@dataclass(frozen=True, slots=True)
class Shot:
    camera: str = ""
    serial: str = ""
    time: datetime | None = None
    place: tuple[float, float] | None = None


def read_shot(image: Image.Image) -> Shot | None:
    if "exif" not in image.info and image.format != "TIFF":
        return None  # getexif() would decode a whole PNG to look behind its pixels.
    with suppress(Exception):  # Broken EXIF spoils no picture.
        main = image.getexif()
        details = main.get_ifd(IFD.Exif)
        camera = f"{_text(main.get(Base.Make))} {_text(main.get(Base.Model))}".strip()
        # Not DateTime, which editors overwrite a whole folder at a time.
        time = _time(_text(details.get(Base.DateTimeOriginal)))
        return Shot(camera, _text(details.get(Base.BodySerialNumber)), time, _place(main.get_ifd(IFD.GPSInfo)))
    return None


def _text(value: object) -> str:
    return str(value or "").replace("\0", "").strip()


def _time(text: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(text[:19].replace(":", "-", 2)).replace(tzinfo=None)
    return None


def _place(gps: dict) -> tuple[float, float] | None:
    with suppress(KeyError, TypeError, ValueError, ZeroDivisionError):
        north, east = (
            round(sum(float(part) / 60**i for i, part in enumerate(gps[tag])), PLACE_DIGITS)
            * (-1 if gps.get(side) in ("S", "W") else 1)
            for tag, side in ((GPS.GPSLatitude, GPS.GPSLatitudeRef), (GPS.GPSLongitude, GPS.GPSLongitudeRef))
        )
        if abs(north) + abs(east) > 0:  # A phone with no fix writes zeros or NaN.
            return north, east
    return None
