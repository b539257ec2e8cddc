"""Resumable uploads, and the jobs that start from them."""

import hashlib
import random
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from email.utils import parsedate_to_datetime

import pytest
from processes import KEY, eventually, serving
from surveys import as_tar, as_zip, picture
from transport import (
    BYTES,
    TUS,
    bad_link,
    begin_upload,
    key_for,
    patch,
    problem,
    stored_files,
    unfinished_request,
    uploaded,
)
from tusclient.client import TusClient

from novum.store import uploads
from novum.worker.settings import Settings

CONTENT = random.Random(0).randbytes(12_000_000)
DIGEST = hashlib.sha256(CONTENT).hexdigest()
MARKER = "rarebird"
# Its job fails with a question about the layout, which needs no model.
UNCLEAR = as_zip({f"{MARKER}/1.png": picture("red"), "hare/1.png": picture("blue"), f"{MARKER}.csv": b"\0"})


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with serving(data_dir=tmp_path_factory.mktemp("service"), max_upload_bytes=20_000_000) as service:
        yield service


def offset(service, upload):
    return int(service.head(upload, headers=TUS).raise_for_status().headers["Upload-Offset"])


def half_sent(service, upload, size=5_000_000):
    """Begin to send all of `CONTENT`, and stall once the server has saved some of it."""
    headers = BYTES | {"Upload-Offset": 0, "Content-Length": len(CONTENT)}
    connection = unfinished_request(service, f"PATCH {upload}", headers, CONTENT[:size])
    eventually(lambda: service.get(upload).json()["received"])
    return connection


def checksum(content, algorithm="sha1"):
    return {"Upload-Checksum": f"{algorithm} {b64encode(hashlib.new(algorithm, content).digest()).decode()}"}


@pytest.mark.parametrize("checked", [False, True])
def test_a_stock_client_gets_through_a_link_that_drops_ten_times(service, tmp_path, checked):
    (tmp_path / "file").write_bytes(CONTENT)
    with bad_link(service, range(1_100_000, 12_000_000, 1_100_000)) as link:
        client = TusClient(f"{link.url}/uploads", headers={"Authorization": f"Bearer {KEY}"})
        sending = {"chunk_size": 500_000 if checked else 4_000_000, "upload_checksum": checked}
        uploader = client.uploader(str(tmp_path / "file"), retries=20, retry_delay=0, **sending)
        uploader.upload()
    assert not link.cuts
    assert service.get(uploader.url.removeprefix(link.url)).json()["sha256"] == DIGEST


def test_the_server_names_its_extensions_and_gives_back_the_metadata(service):
    abilities = service.options("/uploads").headers
    assert (abilities["Tus-Version"], abilities["Tus-Max-Size"]) == ("1.0.0", "20000000")
    assert {"creation", "termination", "checksum"} < set(abilities["Tus-Extension"].split(","))
    state = service.head(begin_upload(service, 9, {"Upload-Metadata": "filename YS56aXA=,secret"})).headers
    assert (state["Upload-Offset"], state["Upload-Length"], state["Cache-Control"]) == ("0", "9", "no-store")
    assert state["Upload-Metadata"] == "filename YS56aXA=,secret"
    assert (parsedate_to_datetime(state["Upload-Expires"]) - parsedate_to_datetime(state["Date"])).days in (6, 7)


def test_a_request_that_is_cut_keeps_what_arrived(service):
    upload, headers = begin_upload(service, len(CONTENT)), BYTES | {"Upload-Offset": 0, "Content-Length": len(CONTENT)}
    unfinished_request(service, f"PATCH {upload}", headers, CONTENT[:3_000_000]).close()
    assert eventually(lambda: service.get(upload).json()["received"] > 2_000_000)


def test_a_request_that_hangs_gives_way_to_its_retry(service):
    upload = begin_upload(service, len(CONTENT))
    with half_sent(service, upload) as hanging:
        saved = service.get(upload).json()["received"]
        assert saved <= (reached := offset(service, upload)) <= 5_000_000
        assert hanging.recv(12) == b"HTTP/1.1 409"
        hanging.sendall(bytes(1_000_000))  # Were these written, the checksum would differ.
        assert patch(service, upload, reached, CONTENT[reached:]).headers["Upload-Offset"] == str(len(CONTENT))
    assert service.get(upload).json()["sha256"] == DIGEST


@pytest.mark.parametrize(
    ("headers", "content", "status"),
    [
        ({"Authorization": "Bearer wrong"}, b"de", 401),
        ({"Tus-Resumable": "0.2.2"}, b"de", 412),
        ({"Content-Type": "text/plain"}, b"de", 415),
        ({"Upload-Offset": "2"}, b"de", 409),
        ({"Upload-Offset": "9" * 30}, b"de", 409),
        ({"Upload-Offset": "-1"}, b"de", 422),
        ({}, b"def", 413),
        ({}, [b"def"], 413),
        (checksum(b"other"), b"de", 460),
        (checksum(b"de", "sha512"), b"de", 400),
        ({"Upload-Checksum": "sha1 !"}, b"de", 400),
    ],
)
def test_a_refused_request_changes_nothing(service, headers, content, status):
    upload = begin_upload(service, 5)
    patch(service, upload, 0, b"abc")
    reply = patch(service, upload, 3, content, headers)
    assert problem(reply, status)
    assert reply.headers["Tus-Resumable"] == "1.0.0"
    assert patch(service, upload, 3, b"xy", checksum(b"xy", "sha256")).status_code == 204
    assert service.get(upload).json()["sha256"] == hashlib.sha256(b"abcxy").hexdigest()


@pytest.mark.parametrize(
    ("headers", "status", "cause"),
    [
        ({}, 400, "Upload-Length"),
        ({"Upload-Length": "20000001"}, 413, "20,000,000"),
        ({"Upload-Length": "9" * 30}, 413, "20,000,000"),
        ({"Upload-Length": "2"}, 413, "Upload-Length"),
        ({"Upload-Length": "3", "Upload-Metadata": "filename a"}, 400, "base64"),
        ({"Upload-Length": "3"} | checksum(b"other"), 460, "Checksum"),
    ],
)
def test_a_refused_creation_leaves_nothing(service, headers, status, cause):
    before = service.get("/uploads").json(), stored_files(service)
    assert cause in problem(service.post("/uploads", content=b"abc", headers=BYTES | headers), status)
    assert (service.get("/uploads").json(), stored_files(service)) == before


def test_post_may_stand_in_for_the_other_methods(service):
    before, upload = stored_files(service), begin_upload(service, 5)

    def override(method, **parts):
        return service.post(upload, headers=BYTES | {"X-HTTP-Method-Override": method, "Upload-Offset": "0"}, **parts)

    assert override("PATCH", content=b"abc").status_code == 204
    assert override("HEAD").headers["Upload-Offset"] == "3"
    assert override("DELETE").status_code == 204
    assert (service.head(upload).status_code, stored_files(service)) == (404, before)


def test_an_upload_outlives_a_killed_server_and_reaches_s3(tmp_path, s3):
    with serving(data_dir=tmp_path, **s3) as service:
        upload, lost = begin_upload(service, len(CONTENT)), begin_upload(service, 5)
        patch(service, lost, 0, b"abc")
        with half_sent(service, upload):
            service.process.kill()
            service.process.wait()
    store = Settings(data_dir=tmp_path, **s3).store()
    uploads.partial_file(store, lost.rpartition("/")[2]).unlink()  # As after a restore.
    with serving(data_dir=tmp_path, **s3) as service:
        assert offset(service, lost) == 0
        assert (reached := offset(service, upload)) > 0
        assert patch(service, upload, reached, CONTENT[reached:]).status_code == 204
        assert service.get(upload).json()["sha256"] == DIGEST
        assert sum(path.stat().st_size for path in stored_files(service)) == 0
        assert store.files.get(f"default{upload}") == CONTENT
        job = service.post("/jobs", params={"upload": uploaded(service, UNCLEAR)}).headers["Location"]
        assert MARKER in service.wait(job)["error"]


def test_the_report_says_how_an_upload_will_be_read(service):
    files = {"fox/1.png": picture("red"), "hare/1.png": picture("blue"), "odd/1.png": picture("green")}
    report = f"/uploads/{uploaded(service, as_tar(files, 'gz'))}/report"
    assert "pile" in service.get(report).json()["problem"]
    chosen = service.get(report, params={"pile": "odd"}).json()
    assert (chosen["classes"], chosen["pile"], chosen["problem"]) == ({"fox": 1, "hare": 1}, 1, None)
    assert "empty" in problem(service.get(f"/uploads/{uploaded(service, b'')}/report"), 422)
    assert "boxes" in problem(service.get(report, params={"boxes": "some"}), 422)
    assert "0 of its 5" in problem(service.get(f"{begin_upload(service, 5)}/report"), 409)


def test_an_upload_serves_several_jobs_and_goes_with_the_last(service):
    before = stored_files(service)
    upload = uploaded(service, UNCLEAR, {"Upload-Metadata": f"filename {b64encode(b'C:\\May.zip').decode()}"})
    first, second = (service.post("/jobs", params={"upload": upload, "name": name}) for name in ("", "Again"))
    assert (first.json()["name"], second.json()["name"]) == ("May.zip", "Again")
    assert "A job uses" in problem(service.delete(f"/uploads/{upload}"), 409)
    service.delete(first.headers["Location"]).raise_for_status()
    assert MARKER in service.wait(second.headers["Location"])["error"]
    assert service.get(f"/uploads/{upload}").json()["expires_at"] is None
    service.delete(second.headers["Location"]).raise_for_status()
    assert (service.get(f"/uploads/{upload}").status_code, stored_files(service)) == (404, before)


def test_a_job_needs_one_source_that_is_whole_and_an_archive(service):
    def start(content=None, **query):
        return service.post("/jobs", params=query, content=content)

    assert "Send the rest" in problem(start(upload=begin_upload(service, 5).rpartition("/")[2]), 409)
    assert "not an archive" in problem(start(upload=uploaded(service, b"text")), 422)
    assert "no upload" in problem(start(upload="a\0b"), 404)
    assert "either" in problem(start(UNCLEAR, upload=uploaded(service, UNCLEAR)), 422)
    assert "either" in problem(start(novel_upload=uploaded(service, UNCLEAR), inbox=True), 422)
    assert "no job" in problem(start(UNCLEAR, parent="0"), 404)


def test_retries_with_an_idempotency_key_get_one_job(service):
    def start(archive=UNCLEAR, headers=None, **options):
        headers = {"Idempotency-Key": "one"} | (headers or {})
        return service.post("/jobs", files={"archive": archive}, data=options, headers=headers)

    before = stored_files(service)
    with ThreadPoolExecutor(8) as pool:
        replies = [*pool.map(lambda _: start(), range(8)), start()]
    assert {(reply.status_code, reply.json()["id"]) for reply in replies} == {(202, replies[0].json()["id"])}
    assert "Idempotency-Key" in problem(start(seed=1), 422)
    assert "Idempotency-Key" in problem(start(as_zip({"a": b""})), 422)
    service.wait(replies[0].headers["Location"])
    assert len(stored_files(service) - before) == 1
    assert start(headers=key_for(service, "default", "submit")).json()["id"] != replies[0].json()["id"]


def test_an_apps_key_sees_only_its_uploads_and_the_bare_status_of_its_jobs(service):
    app, other = (key_for(service, "default", "submit") for _ in range(2))
    upload = uploaded(service, UNCLEAR, app)
    started = service.post("/jobs", params={"upload": upload, "pile": f"{MARKER}s", "name": MARKER}, headers=app)
    job = started.headers["Location"]
    assert MARKER in service.wait(job)["error"]
    bare = service.get(job, headers=app)
    assert bare.json()["status"] == "failed"
    assert MARKER not in started.text + bare.text
    assert service.get(f"/uploads/{upload}/report", headers=app).status_code == 403
    refused = [
        service.get(job, headers=other),
        service.post("/jobs", params={"upload": upload}, headers=other),
        service.post("/jobs", params={"parent": started.json()["id"]}, content=UNCLEAR, headers=other),
        *(
            service.request(method, f"/uploads/{upload}", headers=other)
            for method in ("GET", "HEAD", "PATCH", "DELETE")
        ),
    ]
    assert {reply.status_code for reply in refused} == {404}
