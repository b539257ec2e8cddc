"""Small drawn surveys, and ways to pack them."""

import csv
import io
import json
import shutil
import subprocess
import tarfile
import zipfile

import numpy as np
import xlsxwriter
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


def as_csv(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue().encode()


def as_xlsx(*sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, "strings_to_formulas": False}) as workbook:
        for rows in sheets:
            sheet = workbook.add_worksheet()
            for line, row in enumerate(rows):
                sheet.write_row(line, 0, row)
    return file.getvalue()


def as_coco(annotations, **image):
    """`annotations` are (file name, label, box in pixels or None)."""
    names, labels = (list(dict.fromkeys(row[i] for row in annotations)) for i in (0, 1))
    document = {
        "images": [{"id": name, "file_name": name, **image} for name in names],
        "categories": [{"id": i, "name": label} for i, label in enumerate(labels)],
        "annotations": [{"image_id": n, "category_id": labels.index(label), "bbox": b} for n, label, b in annotations],
    }
    return json.dumps(document).encode()


def as_7zip(files, folder, *flags):
    """Return a zip that 7-Zip wrote, or None where it is not installed."""
    if not (program := shutil.which("7zz") or shutil.which("7z")):
        return None
    source = as_folder(files, folder / "packed")
    subprocess.run(
        [program, "a", "-tzip", *flags, folder / "packed.zip", "."], cwd=source, check=True, capture_output=True
    )
    return (folder / "packed.zip").read_bytes()


def in_each_layout(photos):
    """Lay out {file name: (label, bytes)}, where `unknown` is the pile, as {layout: {role: {path: bytes}}}."""
    rows = [(name, label) for name, (label, _) in photos.items()]

    def placed(place):
        return {path: content for name, (label, content) in photos.items() if (path := place(name, label))}

    def plain(name, label):
        return f"novel/{name}" if label == "unknown" else f"known/{label}/{name}"

    media = placed(lambda name, _: f"media/{name}")
    observations = [(n, "unknown", "") if label == "unknown" else (n, "animal", label) for n, label in rows]
    documents = {
        "csv": {"labels.csv": as_csv([("File", "Species"), *((f"D:\\media\\{n}", label) for n, label in rows)], ";")},
        "tsv": {"labels.tsv": as_csv([("label", "photo"), *((label, n) for n, label in rows)], "\t")},
        "xlsx": {"labels.xlsx": as_xlsx([("image", "class"), *((n.rpartition(".")[0], label) for n, label in rows)])},
        "coco": {"coco.json": as_coco([(f"media/{name}", label, None) for name, label in rows])},
        "camtrap": {
            "media.csv": as_csv([("mediaID", "filePath"), *((name, f"media/{name}") for name in photos)]),
            "observations.csv": as_csv([("mediaID", "observationType", "scientificName"), *observations]),
        },
        "ecotaxa": {
            "media/ecotaxa.tsv": as_csv([("img_file_name", "object_annotation_category"), ("[t]", "[t]"), *rows], "\t")
        },
        "odk": {
            "form.csv": as_csv([("find-photo", "find-species", "PARENT_KEY"), *((*row, "uuid:1") for row in rows)])
        },
        "kobo": {"form.xlsx": as_xlsx([("find/photo", "find/species", "_submission_time"), *rows])},
    }
    single = {
        "plain": placed(plain),
        "wrapped": placed(lambda name, label: "Season 1/" + plain(name, label).replace("known/", "KNOWN/", 1)),
        "folders": placed(lambda name, label: f"photos/{label}/day 1/{name}"),
        **{layout: media | files for layout, files in documents.items()},
    }
    two = {
        "known": placed(lambda name, label: label != "unknown" and f"{label}/{name}"),
        "novel": placed(lambda name, label: label == "unknown" and name),
    }
    return {layout: {"archive": files} for layout, files in single.items()} | {"two archives": two}
