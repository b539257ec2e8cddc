"""Small drawn surveys, and ways to pack them."""

import io
import tarfile
import zipfile

import numpy as np
from PIL import Image, ImageDraw

KNOWN, NOVEL = ("red", "green"), ("blue", "yellow")
QUICK_HPDN = {"method": "hpdn", "novel_classes": 2, "image_size": 32, "pretrain_epochs": 1, "fit_epochs": 1}


def encoded(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def picture(colour, seed=0):
    """Each colour has a pattern of its own, at a random place and under grain."""
    rng = np.random.default_rng([seed, *colour.encode()])
    image = Image.new("RGB", (48, 48), "grey")
    draw, (x, y) = ImageDraw.Draw(image), rng.integers(0, 10, 2)
    if colour == "red":
        draw.ellipse((x, y, x + 36, y + 36), colour)
    elif colour == "green":
        draw.polygon([(x, y + 36), (x + 18, y), (x + 36, y + 36)], colour)
    else:
        for at in range(x - 12, 48, 12):
            draw.rectangle((at, 0, at + 5, 48) if colour == "blue" else (0, at, 48, at + 5), colour)
    grainy = np.asarray(image) + rng.normal(0, 8, (48, 48, 3))
    return encoded(Image.fromarray(grainy.clip(0, 255).astype(np.uint8)))


def survey(each=12):
    """Return {path: bytes} for two known and two novel classes, all filed rightly, with a truth.csv."""
    truth = {f"known/{colour}/{i}.png": (colour, i) for colour in KNOWN for i in range(each)}
    truth |= {f"novel/{colour}-{i}.png": (colour, i) for colour in NOVEL for i in range(each)}
    table = "path,label\n" + "".join(f"{path},{colour}\n" for path, (colour, _) in truth.items())
    return {path: picture(*drawn) for path, drawn in truth.items()} | {"truth.csv": table.encode()}


def as_zip(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return file.getvalue()


def as_tar(files, compression=""):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode=f"w:{compression}") as archive:
        for path, content in files.items():
            member = tarfile.TarInfo(path)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


def as_folder(files, folder):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    return folder
