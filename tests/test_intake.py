import io
import tarfile
import unicodedata
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from surveys import as_folder, as_tar, as_zip, encoded, picture

from novum.intake.collection import open_collection
from novum.intake.errors import UnreadableFile, UnreadableSource
from novum.intake.images import decode
from novum.intake.limits import Limits

PLAIN = {"known/Épeire, 🕷/a.png": b"a", "known/fox/day 2/b.png": b"b", "novel/c.png": b"c", "unlabelled/d.png": b"d"}
LABELS = ["fox", "Épeire, 🕷", "novel", None]


def read(source, role="archive", **limits):
    source = io.BytesIO(source) if isinstance(source, bytes) else source
    with open_collection({role: source}, None, Limits(**limits)) as collection:
        collection.contents = {}
        for photo in collection.photos:
            try:
                collection.contents[photo.member.path] = photo.member.read(collection.limits)
            except UnreadableFile as error:
                photo.skipped = str(error)
        return collection


def labels(source, role="archive"):
    return [photo.given_label for photo in read(source, role).photos]


@pytest.mark.parametrize("kind", ["zip", "folder", "", "gz", "bz2", "xz", "zst"])
def test_every_kind_of_source_reads_the_same(kind, tmp_path):
    source = as_zip(PLAIN) if kind == "zip" else as_folder(PLAIN, tmp_path) if kind == "folder" else as_tar(PLAIN, kind)
    assert read(source).contents == PLAIN
    assert labels(source) == LABELS


@pytest.mark.parametrize(
    "rename",
    [
        lambda path: f"./Season 1/photos/{path}",
        lambda path: f"Novel/{path}",
        lambda path: path.replace("known", "KNOWN").replace("unlabelled", "Unlabeled").replace("novel", "Novel"),
        lambda path: path.replace("/", "\\"),
        lambda path: unicodedata.normalize("NFD", path),
    ],
)
def test_wrapping_case_and_spelling_change_no_label(rename):
    assert labels(as_zip({rename(path): content for path, content in PLAIN.items()})) == LABELS


def test_a_zip_name_in_utf8_without_its_flag_is_read_as_utf8():
    assert labels(as_zip({"known/XX/a.png": b""}).replace(b"XX", "é".encode())) == ["é"]


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["cat/1", "dog/2"], ["cat", "dog"]),
        (["all/known/cat/1", "all/known/dog/day/2", "all/readme"], ["cat", "dog", None]),
        (["wrap/cat/1", "wrap/cat/2"], ["cat", "cat"]),
        (["cat/1", "cat/2", "cat/more/3"], ["cat", "cat", "cat"]),
    ],
)
def test_an_archive_of_known_classes_may_be_wrapped(paths, expected):
    assert labels(as_zip(dict.fromkeys(paths, b"")), "known") == expected


def test_folders_that_differ_in_case_are_one_class_and_a_plus_joins_classes():
    folders = ["Fox/1", "Fox/2", "fox /3", "badger/4", "fox+Badger/5", "C++/6"]
    collection = read(as_zip({f"known/{folder}": b"" for folder in folders}))
    assert {photo.member.path[-1]: photo.classes for photo in collection.photos} == {
        **dict.fromkeys("123", ("Fox",)),
        "4": ("badger",),
        "5": ("Fox", "badger"),
        "6": ("C++",),
    }
    assert collection.warnings == ['The folder "fox " was read as the class "Fox".']


def test_system_files_are_counted_and_strays_are_skipped():
    clutter = ["__MACOSX/known/fox/._b.png", "known/.DS_Store", "novel/Thumbs.db", "known/loose.png", "other/e.png"]
    collection = read(as_zip(PLAIN | dict.fromkeys(clutter, b"")))
    assert collection.system_files == 3
    assert [photo.member.path for photo in collection.photos if photo.skipped] == clutter[3:]


name = st.text(st.characters(exclude_categories=["Cs", "Cc"], exclude_characters="/\\.@~"), min_size=1, max_size=6)


@given(st.sets(st.tuples(st.sampled_from(["known", "novel", "other"]), name, name), min_size=1), st.booleans())
def test_each_file_in_is_one_photo_out(paths, zipped):
    files = {"/".join(parts): b"x" for parts in paths}
    found = [photo.member.path for photo in read((as_zip if zipped else as_tar)(files)).photos]
    assert found == sorted(unicodedata.normalize("NFC", path) for path in files)


def test_links_are_skipped_and_never_followed(tmp_path):
    secret = as_folder({"secret.png": b"secret"}, tmp_path) / "secret.png"
    folder = as_folder(PLAIN, tmp_path / "survey")
    (folder / "novel/link.png").symlink_to(secret)
    (folder / "novel/second-name.png").hardlink_to(folder / "novel/c.png")
    with tarfile.open(tmp_path / "survey.tar", "w") as archive:
        archive.add(folder, ".")
    for source in (folder, tmp_path / "survey.tar"):
        collection = read(source)
        assert collection.contents == PLAIN | {"novel/second-name.png": b"c"}
        assert ["link" in photo.skipped for photo in collection.photos if photo.skipped] == [True]


def test_a_tar_that_ends_in_a_zip_is_a_tar():
    assert labels(as_tar({"known/fox/a.png": b"a", "z.zip": as_zip(PLAIN)})) == ["fox", None]


@pytest.mark.parametrize(
    "archive",
    [
        as_zip(PLAIN)[:-30],
        as_tar({"novel/a": b"a", "novel/b": b"b"})[:1024],
        as_tar({"novel/a": picture("red")}, "gz")[:-99],
    ],
    ids=["zip", "tar", "gzip"],
)
def test_a_cut_off_archive_is_refused(archive):
    with pytest.raises(UnreadableSource, match="cut off"):
        read(archive)


def test_one_damaged_member_spoils_no_other():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("novel/a.png", b"first")
        archive.writestr("novel/b.png", b"second")
    assert read(file.getvalue().replace(b"first", b"worst")).contents == {"novel/b.png": b"second"}


@pytest.mark.parametrize("pack", [as_zip, lambda files: as_tar(files, "xz")])
@pytest.mark.parametrize("limit", [{"files": 3}, {"unpacked_bytes": 3}])
def test_a_source_past_a_limit_is_refused(pack, limit):
    with pytest.raises(UnreadableSource, match="limit of"):
        read(pack(PLAIN), **limit)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "table",
    [
        "path,label\nnovel/é.png,Épeire\nnovel/b.png,fox\n",
        "Season 1;\r\n\r\nLabel ; PATH\r\nÉpeire;novel\\é.png\r\n;\r\nfox;./NOVEL/B.PNG\r\n",
        'note\tpath\tlabel\n"a, b; c"\tnovel/é.png\tÉpeire\n\tnovel/b.png\t fox ',
    ],
)
def test_truth_reads_as_people_save_it(table, encoding):
    collection = read(as_zip({"w/novel/é.png": b"", "w/novel/b.png": b"", "w/Truth.CSV": table.encode(encoding)}))
    assert ([photo.truth for photo in collection.photos], collection.warnings) == (["fox", "Épeire"], [])


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("a,b\n1,2", "no header"),
        ("path,label\nnovel/a,x\nnovel/a,y", "two labels"),
        ("path,label\nb,x", "name no file"),
    ],
)
def test_a_truth_table_that_does_not_fit_is_named(table, cause):
    collection = read(as_zip({"novel/a": b"", "truth.csv": table.encode()}))
    assert collection.photos[0].truth is None
    assert cause in collection.warnings[0]


def test_images_come_out_upright():
    upright = Image.linear_gradient("L").convert("RGB")
    exif = Image.Exif()
    exif[0x0112] = 6
    sideways = encoded(upright.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif)
    assert np.abs(decode(sideways, 32, Limits()).astype(int) - decode(encoded(upright), 32, Limits())).mean() < 2


def test_a_narrow_band_of_16_bits_is_stretched():
    band = Image.fromarray(np.linspace(7000, 8000, 64, dtype=np.uint16).reshape(8, 8))
    assert np.ptp(decode(encoded(band), 8, Limits())) == 255


def test_transparency_hides_the_colour_under_it():
    assert decode(encoded(Image.new("RGBA", (4, 4), (255, 0, 0, 0))), 4, Limits()).min() == 255


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"notes", "not a JPEG"),
        (encoded(Image.effect_noise((30, 30), 50), "JPEG")[:-200], "cut-off"),
        (encoded(Image.new("L", (40, 40))), "limit is 1,000"),
    ],
    ids=["empty", "text", "cut", "large"],
)
def test_a_file_that_is_no_usable_image_gives_its_reason(content, reason):
    with pytest.raises(UnreadableFile, match=reason):
        decode(content, 8, Limits(pixels=1000))


def test_awkward_real_images_all_decode(shared):
    files = [path for path in (shared / "inputs/images").iterdir() if path.suffix != ".md"]
    pixels = {path.name: decode(path.read_bytes(), 64, Limits()).astype(int) for path in files}
    assert {image.shape for image in pixels.values()} == {(64, 64, 3)}
    for turn in range(2, 9):
        assert np.abs(pixels[f"orientation-{turn}.jpg"] - pixels["orientation-1.jpg"]).mean() < 4
    assert (pixels["png-grey16-thermal.png"] == pixels["tiff-grey16-thermal.tiff"]).all()
    assert (pixels["tiff-multipage.tiff"] == (0, 128, 0)).all()
