"""`novum review` on a folder, with a browser that only notes the link that it is given."""

import csv
import io
import os
import sys
import zipfile
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

import pytest
from processes import Service, eventually, novum
from surveys import as_folder, picture, survey

from novum.app.cli import main

ODD_NAME = os.fsdecode(b"novel/caf\xe9.png" if sys.platform == "linux" else b"novel/cafe.png")


@pytest.fixture
def reviewing(tmp_path, monkeypatch):
    """Return a context that gives a client signed in as the browser would be, the job, and what was printed."""
    browser, link, log = tmp_path / "browser", tmp_path / "link", tmp_path / "log"
    browser.write_text(f'#!/bin/sh\nprintf %s "$1" > "{link}.part" && mv "{link}.part" "{link}"\n')
    browser.chmod(0o700)
    monkeypatch.setenv("BROWSER", str(browser))

    @contextmanager
    def start(*arguments):
        link.unlink(missing_ok=True)
        with log.open("w") as output, novum("review", *arguments, log=output, data_dir=tmp_path / "data") as process:
            eventually(lambda: link.exists() or process.poll() is not None)
            assert link.exists(), log.read_text()
            url = urlsplit(link.read_text())
            [token], [then] = parse_qs(url.fragment).values()
            assert url.hostname == "127.0.0.1"
            assert token not in log.read_text()
            page = {"X-Novum-Page": "1"}
            with Service(base_url=f"http://{url.netloc}", headers=page, timeout=60, trust_env=False) as client:
                client.post("/session", json={"token": token}).raise_for_status()
                job = then.removeprefix("#")
                assert client.wait(job)["status"] == "succeeded"
                yield client, job, log.read_text()

    return start


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_season_is_reviewed_where_it_lies_over_several_sittings(reviewing, tmp_path):
    folder = as_folder(survey(8) | {ODD_NAME: picture("blue", 60)}, tmp_path / "season")
    before = contents(folder)
    with reviewing(folder, "--image-size", 56) as (client, job, said):
        assert "Starting a job" in said
        rows = {row["path"]: row for row in client.get(f"{job}/assignments").json()["assignments"]}
        photos = {path: f"{job}/images/{row['id']}/photo" for path, row in rows.items()}
        assert {client.get(url).status_code for url in photos.values()} == {200}
        decision = {"action": "name", "cluster": rows["novel/blue-0.png"]["label"], "name": "Barred"}
        client.post(f"{job}/decisions", json=decision).raise_for_status()
    assert contents(folder) == before
    stored = b"".join(contents(tmp_path / "data").values())
    assert not any(content in stored for content in before.values())

    (folder / "known/red/0.png").unlink()
    (folder / "known/red/1.png").write_bytes(picture("red", 99))
    (folder / "known/red/2.png").rename(tmp_path / "elsewhere.png")
    (folder / "known/red/2.png").symlink_to(tmp_path / "elsewhere.png")
    with reviewing(folder) as (client, same_job, said):
        assert (same_job, "have changed" in said) == (job, True)
        assert "Barred" in {cluster["name"] for cluster in client.get(f"{job}/clusters").json()["clusters"]}
        index = zipfile.ZipFile(io.BytesIO(client.get(f"{job}/folders.zip").content)).read("index.csv").decode()
        left_out = {row["path"]: row["left_out"] for row in csv.DictReader(io.StringIO(index)) if not row["file"]}
        assert len(left_out) == 3
        for number, reason in enumerate(["No such file", "changed", "a link"]):
            reply = client.get(photos[path := f"known/red/{number}.png"])
            assert (reply.status_code, reason in reply.json()["detail"], reason in left_out[path]) == (410, True, True)
            assert client.get(photos[path].replace("/photo", "/thumbnail")).status_code == 200

    with reviewing(folder, "--new") as (client, new_job, _):
        assert new_job != job
        assert client.get(new_job).json()["options"]["image_size"] == 56

    with reviewing(folder, "--image-size", 56) as (client, latest, said):
        assert (latest, "have changed" in said) == (new_job, False)
        folder.rename(tmp_path / "unplugged")
        assert "not there any more" in client.get(photos["known/red/3.png"]).json()["detail"]
        (tmp_path / "unplugged").rename(folder)
        before = contents(folder)
        assert [client.delete(each).status_code for each in (job, new_job)] == [204, 204]
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("name", "complaint"), [("absent", "not a folder"), ("empty", "no usable image"), ("classes", "known as the pile")]
)
def test_a_folder_that_cannot_be_used_is_refused_in_the_terminal(tmp_path, name, complaint):
    (tmp_path / "empty").mkdir()
    as_folder({"fox/a.png": picture("red"), "hare/b.png": picture("green")}, tmp_path / "classes")
    with pytest.raises(SystemExit, match=complaint):
        main(["review", str(tmp_path / name), "--no-browser"])
