"""The default method as users meet it: through the API and the command, with the real encoder."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from PIL import Image
from processes import serving
from surveys import as_folder, as_zip, encoded, picture, survey

SMALL = {"image_size": 56}
MISFILED = {
    "known/red/wrong.png": ("green", "known", "green"),
    "known/green/wrong.png": ("blue", "novel", None),
    "novel/wrong.png": ("red", "known", "red"),
}
FILES = survey(30) | {path: picture(colour, 100) for path, (colour, *_) in MISFILED.items()}
FILES |= {
    "unlabelled/red.png": picture("red", 101),
    "known/red+green/either.png": picture("green", 102),
    "known/green/copy.png": FILES["known/red/0.png"],
}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with serving(data_dir=tmp_path_factory.mktemp("service")) as service:
        yield service


@pytest.fixture(scope="module")
def job(service):
    job = service.submit(as_zip(FILES), **SMALL)
    assert service.wait(job)["status"] == "succeeded"
    return job


def by_path(service, job):
    return {row["path"]: row for row in service.get(f"{job}/assignments").json()["assignments"]}


def stored_features(service):
    with closing(sqlite3.connect(service.data_dir / "database/novum.db")) as database:
        return database.execute("SELECT count(*) FROM features").fetchone()[0]


def test_it_counts_the_novel_classes_and_says_where_their_images_were(service, job):
    assert service.get(job).json()["options"]["method"] == "noise-aware"
    larger, smaller = service.get(f"{job}/clusters").json()["clusters"]
    assert (larger["size"], smaller["size"]) == (31, 30)
    assert [(folder["given_label"], folder["images"]) for folder in larger["folders"]] == [("novel", 30), ("green", 1)]
    assert all("yellow" in image["path"] for image in smaller["typical"] + smaller["doubtful"])
    assert {neighbour["label"] for neighbour in larger["nearest_known"]} == {"red", "green"}


def test_corrections_are_the_misfiled_images_surest_first(service, job):
    corrections = service.get(f"{job}/corrections").json()["corrections"]
    assert {row["path"]: (row["given_label"], row["label"]) for row in corrections} == {
        "known/red/wrong.png": ("red", "green"),
        "known/green/wrong.png": ("green", "novel-1"),
        "known/green/copy.png": ("green", "red"),
        "novel/wrong.png": ("novel", "red"),
    }
    assert corrections == sorted(corrections, key=lambda row: -row["confidence"])
    confusions = service.get(f"{job}/metrics").json()["confusions"]
    assert ("green", "red", 1) in {(each["label"], each["given_label"], each["images"]) for each in confusions}


def test_an_unlabelled_image_and_a_set_get_a_class_and_no_correction(service, job):
    rows = by_path(service, job)
    verdicts = [
        (rows[path]["label"], rows[path]["corrected"]) for path in ("unlabelled/red.png", "known/red+green/either.png")
    ]
    assert verdicts == [("red", False), ("green", False)]


def test_copies_with_different_labels_are_reported(service, job):
    [copies] = service.get(f"{job}/duplicates").json()["duplicates"]
    assert [copy["path"] for copy in copies] == ["known/green/copy.png", "known/red/0.png"]


def test_unusual_images_come_first(service, job):
    page = service.get(f"{job}/unusual", params={"limit": 5}).json()
    most = sorted((row["unusualness"] for row in by_path(service, job).values()), reverse=True)
    assert [row["unusualness"] for row in page["unusual"]] == most[:5]


def test_the_tree_gives_coarser_and_finer_groups(service, job):
    def groups(count):
        return service.get(f"{job}/groups", params={"count": count}).json()["groups"]

    assert [group["size"] for group in groups(1)] == [61]
    assert [group["clusters"] for group in groups(2)] == [["novel-1"], ["novel-2"]]
    for group in groups(3):
        assert service.get(f"{job}/assignments", params={"leaf": group["leaves"]}).json()["total"] == group["size"] < 32
    assert service.get(f"{job}/groups", params={"count": 62}).status_code == 422


@pytest.mark.parametrize(("folder", "verdict"), [("novel", ("unassigned", None)), ("known/blank", ("known", "blank"))])
def test_blank_frames_are_no_novel_class_but_may_be_a_known_one(service, folder, verdict):
    rng = np.random.default_rng(0)
    frames = [encoded(Image.fromarray(rng.integers(i, i + 6, (96, 96, 3), np.uint8))) for i in range(20)]
    blanks = {f"{folder if i > 2 else 'novel'}/dark-{i}.png": frame for i, frame in enumerate(frames)}
    job = service.submit(as_zip(survey(30) | blanks), **SMALL)
    service.wait(job)
    rows = by_path(service, job)
    assert {(rows[path]["kind"], rows[path]["label"]) for path in blanks} == {verdict}
    assert [cluster["size"] for cluster in service.get(f"{job}/clusters").json()["clusters"]] == [30, 30]


def test_only_the_operator_names_other_encoders(service):
    reply = service.post("/jobs", content=as_zip({}), params={"encoder": "/some/folder"})
    assert (reply.status_code, "NOVUM_ENCODERS" in reply.json()["detail"]) == (422, True)


def test_features_are_shared_and_go_with_the_last_job_that_uses_them(service, job):
    before = stored_features(service)
    extra = survey(5) | {"novel/extra.png": picture("blue", 200)}
    first, second = (service.submit(as_zip(extra), **SMALL) for _ in range(2))
    service.wait(second)
    assert stored_features(service) == before + 1
    service.delete(first)
    assert stored_features(service) == before + 1
    service.delete(second)
    assert stored_features(service) == before


WATCHED = """
import json, sys
seen = []
sys.addaudithook(lambda event, _: event.startswith(("socket.connect", "socket.getaddr")) and seen.append(event))
from novum.app.cli import main
main(sys.argv[1:])
print(json.dumps({"connections": seen, "loaded": [name for name in sys.modules if sys.modules[name]]}))
"""


def test_the_command_agrees_with_the_service_and_talks_to_nobody(service, job, tmp_path):
    source = as_folder(FILES, tmp_path / "photos")
    environment = {name: value for name, value in os.environ.items() if name != "CI"}  # CI silences some senders.
    command = [sys.executable, "-c", WATCHED, "discover", source, "--out", tmp_path, "--image-size=56"]
    for _ in ("encodes", "reuses"):
        watched = json.loads(subprocess.check_output(command, env=environment).splitlines()[-1])
        assert watched["connections"] == []
        assert "openvino_telemetry" not in watched["loaded"]
        assert (tmp_path / "assignments.csv").read_bytes() == service.get(f"{job}/assignments.csv").content
    assert len((tmp_path / "corrections.csv").read_text().splitlines()) == 1 + 4
