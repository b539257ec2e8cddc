"""The figures of docs/field-data.md: `python -m bench.field [images] [layouts] [limits] [boxes] [scale]`."""

import csv
import io
import json
import os
import resource
import subprocess
import sys
import tarfile
import time
import zipfile
from collections.abc import Iterator
from compression import zstd
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from PIL import Image, ImageDraw

from bench.features import CACHE, SHARED, data_set
from novum.app.cli import main
from novum.intake.images import decode
from novum.intake.limits import Limits
from tests import surveys

TILE = 160
MEMORY_CAP = 2 * 10**9
FRAME, PASTED = (1280, 980), 224  # 4% of the frame.
KNOWN, NOVEL, EACH = 10, 4, 70


def images(folder: Path) -> None:
    """Draw a contact sheet of the awkward images, as the encoder sees them."""
    files = sorted(path for path in (SHARED / "inputs/images").iterdir() if path.suffix != ".md")
    sheet = Image.new("RGB", (6 * TILE, -(-len(files) // 6) * (TILE + 14)), "grey")
    for number, path in enumerate(files):
        left, top = number % 6 * TILE, number // 6 * (TILE + 14)
        sheet.paste(Image.fromarray(decode(path.read_bytes(), TILE, Limits())), (left, top))
        ImageDraw.Draw(sheet).text((left + 2, top + TILE), path.name)
    CACHE.mkdir(parents=True, exist_ok=True)
    sheet.save(CACHE / "contact-sheet.png")
    print(f"{len(files)} images decoded into {CACHE / 'contact-sheet.png'}")


def layouts(folder: Path) -> None:
    """Run one survey in each layout, and its plain layout in each kind of archive."""
    photos = {
        f"{colour}-é{i}.png": (colour if colour in surveys.KNOWN else "unknown", surveys.picture(colour, i))
        for colour in surveys.KNOWN + surveys.NOVEL
        for i in range(12)
    }
    laid_out = surveys.in_each_layout(photos)
    packed = {name: [surveys.as_zip(files) for files in roles.values()] for name, roles in laid_out.items()}
    plain = laid_out["plain"]["archive"]
    packed |= {f"tar {kind}": [surveys.as_tar(plain, kind)] for kind in ("", "gz", "bz2", "xz", "zst")}
    packed |= {
        method: [surveys.as_7zip(plain, folder / method, f"-mm={method}")] for method in ("Deflate", "Deflate64")
    }
    packed["macOS"] = [surveys.as_zip(plain | {f"__MACOSX/{path}": b"" for path in plain} | {".DS_Store": b""})]
    with patch("zipfile.ZIP64_LIMIT", 1):
        packed["Zip64"] = [surveys.as_zip(plain)]
    verdicts = {}
    for name, archives in packed.items():
        sources = [folder / f"{number}.archive" for number in range(len(archives))]
        for source, content in zip(sources, archives, strict=True):
            source.write_bytes(content)
        rows = _discover(sources, folder)[0]
        verdicts[name] = {Path(r["path"]).name: (r["given_label"], r["label"], r["confidence"]) for r in rows}
    same = [name for name in verdicts if verdicts[name] == verdicts["plain"]]
    print(f"{len(same)} of {len(verdicts)} packings give the same {len(photos)} verdicts: {', '.join(same)}")


def limits(folder: Path) -> None:
    """Inspect a source past each limit, under a cap on memory."""
    for name, content, settings in _past_limits():
        (folder / "source").write_bytes(content)
        seconds, said = _inspect(folder / "source", folder / "data", settings)
        left = sum(path.is_file() for path in (folder / "data").rglob("*"))
        print(f"{name}: {seconds:.1f} s, {left} files left. {said.stderr.strip()[-200:]}")


def _past_limits() -> Iterator[tuple[str, bytes, dict[str, str]]]:
    def claiming(size: int) -> bytes:
        member = tarfile.TarInfo("novel/a.jpg")
        member.size = size
        return zstd.compress(member.tobuf() + bytes(2**24))

    one = surveys.as_zip({"novel/a": b""})
    start, stop = one.index(b"PK\1\2"), one.index(b"PK\5\6")
    entries = one[start:stop] * (Limits.files + 1)
    end = one[stop : stop + 12] + len(entries).to_bytes(4, "little") + one[stop + 16 :]
    yield "files, zip", one[:start] + entries + end, {}
    empty = tarfile.TarInfo("novel/a").tobuf()
    yield "files, tar", zstd.compress(empty * 100_000 + bytes(1024)), {"NOVUM_MAX_FILES": "50000"}
    yield "unpacked bytes", claiming(Limits.unpacked_bytes + 1), {}
    yield "expansion", claiming(10**11), {}
    yield "file bytes", surveys.as_zip({"novel/a.jpg": bytes(10**7)}), {"NOVUM_MAX_FILE_BYTES": "1000000"}
    yield "pixels", surveys.as_zip({"novel/a.png": surveys.encoded(Image.new("1", (16_000, 16_000)))}), {}
    yield "table bytes", surveys.as_zip({"t.csv": bytes(10**7)}), {"NOVUM_MAX_TABLE_BYTES": "1000000"}
    yield "table rows", surveys.as_zip({"t.csv": b"a.jpg,fox\n" * (Limits.table_rows + 2)}), {}
    far = surveys.as_xlsx([["a"], *[[]] * 10**6, [""] * 16_000 + ["b"]])
    yield "table cells", surveys.as_zip({"t.xlsx": far}), {}


def boxes(folder: Path) -> None:
    """Score a noisy survey of butterflies as it is, and pasted into large frames with their boxes."""
    with zipfile.ZipFile(data_set("butterflies")) as archive:
        names = sorted(archive.namelist())
        species = sorted({name.partition("/")[0] for name in names})[: KNOWN + NOVEL]
        chosen = [name for kind in species for name in [n for n in names if n.startswith(f"{kind}/")][:EACH]]
        clean = surveys.as_folder({name: archive.read(name) for name in chosen}, folder / "clean")
    main(["simulate", str(clean), "--out", str(folder / "originals.zip"), "--novel-classes", str(NOVEL)])
    rng, found = np.random.default_rng(0), []
    scenes = [Image.fromarray(rng.integers(0, 160, (24, 32, 3), np.uint8)).resize(FRAME) for _ in range(5)]
    with zipfile.ZipFile(folder / "originals.zip") as originals, zipfile.ZipFile(folder / "pasted.zip", "w") as pasted:
        for name in originals.namelist():
            content = originals.read(name)
            if name != "truth.csv":
                frame, corner = scenes[rng.integers(len(scenes))].copy(), rng.integers(np.subtract(FRAME, PASTED))
                frame.paste(Image.open(io.BytesIO(content)).resize((PASTED, PASTED)), tuple(corner.tolist()))
                content, box = (
                    surveys.encoded(frame, "JPEG", quality=90),
                    np.divide([*corner, PASTED, PASTED], FRAME * 2),
                )
                found.append({"file": name, "detections": [{"category": "1", "conf": 0.9, "bbox": box.tolist()}]})
            pasted.writestr(name, content)
        pasted.writestr("detections.json", json.dumps({"images": found}))
    for name in ("originals", "pasted"):
        metrics = _discover([folder / f"{name}.zip"], folder)[1]["metrics"]
        print(f"{name}: " + ", ".join(f"{key} {metrics[key]:.1%}" for key in ("novel_accuracy", "overall_accuracy")))


def scale(folder: Path) -> None:
    """Time `novum inspect` on a zip of small JPEGs with a table of labels."""
    photo = surveys.encoded(Image.effect_noise((32, 32), 40).convert("RGB"), "JPEG")
    for count in (10_000, 100_000):
        rows = [(f"camera {i % 100}/IMG_{i // 100:04}.JPG", f"species {i % 37}") for i in range(count)]
        table = {"labels.csv": surveys.as_csv([("file", "species"), *rows])}
        (folder / "many.zip").write_bytes(surveys.as_zip({path: photo for path, _ in rows} | table))
        seconds, said = _inspect(folder / "many.zip", folder / "data", {})
        print(f"{json.loads(said.stdout)['images']:,} images: {seconds:.1f} s")


def _discover(sources: list[Path], folder: Path) -> tuple[list[dict[str, str]], dict]:
    with patch("sys.stdout", io.StringIO()), patch("sys.stderr", io.StringIO()):
        main(["discover", *map(str, sources), "--out", str(folder / "out")])
    with (folder / "out/assignments.csv").open(encoding="utf-8", newline="") as table:
        return list(csv.DictReader(table)), json.loads((folder / "out/result.json").read_bytes())


def _inspect(source: Path, data: Path, settings: dict[str, str]) -> tuple[float, subprocess.CompletedProcess[str]]:
    started = time.perf_counter()
    said = subprocess.run(
        [Path(sys.executable).with_name("novum"), "inspect", source, "--json"],
        env=os.environ | settings | {"NOVUM_DATA_DIR": str(data)},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP)),
        capture_output=True,
        text=True,
    )
    return time.perf_counter() - started, said


if __name__ == "__main__":
    parts = {part.__name__: part for part in (images, layouts, limits, boxes, scale)}
    for part in sys.argv[1:] or parts:
        with TemporaryDirectory() as scratch:
            os.environ["NOVUM_DATA_DIR"] = f"{scratch}/data"
            parts[part](Path(scratch))
