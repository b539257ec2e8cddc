"""Tables, exports, boxes and events, from the archive to its report."""

import io
import json
import tarfile
from datetime import datetime, timedelta
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from PIL.ExifTags import IFD, Base
from surveys import as_7zip, as_coco, as_csv, as_tar, as_xlsx, as_zip, encoded, in_each_layout

from novum.intake.boxes import Box
from novum.intake.choices import Choices
from novum.intake.collection import open_collection
from novum.intake.errors import UnreadableSource
from novum.intake.events import evidence
from novum.intake.images import decode_boxes
from novum.intake.limits import Limits
from novum.intake.report import inspect

DOT = encoded(Image.new("RGB", (8, 8)))
LIMITS = Limits()


def read(source, limits=LIMITS, **choices):
    """Return the photos and the report."""
    if isinstance(source, dict):
        source = as_zip(source)
    sources = {"archive": io.BytesIO(source) if isinstance(source, bytes) else source}
    with open_collection(sources, None, limits, Choices(**choices)) as collection:
        return collection.photos, inspect(collection)


def images(paths):
    return dict.fromkeys(paths.split(), DOT)


def labels(files, **choices):
    return [photo.given_label for photo in read(files, **choices)[0]]


def labelled(paths, table, **choices):
    return labels(images(paths) | {"labels.csv": table.encode()}, **choices)


stem = st.text(st.sampled_from("abé🦊, ;'\"=-_12"), min_size=1, max_size=6).map(lambda text: f"p{text}x")


@given(st.dictionaries(stem, st.sampled_from(["fox", "Épeire, 🕷", "=1+1", "blank", "unknown"]), max_size=6))
def test_every_layout_gives_each_file_one_photo_with_its_label(drawn):
    photos = {f"{name}.png": (label, DOT) for name, label in ({"a": "unknown", "b": "fox"} | drawn).items()}
    expected = sorted((name, label.replace("unknown", "novel")) for name, (label, _) in photos.items())
    for layout, archives in in_each_layout(photos).items():
        sources = {role: io.BytesIO(as_zip(files)) for role, files in archives.items()}
        with open_collection(sources, None, LIMITS) as collection:
            assert sorted((photo.member.name, photo.given_label) for photo in collection.photos) == expected, layout


@given(st.lists(st.sets(st.integers(0, 80), max_size=3), min_size=1, max_size=5))
def test_each_file_is_one_photo_or_one_for_each_box(frames):
    boxes = [(f"{n}.png", "fox", x if x is None else [x, 0, 9, 9]) for n, xs in enumerate(frames) for x in xs or [None]]
    files = {name: DOT for name, _, _ in boxes} | {"coco.json": as_coco(boxes, width=100, height=100)}
    assert [photo.member.path for photo in read(files, boxes="all")[0]] == [name for name, _, _ in boxes]


def test_class_folders_need_a_pile_or_the_word_that_there_is_none():
    files = images("w/fox/1.png w/hare/2.png w/odd/3.png")
    assert "set pile" in read(files)[1]["problem"]
    assert labels(files, pile="ODD") == ["fox", "hare", "novel"]
    assert read(files, pile="none")[1]["problem"] is None
    assert labels(images("blank/1.png fox/unknown/2.png Unidentified/3.png")) == ["novel", "blank", "fox"]


@pytest.mark.parametrize(
    "table",
    [
        "photo,species\na.png,fox\n007.png,hare\nc.png,\n",
        "Spring survey\nObserver:;Ann\n\nSpecies;Notes;File name\nfox;a, b;C:\\x\\A.PNG\nhare;;7\nNA;;c\nTotal;;\n",
        "sep=;\r\nBild;Tier\r\nmissing.png;owl\r\na.png;fox\r\n007.png;hare\r\n",
        "a.png\tfox\n007.png\thare\n",
        "id,count,image,latin name,common name\n7,7,a.png,fox,x\n8,7,007.png,hare,y\n",
        "photo 1,photo 2,species\n,a.png,fox\n007.png,,hare\n",
    ],
)
def test_a_table_reads_as_people_write_it(table):
    assert labelled("p/a.png p/007.png p/c.png", table) == ["hare", "fox", None]


@pytest.mark.parametrize(("encoding", "note"), [("utf-8", "痉尺剑臂"), ("cp1252", "€"), ("utf-16", "Ж")])
def test_a_label_keeps_its_accents(encoding, note):
    table = f"photo,species,notes\na.png,Épeire diadème,{note}\n".encode(encoding)
    assert labels(images("a.png") | {"t.csv": table}) == ["Épeire diadème"]


def test_a_workbook_may_keep_its_labels_on_a_later_sheet_and_its_names_as_numbers():
    workbook = as_xlsx([["Read me"]], [["Survey"], [], ["Photo", "Class"], [12, 1], [13, 2]])
    assert labels(images("0012.png 0013.png") | {"book.xlsx": workbook}) == ["1", "2"]


@pytest.mark.parametrize(
    ("paths", "table", "expected"),
    [
        ("cam1/1.png cam2/1.png", "file,label\nE:\\cam2\\1.png,hare\ncam1/1.png,fox\n", ["fox", "hare"]),
        ("cam1/1.png cam2/1.png", "file,camera,label\n1.png,cam2,hare\n1.png,cam1,fox\n", ["fox", "hare"]),
        ("north/1.png", "file,label\nnorth/1.png,fox\nsouth/1.png,owl\n", ["fox"]),
        ("cam1/1.png", "file,label\ncam2/1.png,owl\n", [None]),
        ("1.png", "file,label\ncam1/1.png,fox\ncam2/1.png,owl\n", [None]),
        ("1.png cam2/1.png", "file,camera,label\n1.png,cam1,owl\n1.png,cam2,fox\n", ["owl", "fox"]),
        ("cam1/1.png cam1/2.png", "file,camera,label\n1.png,cam2,owl\n2.png,cam1,fox\n", [None, "fox"]),
    ],
)
def test_namesakes_are_told_apart_by_their_folders(paths, table, expected):
    assert labelled(paths, table) == expected


def test_a_table_beside_one_camera_labels_no_other():
    files = images("cam1/1.png cam2/1.png cam2/2.png") | {"cam1/t.csv": b"file,label\n1.png,fox\n2.png,owl\n"}
    assert labels(files) == ["fox", None, None]


@pytest.mark.parametrize(
    ("table", "choices", "cause"),
    [
        ("file,label\n1.png,fox\n", {}, "may be cam1/1.png or cam2/1.png"),
        ('file,label\na.png,"fox\nb.png,owl\n', {}, "opens a quote"),
        ("file,ann,bob\na.png,fox,fox\nb.png,fox,owl\n", {}, "set label_column"),
        ("file,species,taxon\na.png,fox,fox\nb.png,fox,owl\n", {}, "set label_column"),
        ("left,right,label\na.png,b.png,fox\nb.png,a.png,owl\n", {}, "set image_column"),
        ("file,label\na.png,fox\n", {"label_column": "kind"}, "There are: file, label"),
        ("file,label\na.png,fox\n", {"pile": "odd"}, "no such folder or label"),
        ("file,label\na.png,blank\n", {"pile": "blank"}, "never the pile"),
    ],
)
def test_what_is_not_clear_is_asked(table, choices, cause):
    with pytest.raises(UnreadableSource, match=cause):
        labelled("a.png b.png cam1/1.png cam2/1.png", table, **choices)


def test_the_report_names_what_does_not_fit():
    table = "file,label\na.png,Red fox\nb.png,red  FOX\nb.png,Red fox\nc.png,owl\nc.png,hare\ngone.png,owl\n"
    report = read(images("a.png b.png c.png d.png") | {"t.csv": table.encode()})[1]
    assert (report["classes"], report["label_sets"]) == ({"Red fox": 2}, {"hare+owl": 1})
    assert report["read_as"] == {"red  FOX": ["Red fox"]}
    assert report["rows_without_image"]["examples"] == [{"table": "t.csv", "cell": "gone.png"}]
    assert report["images_without_row"]["examples"] == [{"path": "d.png"}]
    assert report["conflicts"]["examples"] == [{"path": "c.png", "labels": ["owl", "hare"]}]


def test_a_genus_is_the_set_of_its_species_and_a_common_name_is_not():
    names = ["Ardea", "Ardea alba", "Ardea cinerea", "Ardea sp.", "Fox", "Fox squirrel"]
    table = "file,label\n" + "".join(f"{n}.png,{name}\n" for n, name in enumerate(names))
    both = "Ardea alba+Ardea cinerea"
    assert labelled("0.png 1.png 2.png 3.png 4.png 5.png", table) == [both, *names[1:3], both, *names[4:]]


def test_two_species_in_a_cell_are_a_set():
    assert labelled("a.png image.png", "image,label\na.png,Owl; fox\nimage.png,fox\n") == ["Owl+fox", "fox"]


def test_a_row_that_is_longer_than_its_header_is_named():
    table = b"photo,notes,label\na.png,wet, far,fox\nb.png,,owl\n"
    assert "such as a.png" in read(images("a.png b.png") | {"t.csv": table})[1]["warnings"][0]


def test_an_epithet_is_read_with_its_genus():
    table = "file,genus,species\na.png,Parus,major\nb.png,Dendrocopos,major\n"
    assert labelled("a.png b.png", table) == ["Parus major", "Dendrocopos major"]


def test_a_table_beside_the_plain_layout_adds_columns_and_changes_no_label():
    [photo], _ = read(images("known/fox/a.png") | {"t.csv": b"file,label,Station\na.png,owl,pond\n"})
    assert (photo.given_label, photo.site, photo.columns) == ("fox", "pond", {"label": "owl", "Station": "pond"})


def test_a_table_that_may_not_hold_the_labels_is_asked_about():
    with pytest.raises(UnreadableSource, match="set label_column"):
        labelled("fox/a.png unknown/b.png", "file,weather\na.png,rain\n")
    assert labelled("fox/a.png unknown/b.png", "file,weather\na.png,rain\n", label_column="none") == ["fox", "novel"]
    assert "No cell of t.csv" in read(images("a.png") | {"t.csv": b"file,label\nz.png,fox\n"})[1]["problem"]


def test_kobo_attachments_are_found_in_their_submissions_folders():
    table = "photo;photo_URL;species;_uuid\nmy pic.png;https://k/1;fox;u-b\nmy pic.png;https://k/2;owl;u-a\n"
    assert labelled("attachments/u-a/my_pic.png attachments/u-b/my_pic.png", table) == ["owl", "fox"]


def test_images_that_are_only_links_are_named_as_such():
    table = b"id,image_url,scientific_name\n1,https://example.org/1/medium.jpg,Ardea alba\n"
    assert "fetches nothing" in read({"observations.csv": table})[1]["problem"]


def test_camtrap_observations_of_media_and_of_events():
    media = [(n, "d", f"2024-05-01T10:00:0{n}+02:00", f"{n}.png") for n in range(6)]
    header = ["mediaID", "deploymentID", "eventID", "eventStart", "eventEnd", "observationType", "scientificName"]
    seen = [(n, "d", "", "", "", *what) for n, *what in [(0, "animal", "Anas crecca"), (0, "animal", "Ardea alba")]]
    seen += [(n, "d", "", "", "", kind, "") for n, kind in [(1, "blank"), (2, "human"), (3, "unknown")]]
    seen += [("", "d", "e", "2024-05-01T08:00:04Z", "2024-05-01T08:00:04Z", "vehicle", "")]
    files = {row[3]: DOT for row in media} | {"observations.csv": as_csv([header, *seen])}
    photos, _ = read(files | {"media.csv": as_csv([("mediaID", "deploymentID", "timestamp", "filePath"), *media])})
    assert [p.given_label for p in photos] == ["Anas crecca+Ardea alba", "blank", "human", "novel", "vehicle", None]
    assert (photos[2].human, photos[4].event, photos[4].site) == (True, "e", "d")


def test_detections_take_their_frames_label_and_empty_frames_leave_the_pile():
    def found(category, conf, x):
        return {"category": category, "conf": conf, "bbox": [x, 0.1, 0.2, 0.2]}

    frames = {"a.png": [found("1", 0.9, 0), found("2", 0.9, 0.3), found("1", 0.05, 0.6)], "b.png": [], "c.png": []}
    results = json.dumps({"images": [{"file": name, "detections": boxes} for name, boxes in frames.items()]})
    files = images("fox/a.png fox/b.png unknown/c.png") | {"md.json": results.encode()}
    expected = [("fox", True), ("human", True), ("fox", False), ("blank", False)]
    assert [(photo.given_label, photo.human) for photo in read(files)[0]] == expected


def test_placeholder_boxes_are_ignored_unless_they_are_asked_for():
    boxes = [(f"{n}.png", label, [1, 1, 4, 4]) for n, label in enumerate(["fox", "owl", "owl"])]
    files = images("0.png 1.png 2.png") | {"coco.json": as_coco(boxes)}
    assert (read(files)[1]["boxes"], read(files, boxes="all")[1]["boxes"]) == (0, 3)
    assert {Box.within(box) for box in ([0, 0, 0, 0], [0, 0, 1, 1], [2, 2, 1, 1], [0, 0, "nan", 1])} == {None}


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
def test_a_box_is_cut_from_the_upright_frame(format):
    frame, exif = Image.new("RGB", (800, 400)), Image.Exif()
    frame.paste("red", (600, 0, 800, 200))
    exif[Base.Orientation] = 6
    content = encoded(frame.transpose(Image.Transpose.ROTATE_90), format, exif=exif)
    red, black = decode_boxes(content, [Box(0.75, 0, 0.25, 0.5), Box(0, 0.5, 0.1, 0.5)], 32, LIMITS)
    assert np.abs(red.mean((0, 1)) - (255, 0, 0)).max() < 10
    assert black.max() < 10


def shot(seconds, make="Canon", start=datetime(2024, 5, 1)):
    exif = Image.Exif()
    exif[Base.Make] = make
    exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = f"{start + timedelta(seconds=seconds):%Y:%m:%d %H:%M:%S}"
    return encoded(Image.new("RGB", (8, 8)), "JPEG", exif=exif)


@pytest.mark.parametrize(
    ("shots", "groups"),
    [
        ([shot(s) for s in (0, 0, 1, 600)], [0, 0, 0, 1]),
        ([shot(s, "RECONYX") for s in (0, 10, 20, 600)], [0, 0, 0, 1]),
        ([shot(s) for s in (0, 4, 8, 600)], [0, 1, 2, 3]),
        ([shot(s) for s in range(20)], list(range(20))),
        ([shot(0)] * 4, [0, 1, 2, 3]),
        ([shot(s, start=datetime(2018, 1, 1)) for s in (0, 0, 1, 600)], [0, 1, 2, 3]),
        ([shot(0), shot(0, "Nikon"), shot(600), DOT], [0, 1, 2, 3]),
    ],
    ids=["burst", "trap", "museum", "conveyor", "one stamp", "reset clock", "two cameras"],
)
def test_only_a_burst_of_one_camera_is_one_piece_of_evidence(shots, groups):
    assert evidence(read({f"novel/{n:02}.jpg": content for n, content in enumerate(shots)})[0]) == groups


def test_an_event_keeps_other_labels_and_the_boxes_of_a_frame_apart():
    boxes = [(f"{n}.png", "fox", [x + n, 0, 2, 2]) for n in (0, 1) for x in (0, 4)] + [("2.png", "owl", None)]
    files = images("0.png 1.png 2.png 3.png") | {"coco.json": as_coco(boxes, seq_id="visit")}
    assert evidence(read(files)[0]) == [0, 1, 0, 1, 2, 3]
    assert evidence(read(files, event_column="none")[0]) == list(range(6))


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("clip.jpg", b"\0\0\0\x18ftypmp42" + bytes(20), "video"),
        ("a.nef", encoded(Image.new("RGB", (8, 8)), "TIFF"), "RAW"),
        ("more.zip", as_zip({"a": b""}), "archive inside"),
        ("cut.jpg", encoded(Image.effect_noise((64, 64), 50), "JPEG")[:-200], "cut-off"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_skipped_file_is_named_for_what_it_is(name, content, reason):
    [skipped] = read({f"novel/{name}": content, "novel/motion.png": DOT + b"video"})[1]["skipped"]["examples"]
    assert reason in skipped["reason"]


def test_deflate64_is_read_and_a_password_is_named(tmp_path):
    files = {f"novel/é{n}.bin": Random(n).randbytes(40_000) * 3 for n in range(5)}
    if (archive := as_7zip(files, tmp_path / "a", "-mm=Deflate64")) is None:
        pytest.skip("7-Zip is not installed")
    with open_collection({"archive": io.BytesIO(archive)}, None, LIMITS) as collection:
        assert {photo.member.path: photo.member.read(LIMITS) for photo in collection.photos} == files
    with pytest.raises(UnreadableSource, match="encrypted"):
        read(as_7zip(files, tmp_path / "b", "-psecret"))


def test_a_zip_of_too_many_files_is_refused_before_its_directory_is_parsed():
    archive = as_zip(images("a b c d"))
    unparsable = archive.replace(b"PK\1\2\x14\x03\x14", b"PK\1\2\x14\x03\xff")
    assert unparsable != archive
    with pytest.raises(UnreadableSource, match="NOVUM_MAX_FILES"):
        read(unparsable, Limits(files=3))


def tar_header(size, kind=tarfile.REGTYPE):
    member = tarfile.TarInfo("a")
    member.size, member.type = size, kind
    return member.tobuf(tarfile.GNU_FORMAT)


@pytest.mark.parametrize(
    ("source", "limits", "cause"),
    [
        ({"t.csv": b"a,b\n" * 9}, {"table_rows": 5}, "NOVUM_MAX_TABLE_ROWS"),
        ({"t.xlsx": as_xlsx([["a"]] * 9)}, {"table_rows": 5}, "NOVUM_MAX_TABLE_ROWS"),
        ({"t.xlsx": as_xlsx([["a"], *[[]] * 5000, [""] * 16000 + ["far"]])}, {}, "NOVUM_MAX_TABLE_CELLS"),
        ({"t.xlsx": as_zip({"xl/sharedStrings.xml": bytes(10**6)})}, {"table_bytes": 10**5}, "NOVUM_MAX_TABLE_BYTES"),
        ({"t.json": b'{"file_name":' + b"[" * 10**6}, {}, "nested too deeply"),
        ({"t.json": b'{"images": [{"file_name": "a"}], "categories": [{}]}'}, {}, "not valid COCO"),
        (tar_header(10**11), {}, "NOVUM_MAX_EXPANSION"),
        (tar_header(10**11, tarfile.GNUTYPE_LONGNAME), {}, "header of"),
        (as_tar({"a/" * 3000 + "b": b""}), {}, "4,096 characters"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_huge_or_hostile_input_is_refused_by_name(source, limits, cause):
    with pytest.raises(UnreadableSource, match=cause):
        read(source, Limits(**limits))


@pytest.mark.parametrize(
    ("export", "choices", "expected"),
    [
        ("camtrap-dp", {}, {"classes": {"Ardea": 10}, "links": 413, "boxes": 10, "events": 1}),
        ("coco-camera-traps", {}, {"images": 21, "boxes": 0, "sizes": [3] * 7}),
        ("ecotaxa", {}, {"images": 8, "sizes": [1, 1, 1, 1, 2, 2], "layout": "EcoTaxa"}),
        ("odk", {}, {"sizes": [1] * 7, "unlabelled": 5, "layout": "ODK Central"}),
        ("odk", {"label_column": "life_form"}, {"sizes": [1, 1, 1, 2], "unlabelled": 7}),
        ("darwin-core", {}, {"images": 0, "links": 4, "layout": "Darwin Core"}),
    ],
)
def test_real_exports_read_rightly(shared, export, choices, expected):
    report = read(shared / "inputs/exports" / export, **choices)[1]
    report["sizes"] = sorted(report["classes"].values())
    assert {key: report[key] for key in expected} == expected


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ("known/fox/1.png known/owl/2.png unknown/3.png", ["fox", "owl", "novel"]),
        ("identified/fox/1.png identified/owl/2.png unidentified/3.png", ["fox", "owl", "novel"]),
        ("w/train/fox/1.png w/train/owl/2.png w/unlabelled/3.png", ["fox", "owl", None]),
        ("fox/day1/1.png fox/day2/2.png unknown/3.png", ["fox", "fox", "novel"]),
        ("_Unknown_species/1.png fox/2.png", ["novel", "fox"]),
    ],
)
def test_known_classes_may_share_a_folder_beside_the_pile(paths, expected):
    assert labels(images(paths)) == expected


def test_a_pile_inside_one_class_costs_the_others_no_photo():
    files = images("fox/1.png owl/2.png owl/unknown/3.png")
    assert "set pile" in read(files)[1]["problem"]
    assert labels(files, pile="unknown") == ["fox", "owl", "novel"]


def test_other_files_make_no_class_of_a_wrapping_folder():
    files = images("photos/fox/1.png photos/owl/2.png") | {"raw/1.cr2": b"", "videos/1.mp4": b""}
    assert labels(files, pile="none")[:2] == ["fox", "owl"]


@pytest.mark.parametrize("wrap", ["", "known/"])
@pytest.mark.parametrize(
    "stray",
    [
        {"README.txt": b"Photos by Ann, 2024\n3.png, is blurred\nhttps://example.org\n"},
        {"species.csv": b"id,species\n1,Hare\n2,Stoat\n"},
        {"sites.csv": b"no,habitat\n2,wood\n3,pond\n"},
        {"old.json": as_coco([("other.png", "hare", None)])},
        {"gallery.json": b'{"images": [{"file_name": "3.png", "caption": "An owl"}]}'},
    ],
    ids=lambda stray: next(iter(stray)),
)
def test_a_stray_document_changes_no_label(wrap, stray):
    photos, report = read(images(f"{wrap}fox/1.png {wrap}owl/1.png {wrap}owl/2.png novel/3.png") | stray)
    assert sorted(photo.given_label for photo in photos if not photo.skipped) == ["fox", "novel", "owl", "owl"]
    assert (report["problem"], report["links"]) == (None, 0)


def test_a_list_of_species_beside_the_labels_labels_no_numbered_photo():
    tables = {"labels.csv": b"file,species\n1.png,fox\n2.png,owl\n", "species.csv": b"id,species\n1,owl\n2,fox\n"}
    assert labels(images("1.png 2.png") | tables)[:2] == ["fox", "owl"]


def test_downloads_named_after_their_observations_take_their_labels():
    table = (
        "id,image_url,species_guess,scientific_name\n11,https://i/1.jpg,heron,Ardea alba\n12,https://i/2.jpg,,Pica\n"
    )
    assert labelled("11.jpg 12.jpg", table) == ["Ardea alba", "Pica"]


def test_a_table_that_cannot_be_joined_does_not_stop_the_plain_layout():
    photos, report = read(images("known/fox/a.png known/owl/a.png") | {"t.csv": b"file,weather\na.png,rain\n"})
    assert [photo.given_label for photo in photos] == ["fox", "owl", None]
    assert "may be known/fox/a.png or" in report["warnings"][0]


def test_class_folders_are_not_given_up_in_silence():
    files = images("fox/a.png owl/b.png")
    results = {"md.json": json.dumps({"images": [{"file": "a.png", "detections": []}]}).encode()}
    assert "set pile" in read(files | results)[1]["problem"]
    assert read(images("cam1/a.png cam2/b.png") | results)[1]["problem"] is None
    with pytest.raises(UnreadableSource, match="set label_column"):
        read(files | {"t.csv": b"file,weather\na.png,rain\nb.png,sun\n"})


def test_a_photo_with_no_row_keeps_a_class_folder_that_the_table_bears_out():
    paths = "fox/a.png fox/b.png fox/c.png owl/d.png unknown/e.png"
    assert labelled(paths, "file,species\na.png,fox\nb.png,\n") == ["fox", None, "fox", "owl", "novel"]
    assert labelled("north/a.png north/b.png unknown/c.png", "file,species\na.png,fox\n") == ["fox", None, "novel"]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("file,label,species\na.png,0,fox\nb.png,1,unknown\n", ["fox", "novel"]),
        ("file,class,common name\na.png,Aves,owl\nb.png,Aves,jay\n", ["owl", "jay"]),
        ("file,class,species\na.png,Aves,owl\nb.png,Aves,jay\n", ["owl", "jay"]),
        ("file,age-class,common name\na.png,adult,owl\nb.png,adult,jay\n", ["owl", "jay"]),
        ("file,animal,species confidence\na.png,owl,0.9\nb.png,jay,0.8\n", ["owl", "jay"]),
        ("file,genus,species\na.png,Parus,unknown\nb.png,NA,blank\n", ["novel", "blank"]),
        ("file,genus,species\na.png,Meles,meles\nb.png,Pica,Pica_pica\n", ["Meles meles", "Pica_pica"]),
        ("file,species,common name\na.png,,Human\nb.png,Pica,Magpie\n", ["Human", "Pica"]),
        ("file,label,taxon\na.png,Kent 1902,Pieris\nb.png,Devon 1911,Pieris\n", ["Pieris", "Pieris"]),
        ("species,photo,habitat photo\nfox,a.png,b.png\n", ["fox", None]),
        ("file,species\na.png,Unknown sp.\nb.png,not identified\n", ["novel", "novel"]),
        ("file,species\na.png,Wolf\nb.png,Wolf spider\n", ["Wolf", "Wolf spider"]),
        ("file,species\na.png,Monarch\nb.png,Monarch larva\n", ["Monarch", "Monarch larva"]),
        ("associatedMedia,species\na.png | b.png,fox\n", ["fox", "fox"]),
        ('photos,species\n"D:\\p\\a.png, D:\\p\\b.png",fox\n', ["fox", "fox"]),
    ],
)
def test_the_label_is_the_one_that_a_person_would_read(table, expected):
    assert labelled("a.png b.png", table) == expected


def test_a_class_that_sounds_like_the_pile_is_named():
    assert "name it in pile" in read(images("a.png") | {"t.csv": b"file,label\na.png,Unknown bird\n"})[1]["warnings"][0]


@pytest.mark.parametrize(
    ("paths", "table", "expected"),
    [
        ("n/may/1.png s/may/1.png", "File,RelativePath,Species\n1.png,s\\may,owl\n1.png,n\\may,fox\n", ["fox", "owl"]),
        ("n/1.png s/2.png", "file,folder,label\n1.png,s,owl\n2.png,s,fox\n", [None, "fox"]),
        ("1/a.png 2/a.png", "file,folder,label\na.png,2,owl\na.png,1,fox\n", ["fox", "owl"]),
        ("all/1.png all/2.png", "file,folder,label\n1.png,cam1,owl\n2.png,cam2,fox\n", ["owl", "fox"]),
    ],
)
def test_a_column_of_folders_completes_the_names(paths, table, expected):
    assert labelled(paths, table) == expected


def test_a_collecting_event_is_no_burst_and_a_position_is_no_site():
    rows = "".join(f"{n}.png,unknown,haul{n // 2},NHM{n},-31.9{n} 115.8 0 5\n" for n in range(4))
    table = f"file,scientificName,eventID,catalogNumber,location\n{rows}".encode()
    photos, report = read(images("0.png 1.png 2.png 3.png") | {"t.csv": table})
    assert (report["sites"], report["events"], evidence(photos)) == (0, 0, [0, 1, 2, 3])


@pytest.mark.parametrize(("event", "groups"), [("Moth night", [0, 1, 2]), ("E17", [0, 0, 1])])
def test_an_outing_is_no_burst(event, groups):
    table = f"file,species,event\na.png,?,{event}\nb.png,?,{event}\nc.png,fox,Bioblitz\n".encode()
    assert evidence(read(images("a.png b.png c.png") | {"t.csv": table})[0]) == groups


def test_a_detector_that_saw_only_a_person_does_not_overrule_a_named_animal():
    person = {"category": "2", "conf": 0.9, "bbox": [0.1, 0.1, 0.2, 0.2]}
    close_up = {"category": "1", "conf": 0.9, "bbox": [0, 0, 1, 1]}
    frames = {"a.png": [person], "b.png": [person, close_up], "c.png": [person]}
    results = json.dumps({"images": [{"file": name, "detections": boxes} for name, boxes in frames.items()]})
    photos, _ = read(images("fox/a.png unknown/b.png unknown/c.png") | {"md.json": results.encode()})
    assert [(p.given_label, p.human) for p in photos] == [("fox", True), ("novel", True), ("human", True)]


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_a_coco_box_drawn_on_the_stored_frame_is_turned_with_it(orientation):
    frame, exif = Image.new("RGB", (800, 400)), Image.Exif()
    frame.paste("red", (500, 40, 660, 200))
    exif[Base.Orientation] = orientation
    content = encoded(frame, "JPEG", exif=exif)
    coco = as_coco([("a.jpg", "fox", [500, 40, 160, 160])], width=800, height=400)
    [photo], _ = read({"a.jpg": content, "coco.json": coco})
    [crop] = decode_boxes(content, [photo.box], 32, LIMITS)
    assert np.abs(crop.mean((0, 1)) - (255, 0, 0)).max() < 15
