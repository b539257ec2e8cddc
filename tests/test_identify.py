"""Identify, named models and example photos, on a running service."""

import io

import psutil
import pytest
from PIL import Image
from processes import job_process, serving
from surveys import KNOWN, NOVEL, QUICK_HPDN, as_zip, encoded, picture, survey
from transport import key_for

from novum.app import identify as limits

COLOURS = (*KNOWN, *NOVEL)
NEW = [picture(colour, 100) for colour in COLOURS]
FILES = survey(16)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with serving(data_dir=tmp_path_factory.mktemp("identify")) as service:
        service.app_key = key_for(service, "default", "identify")
        yield service


def finished(service, files=FILES, **options):
    job = service.submit(as_zip(files), **options or {"image_size": 56, "novel_classes": 2})
    assert service.wait(job)["status"] == "succeeded"
    return job


@pytest.fixture
def job(service):
    return finished(service)


def ask(service, address, images=NEW, **options):
    return service.post(f"{address}/identify", files=[("images", ("a", image)) for image in images], **options)


def identify(service, address, images=NEW, **options):
    reply = ask(service, address, images, **options)
    assert reply.status_code == 200, reply.text
    return reply.json()["results"]


def rows_of(service, job):
    return {row["path"]: row for row in service.get(f"{job}/assignments").json()["assignments"]}


def decide(service, job, action, **fields):
    reply = service.post(f"{job}/decisions", json={"action": action, **fields})
    assert reply.status_code == 201, reply.text
    return f"{job}/decisions/{reply.json()['id']}"


def publish(service, name, job):
    return service.put(f"/models/{name}", json={"job": job.removeprefix("/jobs/")}).raise_for_status().json()


def test_each_image_gets_its_own_result_in_its_place(service, job):
    fractal = encoded(Image.effect_mandelbrot((200, 200), (-2, -1.5, 1, 1.5), 100))
    blank = encoded(Image.new("RGB", (64, 64)))
    text, *found, cut, foreign, black = identify(service, job, [b"no image", *NEW, NEW[0][:200], fractal, blank])

    rows = rows_of(service, job)
    clusters = [rows[f"novel/{colour}-0.png"]["label"] for colour in NOVEL]
    assert [each["label"] for each in found] == [*KNOWN, *clusters]
    assert [each["kind"] for each in found] == ["known", "known", "novel", "novel"]
    assert [each["kind"] for each in (text, cut, foreign, black)] == ["skipped"] * 2 + ["unassigned"] * 2
    assert "cut-off" in cut["reason"]
    for colour, each in zip(COLOURS, found, strict=True):
        assert each["confidence"] > 0.5 > each["runners_up"][0]["confidence"]
        assert [colour in image["path"] for image in each["similar"]] == [True] * 5
    assert service.get(found[0]["similar"][0]["thumbnail"]).headers["Content-Type"] == "image/jpeg"


def test_answers_follow_decisions_and_their_undoing(service, job):
    blue, yellow = (each["label"] for each in identify(service, job)[2:])

    def names_after(action, images=NEW, **fields):
        decision = decide(service, job, action, **fields)
        names = [each["name"] for each in identify(service, job, images)]
        service.post(f"{decision}/undo").raise_for_status()
        return names

    assert names_after("name", cluster=blue, name="Tūī") == [*KNOWN, "Tūī", yellow]
    assert names_after("dismiss", cluster=blue) == [*KNOWN, None, yellow]
    assert names_after("fold", cluster=blue, into="red") == [*KNOWN, "red", yellow]
    assert names_after("merge", clusters=[blue, yellow], into=yellow) == [*KNOWN, yellow, yellow]
    moved = rows_of(service, job)["known/red/0.png"]["id"]
    move = {"action": "move", "kind": "known", "label": "green"}
    decide(service, job, **move, images=[moved])
    assert [each["name"] for each in identify(service, job, [FILES["known/red/0.png"], NEW[0]])] == ["green", "red"]


def test_an_unchanged_client_survives_a_rename_a_round_and_a_rollback(service, job):
    def client():
        reply = ask(service, "/models/birds", NEW[2:3], headers=service.app_key).json()
        return reply["version"], *(reply["results"][0][field] for field in ("class_id", "kind", "name"))

    blue = identify(service, job)[2]
    publish(service, "birds", job)
    decide(service, job, "name", cluster=blue["label"], name="Tūī")
    assert client() == (1, blue["class_id"], "novel", blue["label"])
    assert [publish(service, "birds", job)["version"] for _ in range(2)] == [2, 2]
    assert client() == (2, blue["class_id"], "novel", "Tūī")

    season = {f"{colour}-{i}.png": picture(colour, i) for colour in COLOURS for i in range(50, 54)}
    child = finished(service, season, parent=job.removeprefix("/jobs/"))
    publish(service, "birds", child)
    assert client() == (3, blue["class_id"], "known", "Tūī")
    refusal = service.delete(child)
    assert (refusal.status_code, "'birds'" in refusal.text) == (409, True)

    service.post("/models/birds/rollback").raise_for_status()
    service.delete(child).raise_for_status()
    assert client() == (2, blue["class_id"], "novel", "Tūī")
    assert service.post("/models/birds/rollback", json={"version": 3}).status_code == 409
    decide(service, job, "name", cluster=blue["label"], name="Kea")
    assert [each["version"] for each in publish(service, "birds", job)["versions"]] == [4, 2, 1]

    service.delete("/models/birds").raise_for_status()
    assert not list(service.data_dir.rglob("model_versions/*"))
    assert ask(service, "/models/birds").status_code == 404
    service.delete(job).raise_for_status()


def test_an_app_sees_only_published_examples_and_never_a_person(service, job):
    def seen():
        similar = identify(service, "/models/m", NEW[2:3], headers=service.app_key)[0]["similar"]
        fetched = [id for id in (blue, red) if service.get(f"{job}/examples/{id}", headers=service.app_key).is_success]
        assert [image["id"] for image in similar] == fetched
        assert sorted(fetched) == service.get(f"{job}/examples").json()["examples"]
        return similar

    rows = rows_of(service, job)
    blue, red = rows["novel/blue-0.png"]["id"], rows["known/red/0.png"]["id"]
    publish(service, "m", job)
    assert seen() == []
    for id in (blue, red):
        service.put(f"{job}/examples/{id}").raise_for_status()
    first, _ = seen()
    assert first["path"] is None
    assert Image.open(io.BytesIO(service.get(first["thumbnail"], headers=service.app_key).content)).format == "JPEG"

    decide(service, job, "name", cluster=first["label"], name="People")
    assert [image["id"] for image in seen()] == [red]
    assert service.put(f"{job}/examples/{blue}").status_code == 409
    service.delete(f"{job}/examples/{red}").raise_for_status()
    assert seen() == []


def test_calling_a_photo_human_in_a_later_round_withdraws_it_from_the_earlier_one(service, job):
    blue, red = (rows_of(service, job)[path] for path in ("novel/blue-0.png", "known/red/0.png"))
    for row in (blue, red):
        service.put(f"{job}/examples/{row['id']}").raise_for_status()
    child = finished(service, {"new.png": NEW[0]}, parent=job.removeprefix("/jobs/"))
    decide(service, child, "name", cluster=blue["label"], name="People")
    assert service.get(f"{job}/examples").json()["examples"] == [red["id"]]


def test_requests_over_the_limits_or_with_no_file_are_refused(service, job):
    def endless():
        yield b'--b\r\nContent-Disposition: form-data; name="images"; filename="a"\r\n\r\n'
        yield from [bytes(limits.MOST_BYTES // 100)] * 100

    many = ask(service, job, [b"x"] * (limits.MOST_IMAGES + 1))
    assert (many.status_code, str(limits.MOST_IMAGES) in many.text) == (413, True)
    form = {"Content-Type": "multipart/form-data; boundary=b"}
    assert service.post(f"{job}/identify", content=endless(), headers=form).status_code == 413
    for body in ({"content": NEW[0]}, {"data": {"images": "a"}}, {"files": {"image": NEW[0]}}):
        assert "`images`" in service.post(f"{job}/identify", **body).json()["detail"]


def test_it_answers_after_its_process_dies_and_while_another_method_runs(service, job):
    before = identify(service, job)
    children = [each for each in psutil.Process(service.process.pid).children() if "spawn_main" in str(each.cmdline())]
    (warm,) = (each for each in children if each != job_process(service.process))
    warm.kill()

    other = service.submit(as_zip(FILES), **QUICK_HPDN)
    early = ask(service, other)
    assert (early.status_code, early.headers["Retry-After"]) == (409, "2")
    assert identify(service, job) == before

    service.wait(other)
    publish(service, "hpdn", other)
    own = identify(service, "/models/hpdn", [FILES[f"known/{colour}/0.png"] for colour in KNOWN])
    assert [each["label"] for each in own] == list(KNOWN)
