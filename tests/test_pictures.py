"""Thumbnails, photos and progress events, through HTTP."""

import io
import json
import sqlite3
from contextlib import ExitStack, closing
from itertools import chain, pairwise

import numpy as np
import pytest
from PIL import ExifTags, Image
from processes import serving
from surveys import QUICK_HPDN, as_7zip, as_coco, as_tar, as_zip, encoded, picture, survey
from transport import key_for

SMALL = {"image_size": 56}
SECRET = b"near the old oak"


def sideways(blue=255):
    """Upright it is 1,800 by 2,400, with a red top and a blue bottom. It is stored on its side, with a place."""
    upright = Image.new("RGB", (1800, 2400), (0, 0, blue))
    upright.paste("red", (0, 0, 1800, 1000))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = SECRET.decode()
    return encoded(upright.rotate(90, expand=True), "JPEG", exif=exif, comment=SECRET, xmp=SECRET, icc_profile=SECRET)


FILES = survey(6) | {"novel/tall é.jpg": sideways(), "novel/broken.jpg": b"?"}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with serving(data_dir=tmp_path_factory.mktemp("service")) as service:
        yield service


def finished(service, archive, **options):
    job = service.submit(archive, **options or SMALL)
    assert service.wait(job)["status"] == "succeeded"
    return job


def images(service, job):
    """Return the address of each path's pictures."""
    return {row["path"]: f"{job}/images/{row['id']}" for row in service.get(f"{job}/assignments").json()["assignments"]}


def look(reply):
    """Return a picture's size, and the strongest channel at its top and at its bottom."""
    assert reply.headers["Content-Type"] == "image/jpeg", reply.text
    image = Image.open(io.BytesIO(reply.content))
    assert SECRET not in reply.content
    assert not image.getexif()
    return image.size, "".join("RGB"[np.argmax(row.mean(0))] for row in np.asarray(image)[[2, -3]])


@pytest.mark.parametrize(("options", "blue"), [(SMALL, 250), (QUICK_HPDN, 240)], ids=["default", "hpdn"])
def test_a_thumbnail_is_upright_and_says_nothing_of_the_place(service, options, blue):
    found = images(service, finished(service, as_zip(FILES | {"novel/tall é.jpg": sideways(blue)}), **options))
    reply = service.get(f"{found['novel/tall é.jpg']}/thumbnail")
    assert look(reply) == ((192, 256), "RB")
    assert reply.headers["Cache-Control"].startswith("private, max-age=")
    assert look(service.get(f"{found['known/red/0.png']}/thumbnail"))[0] == (48, 48)


@pytest.mark.parametrize("kind", ["zip", "Deflate64", "", "gz"], ids=lambda kind: kind or "tar")
def test_a_photo_comes_from_any_kind_of_archive(service, kind, tmp_path):
    if kind == "Deflate64":
        archive = as_7zip(FILES, tmp_path, "-mm=Deflate64") or pytest.skip("7-Zip is not installed")
    else:
        archive = as_zip(FILES) if kind == "zip" else as_tar(FILES, kind)
    found = images(service, finished(service, archive))
    assert look(service.get(f"{found['novel/tall é.jpg']}/photo")) == ((1200, 1600), "RB")


def test_a_photo_comes_from_s3(s3, postgres, tmp_path):
    with serving(data_dir=tmp_path, database_url=postgres, **s3) as service:
        for archive in (as_zip(FILES), as_tar(FILES, "zst")):
            job = finished(service, archive)
            tall = images(service, job)["novel/tall é.jpg"]
            assert [look(service.get(f"{tall}/{view}"))[1] for view in ("thumbnail", "photo")] == ["RB", "RB"]
        assert np.load(io.BytesIO(service.get(f"{job}/features.npz").content))["ids"].shape == (25,)
        assert service.get(f"{job}/images/%00/thumbnail").status_code == 404


def test_a_photo_comes_from_the_inbox(service):
    for number, content in enumerate([sideways(), *(picture("green", i) for i in range(4))]):
        fields = {"external_id": number, "label": "hare" if number else "fox"}
        service.post("/inbox", data=fields, files={"images": (f"{number}.jpg", content)}).raise_for_status()
    job = service.post("/jobs", params=SMALL | {"inbox": True}).headers["Location"]
    assert service.wait(job)["status"] == "succeeded"
    [tall] = (url for path, url in images(service, job).items() if path.endswith("0.jpg"))
    assert look(service.get(f"{tall}/photo")) == ((1200, 1600), "RB")


def test_a_box_shows_its_own_part_of_the_frame(service):
    boxes = [("tall.jpg", "fox", [100, 100, 600, 600]), ("tall.jpg", "unknown", [100, 1200, 600, 600])]
    others = {f"{i}.png": picture("green", i) for i in range(4)}
    coco = as_coco([*boxes, *((name, "hare", None) for name in others)], width=1800, height=2400)
    job = finished(service, as_zip({"tall.jpg": sideways(), "coco.json": coco, **others}))
    top, bottom = (row["id"] for row in service.get(f"{job}/assignments").json()["assignments"] if row["box"])
    assert look(service.get(f"{job}/images/{top}/thumbnail")) == ((256, 256), "RR")
    assert look(service.get(f"{job}/images/{bottom}/photo")) == ((600, 600), "BB")
    assert look(service.get(f"{job}/images/{bottom}/photo", params={"frame": True})) == ((1200, 1600), "RB")


def test_a_later_round_shows_the_photos_of_a_parent_that_is_gone(service):
    parent = finished(service, as_tar(FILES | {"novel/tall é.jpg": sideways(230)}, "gz"))
    child = finished(service, as_zip({"new.png": picture("blue", 50)}), parent=parent.rpartition("/")[2])
    service.delete(parent).raise_for_status()
    found = images(service, child)
    for view in ("thumbnail", "photo"):
        assert look(service.get(f"{found['novel/tall é.jpg']}/{view}"))[1] == "RB"
        assert look(service.get(f"{found['new.png']}/{view}"))[0] == (48, 48)


def test_what_has_no_picture_says_why_and_other_projects_see_nothing(service):
    job = finished(service, as_zip(FILES))
    found = images(service, job)
    stranger = key_for(service, "other", "read")
    for view in ("thumbnail", "photo"):
        assert "skipped" in service.get(f"{found['novel/broken.jpg']}/{view}").json()["detail"]
        assert service.get(f"{job}/images/nothing/{view}").status_code == 404
        url = f"{found['known/red/0.png']}/{view}"
        assert service.get(url, headers=stranger).status_code == 404
        assert service.get(url, headers={"Authorization": ""}).status_code == 401


def test_a_thumbnail_goes_with_the_last_job_that_shows_it(service):
    def stored():
        with closing(sqlite3.connect(service.data_dir / "database/novum.db")) as database:
            count = database.execute("SELECT count(*) FROM thumbnails").fetchone()[0]
        return count, len(list(service.data_dir.rglob("unpacked-*")))

    finished(service, as_zip(FILES))
    thumbnails, unpacked = stored()
    first, second = (finished(service, as_tar(FILES | {"novel/own.png": picture("red", 77)}, "xz")) for _ in range(2))
    assert stored() == (thumbnails + 1, unpacked + 2)
    service.delete(first).raise_for_status()
    assert service.get(f"{images(service, second)['novel/own.png']}/thumbnail").status_code == 200
    service.delete(second).raise_for_status()
    assert stored() == (thumbnails, unpacked)


def events(reply):
    assert reply.headers["Content-Type"].startswith("text/event-stream")
    return (json.loads(line.removeprefix("data:")) for line in reply.iter_lines() if line.startswith("data:"))


def test_events_follow_a_job_to_its_end(service):
    job = service.submit(as_zip(FILES), **QUICK_HPDN)
    with service.stream("GET", f"{job}/events") as reply:
        states = list(events(reply))
    assert states[0]["status"] in ("queued", "running")
    assert all(earlier != later for earlier, later in pairwise(states))
    assert states[-1] == service.get(job).json()
    assert states[-1]["status"] == "succeeded"
    assert list(events(service.get(f"{job}/events"))) == states[-1:]
    assert service.get("/jobs/nothing/events").status_code == 404
    assert service.get(f"{job}/events", headers=key_for(service, "default", "submit")).status_code == 404


def test_open_streams_hold_up_neither_other_requests_nor_the_shutdown(tmp_path, redis):
    """With a broker and no worker, the jobs stay queued. There are more streams than threads or connections."""
    with serving(data_dir=tmp_path, broker_url=redis) as service, ExitStack() as stack:
        deleted, job = service.submit(as_zip(FILES)), service.submit(as_zip(FILES))
        urls = [f"{deleted}/events", *[f"{job}/events"] * 60]
        streams = [events(stack.enter_context(service.stream("GET", url))) for url in urls]
        assert {next(stream)["status"] for stream in streams} == {"queued"}
        service.delete(deleted).raise_for_status()
        assert all(state["status"] in ("queued", "cancelled") for state in streams[0])

        service.process.terminate()
        assert all(state["status"] == "queued" for state in chain(*streams[1:]))  # One that is cut off would raise.
