"""The client, `novum submit`, and the worked example in the docs."""

import csv
import io
import json
import os
import re
import subprocess
import sys
import tarfile
import threading
from pathlib import Path
from wsgiref.simple_server import make_server

import pytest
from hypothesis import given
from hypothesis import strategies as st
from processes import KEY, NOVUM, free_port, program, serving
from surveys import as_folder, picture, survey
from transport import bad_link, key_for, problem, stored_files

from novum.app.cli import main
from novum.app.client import Client, NovumError
from novum.app.packing import Packed

FILES = {"a/1.jpg": bytes(range(256)) * 5, "a/empty": b"", f"{'ü' * 120}/2.jpg": b"x" * 512}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with serving(data_dir=tmp_path_factory.mktemp("service")) as service:
        yield service


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    folder = as_folder(FILES, tmp_path_factory.mktemp("folder"))
    (folder / "link").symlink_to("a/1.jpg")
    return Packed(folder)


@pytest.fixture(autouse=True)
def own_notes(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")


def read_table(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))


def test_a_folder_is_sent_as_a_tar_that_follows_no_link(packed):
    with tarfile.open(fileobj=io.BytesIO(b"".join(packed.read(0, packed.size)))) as tar:
        assert {member.name: tar.extractfile(member).read() for member in tar if member.isfile()} == FILES
        assert tar.getmember("link").issym()


@given(st.data())
def test_a_folder_can_be_resumed_at_any_byte(packed, data):
    cut = data.draw(st.integers(0, packed.size))
    assert b"".join([*packed.read(0, cut), *packed.read(cut, packed.size)]) == b"".join(packed.read(0, packed.size))


def test_the_client_loads_nothing_of_the_server():
    script = "import sys, novum.app.client; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout.split()
    assert {"fastapi", "sqlalchemy", "numpy", "pydantic", "PIL"}.isdisjoint(loaded)


def test_an_upload_goes_on_after_a_dropped_link_and_in_a_later_run(service, tmp_path):
    source, size, reports = tmp_path / "file", 40_000_000, []
    source.write_bytes(os.urandom(size))

    def interrupt(sent, _):
        if sent > size * 3 / 4:
            raise KeyboardInterrupt

    with bad_link(service, [2_000_000, 4_000_000]) as link:
        with Client(link.url, KEY) as client, pytest.raises(KeyboardInterrupt):
            client.upload(source, interrupt)
        with Client(link.url, KEY) as client:
            upload = client.upload(source, lambda sent, _: reports.append(sent))
            assert (link.cuts, reports[0] > 0, reports[-1]) == ([], True, size)
            assert client.upload(source) == upload
            source.write_bytes(b"other")
            assert service.get(f"/uploads/{client.upload(source)}").json()["size"] == 5


def test_submit_downloads_the_results_and_a_second_run_finds_the_same_job(service, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("NOVUM_API_KEY", KEY)
    files = {path: content for path, content in survey().items() if path != "truth.csv"}
    source, out = as_folder(files, tmp_path / "photos"), tmp_path / "out"

    def submit(*words):
        main(["submit", *map(str, words), "--url", str(service.base_url), "--out", str(out)])
        return json.loads((out / "result.json").read_bytes())

    before = stored_files(service)
    first = submit(source / "known", source / "novel", "--image-size", 56)
    assert [cluster["size"] for cluster in first["clusters"]] == [12, 12]
    assert len(read_table(out / "assignments.csv")) == len(files)
    assert "<html" in (out / "report.html").read_text()
    assert submit(source / "known", source / "novel", "--image-size", 56)["id"] == first["id"]

    second = submit(as_folder({"1.png": picture("red", 50)}, tmp_path / "more"), "--parent", first["id"])
    assert (second["parent_id"], second["name"], second["options"]["image_size"]) == (first["id"], "more", 56)
    assert len(read_table(out / "assignments.csv")) == len(files) + 1

    service.delete(f"/jobs/{first['id']}").raise_for_status()
    inherited = service.get(f"/jobs/{second['id']}/assignments").json()["assignments"][0]
    assert service.get(f"/jobs/{second['id']}/images/{inherited['id']}/photo").status_code == 200
    service.delete(f"/jobs/{second['id']}").raise_for_status()
    assert stored_files(service) == before

    monkeypatch.setenv("NOVUM_API_KEY", key_for(service, "default", "submit")["Authorization"].split()[1])
    assert submit(tmp_path / "more", "--image-size", 56) == second
    assert "may only submit" in capsys.readouterr().out


def test_submit_starts_a_failed_job_anew(service, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("NOVUM_API_KEY", KEY)
    source = as_folder({"notes.txt": b"no photos"}, tmp_path / "photos")
    for _ in range(2):
        with pytest.raises(SystemExit, match="no usable image"):
            main(["submit", str(source), "--url", str(service.base_url), "--out", str(tmp_path / "out")])
    assert len(set(capsys.readouterr().out.splitlines())) == 2


@pytest.mark.parametrize(
    ("key", "words", "cause"),
    [
        ("", [], "Set NOVUM_API_KEY"),
        ("wrong", [], "wrong or revoked"),
        (KEY, ["--url", "novum"], "https://"),
        (KEY, ["--out", "photos/results"], "inside the source"),
        (KEY, ["--seed", "x"], "seed"),
        (KEY, ["--parent", "0"], "no job"),
    ],
)
def test_submit_refuses_a_slip_before_it_uploads(service, tmp_path, monkeypatch, key, words, cause):
    monkeypatch.setenv("NOVUM_API_KEY", key)
    monkeypatch.chdir(as_folder({"photos/1.png": b""}, tmp_path))
    before = service.get("/uploads").json()
    with pytest.raises(SystemExit, match=cause):
        main(["submit", "photos", "--url", str(service.base_url), *words])
    assert service.get("/uploads").json() == before


def test_an_address_that_has_never_answered_is_not_waited_for():
    with Client(f"http://127.0.0.1:{free_port()}", KEY) as client, pytest.raises(NovumError, match="does not answer"):
        client.get("/jobs")


def test_a_networks_sign_in_page_is_not_saved_as_an_export(tmp_path):
    def portal(_, start_response):
        start_response("200 OK", [("Content-Type", "text/html")])
        return [b"<p>Sign in to the network"]

    (earlier := tmp_path / "assignments.csv").write_text("path,label")
    with make_server("127.0.0.1", 0, portal) as server, Client(f"http://127.0.0.1:{server.server_port}", KEY) as client:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with pytest.raises(NovumError, match="web page"):
            client.download("1", earlier.name, tmp_path)
    assert earlier.read_text() == "path,label"


def test_the_field_app_of_the_docs_runs_as_written(service, tmp_path):
    program("curl"), program("jq")
    page = (Path(__file__).parents[1] / "docs/field-app.md").read_text()
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    shell, python = ("".join(code for kind, code in blocks if kind == language) for language in ("sh", "python"))
    as_folder(survey(), tmp_path / "season")
    photos = {"first.jpg": picture("blue", 50), "second.jpg": picture("blue", 51), "third.jpg": picture("red", 50)}
    as_folder(photos | {"example.py": python.encode()}, tmp_path)
    environment = os.environ | {
        "NOVUM_URL": str(service.base_url).rstrip("/"),
        "NOVUM_DATA_DIR": str(service.data_dir),
        "PATH": os.pathsep.join([str(Path(NOVUM).parent), os.environ["PATH"]]),
    }
    script = ["bash", "-euo", "pipefail", "-c", f"{shell}\npython example.py"]
    ran = subprocess.run(script, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert json.loads((tmp_path / "answer.json").read_bytes())["results"][0]["kind"] == "novel"
    assert "known red" in ran.stdout

    first, second, third = (row for row in read_table(tmp_path / "assignments.csv") if row["external_id"])
    assert (first["given_label"], first["site"], first["weather"]) == ("novel", "North pond", "rain")
    assert first["event"] == second["event"] != third["event"]
    assert (third["external_id"], third["label"]) == ("f47ac10b", "red")
    team = key_for(service, "wetland", "submit", "read")
    last = service.get("/jobs", headers=team).json()["jobs"][0]["id"]
    assert "has not seen" in problem(service.post("/jobs", params={"inbox": True, "parent": last}, headers=team), 409)
