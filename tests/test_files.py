"""Files, in a local folder and in S3."""

import io
import random
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, strategies
from surveys import as_tar, as_zip

from novum.intake.archives import list_members
from novum.intake.limits import Limits
from novum.store.files import Files, StorageUnavailable
from novum.store.ranges import BLOCK, RangedFile

NOISE = random.Random(0).randbytes(40 * BLOCK + 5)
PHOTOS = {f"{i}.jpg": NOISE[i * 50_000 : (i + 1) * 50_000] for i in range(200)}


@pytest.fixture(params=["local", "s3"])
def files(request, tmp_path):
    url = request.getfixturevalue("s3")["storage_url"] if request.param == "s3" else (tmp_path / "files").as_uri()
    return Files(url, tmp_path)


def counted(content):
    lengths = []

    def fetch(start, length):
        lengths.append(length)
        return content[start : start + length]

    return io.BufferedReader(RangedFile(fetch, len(content)), 2**13), lengths


def test_files_are_stored_read_and_deleted(files, tmp_path):
    (tmp_path / "upload").write_bytes(NOISE)
    files.adopt("p/a/large", tmp_path / "upload")
    files.put("p/a/pieces", iter([b"one ", b"two"]))
    files.put("p/ab/empty", b"")
    assert files.get("p/a/large") == NOISE
    assert files.get("p/a/pieces", 4, 100) == files.get("p/a/pieces", 4) == b"two"
    with files.open("p/ab/empty") as empty:
        assert empty.read() == b""
    files.delete_folder("p/a")
    files.delete("p/never")
    assert files.keys("p") == ["p/ab/empty"]
    for read in (files.get, files.open):
        with pytest.raises(FileNotFoundError):
            read("p/a/large")


def test_a_large_file_goes_to_s3_in_no_more_parts_than_it_takes(s3, tmp_path, monkeypatch):
    monkeypatch.setattr("novum.store.files.MOST_PARTS", 2)  # The smallest parts would make three.
    files = Files(s3["storage_url"], tmp_path)
    (tmp_path / "upload").write_bytes(NOISE)
    files.adopt("p/file", tmp_path / "upload")
    files.put("p/pieces", iter([NOISE[:BLOCK], NOISE[BLOCK:]]), len(NOISE))
    for key in ("p/file", "p/pieces"):
        assert files.store.head(key)["e_tag"].strip('"').endswith("-2")
        assert files.get(key) == NOISE


@pytest.mark.parametrize("pack", [as_zip, as_tar])
def test_threads_read_a_stored_archive_together(files, pack):
    files.put("p/archive", pack(PHOTOS))
    with files.open("p/archive") as archive, ThreadPoolExecutor(8) as pool:
        members = list_members(archive, io.BytesIO, Limits())
        assert dict(pool.map(lambda member: (member.path, member.read(Limits())), members)) == PHOTOS


@given(strategies.lists(strategies.tuples(strategies.integers(0, 42 * BLOCK), strategies.integers(-1, 20 * BLOCK))))
def test_a_ranged_file_reads_as_a_plain_one(reads):
    ranged, _ = counted(NOISE)
    for start, length in reads[:5]:
        ranged.seek(start)
        assert ranged.read(length) == NOISE[start : None if length < 0 else start + length]


def test_one_photo_costs_few_bytes_and_all_of_them_few_requests():
    file, lengths = counted(as_zip(PHOTOS))
    archive = zipfile.ZipFile(file)
    assert archive.read("100.jpg") == PHOTOS["100.jpg"]
    assert sum(lengths) <= 5 * BLOCK
    assert {name: archive.read(name) for name in PHOTOS} == PHOTOS
    assert len(lengths) <= 12


def test_an_outage_is_not_taken_for_a_damaged_photo(s3, s3_server, tmp_path):
    files = Files(s3["storage_url"], tmp_path)
    files.put("p/archive", as_zip(PHOTOS))
    with files.open("p/archive") as archive:
        photo = list_members(archive, io.BytesIO, Limits())[100]
        with s3_server.down(), pytest.raises(StorageUnavailable):
            photo.read(Limits())
        assert photo.read(Limits()) == PHOTOS[photo.path]
