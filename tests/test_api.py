"""`novum serve` alone, over real HTTP."""

import csv
import io
import json
import re
import socket
import stat

import httpx2
import pytest
from processes import eventually, serving
from surveys import QUICK_HPDN, as_csv, as_tar, as_zip, picture, survey
from transport import problem, stored_files

ENDLESS = QUICK_HPDN | {"fit_epochs": 10_000}
FILES = survey() | {"known/red/broken.png": picture("red")[:200], "known/=SUM(A1)/0.png": picture("red", 99)}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with serving(data_dir=tmp_path_factory.mktemp("service"), max_upload_bytes=5_000_000) as service:
        yield service


@pytest.fixture(scope="module")
def job(service):
    job = service.submit(as_zip(FILES), **QUICK_HPDN)
    assert service.wait(job)["status"] == "succeeded"
    return job


@pytest.mark.parametrize("key", [None, "Bearer wrong", "Basic a-key-for-the-tests", "Bearer é".encode()])
def test_a_key_of_any_other_shape_is_refused(service, key):
    headers = {"Authorization": key} if key else {}
    assert "key" in problem(httpx2.get(service.base_url.join("/jobs"), headers=headers, trust_env=False), 401)


def test_the_key_is_checked_before_the_body_is_read(service):
    with socket.create_connection(("127.0.0.1", service.base_url.port), timeout=30) as connection:
        connection.sendall(b"POST /jobs HTTP/1.1\r\nHost: novum\r\nContent-Length: 1000000\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 401"


def test_the_first_start_makes_a_private_key_and_does_not_log_it(tmp_path):
    with (tmp_path / "log").open("w") as log, serving(data_dir=tmp_path / "data", api_key="", log=log) as service:
        key = tmp_path / "data/api-key"
        assert service.get("/jobs").status_code == 401
        assert service.get("/jobs", headers={"Authorization": f"Bearer {key.read_text()}"}).status_code == 200
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    assert str(key) in (tmp_path / "log").read_text()
    assert key.read_text() not in (tmp_path / "log").read_text()


def test_the_docs_load_nothing_from_elsewhere(service):
    page = service.get("/docs").text
    assert "//" not in page
    assert {service.get(link).status_code for link in re.findall(r'(?:src|href)="(.+?)"', page)} == {200}


def test_a_job_finds_the_novel_classes(service, job):
    assert [cluster["size"] for cluster in service.get(f"{job}/clusters").json()["clusters"]] == [12, 12]
    metrics = service.get(f"{job}/metrics").json()
    assert metrics["acc"] == metrics["nmi"] == metrics["novel_accuracy"] == 1
    assert len(metrics["prototype_movement"]) == 100
    assert metrics["seconds_by_stage"].keys() >= {"pretrain", "fit", "extract", "cluster"}
    prototypes = service.get(f"{job}/prototypes").json()["prototypes"]
    assert [prototype["label"] for prototype in prototypes] == ["=SUM(A1)", "green", "red", "novel-1", "novel-2"]
    assert {len(prototype["vector"]) for prototype in prototypes} == {512}
    assert service.get(job).json()["plan"]["image_size"] == 32


def test_pages_and_the_csv_hold_one_row_for_each_file(service, job):
    pages = [service.get(f"{job}/assignments", params={"limit": 10}).json()]
    while pages[-1]["next"] is not None:
        pages.append(service.get(f"{job}/assignments", params={"limit": 10, "after": pages[-1]["next"]}).json())
    table = list(csv.DictReader(io.StringIO(service.get(f"{job}/assignments.csv").text)))
    paths = sorted(FILES.keys() - {"truth.csv"})
    assert [row["path"] for page in pages for row in page["assignments"]] == [row["path"] for row in table] == paths
    assert (len(pages), pages[0]["total"]) == (5, 50)
    assert (pages[0]["assignments"][0]["label"], table[0]["label"]) == ("=SUM(A1)", "'=SUM(A1)")


@pytest.mark.parametrize(
    ("query", "total"),
    [
        ({"kind": "novel"}, 24),
        ({"label": "novel-2"}, 12),
        ({"given_label": "red"}, 13),
        ({"filed_as": "known", "kind": "skipped"}, 1),
        ({"min_confidence": 0}, 49),
        ({"label": "' OR 1=1 --"}, 0),
    ],
)
def test_assignments_can_be_filtered(service, job, query, total):
    page = service.get(f"{job}/assignments", params=query).json()
    assert page["total"] == len(page["assignments"]) == total


def test_a_bad_file_is_skipped_with_its_reason(service, job):
    [row] = service.get(f"{job}/assignments", params={"kind": "skipped"}).json()["assignments"]
    assert (row["path"], row["given_label"], row["label"]) == ("known/red/broken.png", "red", None)
    assert "cut-off" in row["reason"]
    assert "broken.png" in service.get(job).json()["warnings"][0]


def test_the_same_photos_and_seed_give_the_same_table_as_a_raw_tar(service, job):
    again = service.post("/jobs", params=QUICK_HPDN, content=as_tar(FILES, "gz")).headers["Location"]
    service.wait(again)
    assert service.get(f"{again}/assignments.csv").text == service.get(f"{job}/assignments.csv").text


def test_known_and_novel_may_come_as_two_archives(service):
    files = {
        role: as_zip({path.partition("/")[2]: content for path, content in survey().items() if path.startswith(role)})
        for role in ("known", "novel")
    }
    job = service.post("/jobs", files=files, data=QUICK_HPDN).headers["Location"]
    service.wait(job)
    rows = service.get(f"{job}/assignments").json()["assignments"]
    assert {(row["given_label"], row["kind"]) for row in rows} == {
        ("red", "known"),
        ("green", "known"),
        ("novel", "novel"),
    }


@pytest.mark.parametrize(
    ("keep", "options", "fix"),
    [("novel/", {}, "known/<class>/"), ("known/", {}, "novel/"), ("", {"novel_classes": 25}, "Lower novel_classes")],
)
def test_hpdn_says_what_a_collection_lacks(service, keep, options, fix):
    job = service.submit(as_zip({p: c for p, c in survey().items() if p.startswith(keep)}), **QUICK_HPDN | options)
    assert fix in service.wait(job)["error"]
    assert fix in problem(service.get(f"{job}/clusters"), 409)


@pytest.mark.parametrize(
    ("request_parts", "status", "cause"),
    [
        ({}, 422, "Send one file as `archive`"),
        ({"content": b"Rar!\x1a\x07"}, 422, "RAR"),
        ({"files": {"archive": b"plain text"}}, 422, "not an archive"),
        ({"files": {"photos": as_zip(FILES)}}, 422, "'photos' is unknown"),
        ({"files": {"archive": as_zip({}), "novel": as_zip({})}}, 422, "Send one file"),
        ({"files": {"archive": (None, "photos.zip")}}, 422, "=@photos.zip"),
        ({"content": as_zip({}), "params": {"novel_classes": 0}}, 422, "novel_classes is '0'"),
        ({"content": as_zip({}), "params": {"method": "magic"}}, 422, "hpdn"),
        ({"content": as_zip({}), "params": {"k": 3}}, 422, "no option 'k'"),
        ({"files": {"archive": as_zip({})}, "data": {"seed": 1}, "params": {"seed": 2}}, 422, "twice"),
        ({"content": b"--b\r\n", "headers": {"Content-Type": "multipart/form-data; boundary=b"}}, 422, "cut off"),
        ({"content": bytes(5_000_001)}, 413, "5,000,000"),
        ({"content": [bytes(1_000_000)] * 6}, 413, "5,000,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_upload_is_refused_by_name_and_leaves_nothing(service, request_parts, status, cause):
    before = stored_files(service)
    assert cause in problem(service.post("/jobs", **request_parts), status)
    assert stored_files(service) <= before


def test_a_failed_job_keeps_its_report(service):
    job = service.submit(as_zip({"fox/1.png": picture("red"), "hare/1.png": picture("blue")}))
    error = service.wait(job)["error"]
    report = service.get(f"{job}/report").json()
    assert (report["classes"], report["problem"]) == ({"fox": 1, "hare": 1}, error)


def test_boxes_and_other_columns_reach_both_kinds_of_result(service):
    files = {path.replace("/", "-"): content for path, content in survey(4).items() if path != "truth.csv"}
    rows = [(name, name.split("-")[1] if "known" in name else "odd", "=1+1", "x", "pond") for name in files]
    found = [{"category": "1", "conf": 0.9, "bbox": [x, 0, 0.5, 0.5]} for x in (0, 0.5)]
    files["boxes.json"] = json.dumps({"images": [{"file": rows[0][0], "detections": found}]}).encode()
    files["labels.csv"] = as_csv([("photo", "guess", "=note", "Kind", "site"), *rows])
    job = service.submit(as_zip(files), **QUICK_HPDN, pile="odd", label_column="guess")
    assert service.wait(job)["status"] == "succeeded"
    page = service.get(f"{job}/assignments", params={"given_label": "red"}).json()["assignments"]
    assert [row["box"] and row["box"]["x"] for row in page] == [0, 0.5, None, None, None]
    assert page[0]["image_id"] == page[1]["image_id"]
    assert page[0]["columns"] == {"=note": "=1+1", "Kind": "x"}
    first = next(csv.DictReader(io.StringIO(service.get(f"{job}/assignments.csv").text)))
    assert (first["'=note"], first["source_Kind"], first["kind"], first["site"]) == ("'=1+1", "x", "known", "pond")
    assert {cluster["sites"] for cluster in service.get(f"{job}/clusters").json()["clusters"]} == {1}


def test_other_mistakes_are_problem_documents_too(service, job):
    assert "no job" in problem(service.get("/jobs/a%00b"), 404)
    assert "/docs" in problem(service.get("/nowhere"), 404)
    assert "kind" in problem(service.get(f"{job}/assignments", params={"kind": "new"}), 422)
    assert "succeeded" in problem(service.post(f"{job}/cancel"), 409)


def test_cancelling_frees_the_worker_for_the_next_job(service):
    endless, waiting = service.submit(as_zip(FILES), **ENDLESS), service.submit(as_zip(FILES), **QUICK_HPDN)
    service.wait(endless, lambda state: state["stage"] == "fit")
    reply = service.get(f"{endless}/clusters")
    assert (reply.status_code, reply.headers["Retry-After"], reply.json()["status"]) == (202, "2", "running")
    assert service.get(waiting).json()["status"] == "queued"
    assert service.post(f"{endless}/cancel").json()["status"] == "cancelled"
    assert service.wait(waiting)["status"] == "succeeded"
    assert "cancelled" in problem(service.get(f"{endless}/clusters"), 409)


def test_deleting_a_running_job_removes_its_files(service):
    before = stored_files(service)
    job = service.submit(as_zip(FILES), **ENDLESS)
    eventually(lambda: any("checkpoints" in path.parts for path in stored_files(service) - before))
    assert service.delete(job).status_code == 204
    assert service.get(job).status_code == 404
    assert eventually(lambda: stored_files(service) <= before)


def test_jobs_are_listed_newest_first_in_pages(service, job):
    newest = [service.submit(as_zip({"notes.txt": b"no photos"})) for _ in range(2)][::-1]
    first = service.get("/jobs", params={"limit": 1}).json()
    second = service.get("/jobs", params={"limit": 1, "after": first["next"]}).json()
    assert [f"/jobs/{page['jobs'][0]['id']}" for page in (first, second)] == newest
    assert "no usable image" in service.wait(newest[0])["error"]
