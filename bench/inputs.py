"""Benchmark inputs, made once from the real sets. No two images in one are the same."""

import io
import shutil
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops

from bench.features import CACHE, data_set
from novum.ml.noise import misfile

RHO, TAU = 0.4, 0.5
TWELVE_MEGAPIXELS = (4000, 3000)

type Change = Callable[[bytes, np.random.Generator], bytes]


def unchanged(content: bytes, _: np.random.Generator) -> bytes:
    return content


def enlarged(content: bytes, rng: np.random.Generator) -> bytes:
    """Grain makes the file as large, and as slow to decode, as a camera's."""
    width, height = TWELVE_MEGAPIXELS
    grain = Image.fromarray(np.tile(rng.integers(0, 25, (height // 6, width // 8), np.uint8), (6, 8))).convert("RGB")
    photo = Image.open(io.BytesIO(content)).convert("RGB").resize(TWELVE_MEGAPIXELS, Image.Resampling.BILINEAR)
    return _jpeg(ImageChops.add(photo, grain, offset=-12))


def cropped(content: bytes, rng: np.random.Generator) -> bytes:
    photo = Image.open(io.BytesIO(content)).convert("RGB")
    side = min(photo.size) * rng.uniform(0.6, 0.95)
    left, top = (float(rng.uniform(0, extent - side)) for extent in photo.size)
    return _jpeg(photo.resize((64, 64), Image.Resampling.BILINEAR, (left, top, left + side, top + side)))


def survey(name: str, images: int | None = None, change: Change = unchanged) -> Path:
    """Return a folder in the plain layout. A quarter of the classes are novel."""
    folder = CACHE / "inputs" / f"{name}-{images or 'all'}-{change.__name__}"
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        for path, content in _files(name, images, change):
            (partial / path).parent.mkdir(parents=True, exist_ok=True)
            (partial / path).write_bytes(content)
        partial.rename(folder)
    return folder


def relabelled(folder: Path) -> Path:
    """Return the same photos with a tenth of the known ones moved to the pile."""
    copy = folder.with_name(f"{folder.name}-relabelled")
    if not copy.exists():
        shutil.copytree(folder, copy, copy_function=lambda source, target: Path(target).hardlink_to(source))
        for file in sorted(copy.glob("known/*/*"))[::10]:
            file.rename(copy / "novel" / file.name)
    return copy


def packed(folder: Path) -> Path:
    archive = folder.with_suffix(".zip")
    if not archive.exists():
        with zipfile.ZipFile(archive, "w") as members:
            for file in sorted(folder.rglob("*.*")):
                members.write(file, file.relative_to(folder))
    return archive


def _files(name: str, images: int | None, change: Change) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(data_set(name)) as archive:
        sources = {path: archive.read(path) for path in sorted(archive.namelist()) if not path.endswith("/")}
    paths = np.resize(np.random.default_rng(0).permutation(list(sources)), images or len(sources))
    classes, truth = np.unique([path.partition("/")[0] for path in paths], return_inverse=True)
    known = len(classes) - len(classes) // 4
    folders = [*(f"known/{name}" for name in classes[:known]), "novel"]
    filed = misfile(truth, known, len(classes), RHO, TAU, seed=0)

    def file(i: int) -> tuple[str, bytes]:
        return f"{folders[filed[i]]}/{i:06}.jpg", change(sources[paths[i]], np.random.default_rng([len(paths), i]))

    with ThreadPoolExecutor() as pool:
        yield from pool.map(file, range(len(paths)), buffersize=16)


def _jpeg(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=90)
    return file.getvalue()
