"""The files that a job can be taken away as, after a reviewer's decisions."""

import base64
import csv
import io
import ntpath
import re
import unicodedata
import zipfile
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from processes import serving
from python_calamine import CalamineWorkbook
from surveys import KNOWN, NOVEL, as_csv, as_folder, as_zip, picture

from novum.app.cli import main
from novum.app.exports.names import Names
from novum.app.exports.tables import COLUMNS, write_xlsx

MARKUP = '<script>alert("x")</script>'
NOTES = ["=1+1", "007", "1e5", "http://example.org", "<r><t>x</t></r>", "a\x01_x0041_", "{=A1}"]
PHOTOS = {f"{c}/{i}.png": (c if c in KNOWN else "unknown", picture(c, i)) for c in KNOWN + NOVEL for i in range(14)}
PHOTOS |= {
    "day 2/0.PNG": ("red", picture("red", 50)),
    "<b>misfiled.png": ("green", picture("red", 51)),
    "ranger.png": ("human", picture("yellow", 52)),
    "ranger's copy.png": ("unknown", picture("yellow", 52)),
    "broken.png": ("red", b"?"),
}
ROWS = [(path, label, NOTES[i % len(NOTES)]) for i, (path, (label, _)) in enumerate(PHOTOS.items())]
FILES = {path: content for path, (_, content) in PHOTOS.items()}
FILES["labels.csv"] = as_csv([("file", "species", "=note"), *ROWS])
PRIVATE = {"ranger.png", "ranger's copy.png", "green/0.png"}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with serving(data_dir=tmp_path_factory.mktemp("service")) as service:
        yield service


@pytest.fixture(scope="module")
def job(service):
    """The blue cluster has a name, one red photo is called green, and one green photo is in a cluster of people."""
    job = service.submit(as_zip(FILES), image_size=56, novel_classes=2)
    assert service.wait(job)["status"] == "succeeded"
    rows = by_path(service, job)

    def decide(**decision):
        return service.post(f"{job}/decisions", json=decision).raise_for_status().json()

    decide(action="name", cluster=rows["blue/0.png"]["label"], name=MARKUP)
    decide(action="move", images=[rows["red/1.png"]["id"]], kind="known", label="green")
    decide(action="move", images=[rows["red/2.png"]["id"]], kind="unassigned")
    people = decide(action="move", images=[rows["green/0.png"]["id"]], kind="novel")["cluster"]
    decide(action="name", cluster=people, name="People")
    return job


def by_path(service, job):
    return {row["path"]: row for row in service.get(f"{job}/assignments").json()["assignments"]}


def download(service, job, name, **query):
    reply = service.get(f"{job}/{name}", params=query).raise_for_status()
    assert reply.headers["Content-Disposition"] == f'attachment; filename="{name}"'
    return io.BytesIO(reply.content)


def records(content):
    return list(csv.DictReader(io.StringIO(content.decode(), newline="")))


def sheets(file):
    workbook = CalamineWorkbook.from_filelike(file)
    return [workbook.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in workbook.sheet_names]


def test_the_csv_has_the_decisions_and_no_formula(service, job):
    rows = {row["path"]: row for row in records(download(service, job, "assignments.csv").read())}
    assert rows.keys() == PHOTOS.keys()
    assert [rows["red/1.png"][column] for column in ("label", "method_label", "decided")] == ["green", "red", "True"]
    assert (rows["blue/3.png"]["name"], rows["red/0.png"]["'=note"]) == (MARKUP, "'=1+1")


def test_in_the_xlsx_text_stays_text_and_numbers_are_numbers(service, job):
    file = download(service, job, "assignments.xlsx")
    [(header, *lines)] = sheets(file)
    rows = {line[0]: dict(zip(header, line, strict=True)) for line in lines}
    assert {path: row["=note"] for path, row in rows.items()} == {path: note for path, _, note in ROWS}
    assert [rows["red/1.png"][column] for column in ("label", "confidence", "decided")] == ["green", 1.0, True]
    assert not re.search(rb"<f[ >]|<hyperlink", zipfile.ZipFile(file).read("xl/worksheets/sheet1.xml"))


def test_the_xlsx_keeps_to_the_limits_of_a_sheet_and_a_cell(tmp_path):
    rows = [dict.fromkeys(COLUMNS) | {"path": f"{i}", "box": None, "columns": {"a": "🦊" * 20_000}} for i in range(5)]
    write_xlsx(file := io.BytesIO(), rows, ["a"], tmp_path, sheet_rows=3)
    file.seek(0)
    found = sheets(file)
    assert [[line[0] for line in sheet] for sheet in found] == [["path", "0", "1"], ["path", "2", "3"], ["path", "4"]]
    assert found[0][1][-1] == "🦊" * 16_383
    assert not list(tmp_path.iterdir())


def test_the_folders_are_as_corrected_and_account_for_every_file(service, job):
    archive = zipfile.ZipFile(download(service, job, "folders.zip"))
    index = {row["path"]: row for row in records(archive.read("index.csv"))}
    placed = {path: row["file"] for path, row in index.items() if row["file"]}
    assert index.keys() == PHOTOS.keys()
    assert sorted(archive.namelist()) == sorted([*placed.values(), "index.csv"])
    assert all(archive.read(file) == FILES[path] for path, file in placed.items())
    assert placed["<b>misfiled.png"] == "known/red/_b_misfiled.png"
    assert placed["blue/0.png"] == "novel/_script_alert(_x_)__script_/0.png"
    assert (placed["day 2/0.PNG"], placed["red/0.png"]) == ("known/red/0.PNG", "known/red/0 (2).png")
    assert (placed["red/1.png"], placed["red/2.png"]) == ("known/green/1 (2).png", "unassigned/2.png")
    assert {path for path, row in index.items() if row["left_out"] == "labelled human"} == PRIVATE
    assert index["broken.png"]["left_out"].startswith("not a JPEG")
    assert not any(entry.flag_bits & 8 for entry in archive.infolist()), "Java cannot read a size that comes after"

    whole = zipfile.ZipFile(download(service, job, "folders.zip", human=True))
    assert len(whole.namelist()) == len(archive.namelist()) + len(PRIVATE)


@given(st.lists(st.text() | st.text("aAıIéÉe\u0301. /\\(2)", max_size=6), max_size=20))
@example(
    ["", ".", "..", "NUL", "nul.tar.gz", "COM¹ .png", "a.", "a", "a (2)", "A", "🦊" * 99 + ".png", "a." + "b" * 300]
)
def test_any_names_become_safe_and_distinct(wishes):
    names = Names()
    paths = [names.new("class", wish) for wish in wishes]
    for fold in (str.upper, str.casefold, lambda path: unicodedata.normalize("NFD", path).casefold()):
        assert len(set(map(fold, paths))) == len(wishes)
    for name in (path.removeprefix("class/") for path in paths):
        assert not re.search(r"^\.|[/\\]", name)
        assert not ntpath.isreserved(name)
        assert 0 < len(unicodedata.normalize("NFD", name).encode()) <= 255


def test_the_features_line_up_with_their_ids_and_prototypes(service, job):
    arrays = dict(np.load(download(service, job, "features.npz"), allow_pickle=False))
    rows = {row["id"]: row for row in by_path(service, job).values()}
    assert {rows[id]["path"] for id in arrays["ids"]} == PHOTOS.keys() - PRIVATE - {"broken.png"}
    for id, vector, label in zip(arrays["ids"], arrays["features"].astype(float), arrays["labels"], strict=True):
        assert (arrays["prototype_names"][label] if label >= 0 else None) == rows[id]["name"]
        if label >= 0:
            prototype = arrays["prototypes"][label]
            cosine = vector @ prototype / np.linalg.norm(vector) / np.linalg.norm(prototype)
            assert cosine == pytest.approx(rows[id]["likeness"], abs=1e-3)
    assert len(np.load(download(service, job, "features.npz", human=True))["ids"]) == len(PHOTOS) - 1


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.text, self.tags, self.pictures = "", set(), {}
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            found = dict(attributes)
            self.pictures[found["alt"]] = base64.b64decode(found["src"].removeprefix("data:image/jpeg;base64,"))

    def handle_data(self, text):
        self.text += text


def test_the_report_stands_alone_and_shows_no_person(service, job):
    html = download(service, job, "report.html").read().decode()
    page, rows = Page(html), by_path(service, job)
    assert "3 new classes in 60 images" in page.text
    assert MARKUP in page.text
    assert not page.tags & {"script", "link", "a", "iframe"}
    assert not re.search(r"https?:|url\(|ranger", html)
    assert {path.partition("/")[0] for path in page.pictures} >= {*KNOWN, *NOVEL, "<b>misfiled.png"}
    thumbnails = {path: service.get(f"{job}/images/{rows[path]['id']}/thumbnail").content for path in page.pictures}
    assert page.pictures == thumbnails
    assert not page.pictures.keys() & PRIVATE


def test_discover_writes_the_report_and_does_not_read_it_back(tmp_path):
    folder = as_folder(FILES, tmp_path / "Season <1>")
    for _ in range(2):
        main(["discover", str(folder), "--out", str(folder / "results"), "--image-size", "56"])
        assert {row["path"] for row in records((folder / "results/assignments.csv").read_bytes())} == PHOTOS.keys()
        page = Page((folder / "results/report.html").read_text())
        assert "Season <1>" in page.text
        assert "None" not in page.text
        assert "<b>misfiled.png" in page.pictures
        assert not any("ranger" in path for path in page.pictures)
