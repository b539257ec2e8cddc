"""The inbox and the quotas, on Postgres and with no worker, so that jobs stay queued."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from uuid import uuid4

import pytest
import servers
from PIL import Image
from processes import eventually, serving
from surveys import as_tar, encoded, picture
from transport import TUS, begin_upload, key_for, patch, problem, stored_files, unfinished_request, uploaded

from novum.intake.collection import open_collection
from novum.intake.errors import UnreadableSource
from novum.intake.images import FORMATS
from novum.intake.limits import Limits
from novum.store.jobs import find_job
from novum.store.keys import create_key, revoke_key
from novum.store.orphans import owns_storage
from novum.worker.settings import Settings
from novum.worker.sources import open_sources

QUOTA = 8_000_000
RED, BLUE = picture("red"), picture("blue")
ARCHIVE = as_tar({"1.png": RED})


@pytest.fixture(scope="module")
def server(tmp_path_factory, postgres_server):
    database_url = servers.new_database(postgres_server)
    quotas = {"max_stored_bytes": QUOTA, "max_queued_jobs": 2}
    with (
        servers.redis() as redis,
        serving(
            data_dir=tmp_path_factory.mktemp("data"), database_url=database_url, broker_url=redis.url, **quotas
        ) as server,
    ):
        server.database_url = database_url
        yield server


@pytest.fixture
def service(server):
    """The service as a new project's team sees it."""
    server.project = uuid4().hex
    server.key = lambda *scopes: key_for(server, server.project, *scopes, database_url=server.database_url)
    server.headers.update(server.key("submit", "manage"))
    return server


def observe(service, external_id, photos=(RED,), headers=None, **fields):
    files = [("images", ("image.png", photo)) for photo in photos]
    return service.post("/inbox", data={"external_id": external_id, **fields}, files=files, headers=headers)


def photos_of(service, job, **limits):
    """Return a job's photos as a worker would read them, each with its content."""
    store = Settings(data_dir=service.data_dir, database_url=service.database_url).store()
    with ExitStack() as stack:
        stack.callback(store.sessions.kw["bind"].dispose)
        collection_id = find_job(store, service.project, job.json()["id"]).collection_id
        sources = open_sources(store, service.project, collection_id, stack)
        photos = stack.enter_context(open_collection(sources, store.files.scratch, Limits(**limits))).photos
        return [(photo, photo.member.read(Limits())) for photo in photos]


def test_500_observations_sent_twice_and_out_of_order_give_500_records(service):
    app, before = service.key("submit"), stored_files(service)
    delay = random.Random(0).expovariate
    numbers = sorted([*range(500)] * 2, key=lambda number: number + delay(0.1))
    with ThreadPoolExecutor(8) as pool:  # Many twins are close enough to race.
        replies = list(pool.map(lambda number: observe(service, f"n{number}", headers=app, label=number), numbers))
    assert sorted(reply.status_code for reply in replies) == [200] * 500 + [201] * 500
    pages = [service.get("/inbox", params={"limit": 300}).json()]
    pages.append(service.get("/inbox", params={"limit": 300, "after": pages[0]["next"]}).json())
    records = {(row["id"], int(row["label"])) for page in pages for row in page["observations"]}
    assert records == {(reply.json()["id"], number) for reply, number in zip(replies, numbers, strict=True)}
    assert pages[0]["total"] == len(records) == len(stored_files(service) - before) == 500


def test_a_job_reads_each_observation_as_one_event_with_its_fields(service):
    observe(service, "a/../b", [RED, BLUE], label="Fox", site="pond", species="=1+1")
    observe(service, "two", label="unknown")
    observe(service, "three", label=" ")
    job = service.post("/jobs", params={"inbox": True})
    observe(service, "too late")
    photos, contents = zip(*photos_of(service, job), strict=True)
    assert contents == (RED, BLUE, RED, RED)
    assert [photo.given_label for photo in photos] == ["Fox", "Fox", "novel", None]
    assert len({photo.event for photo in photos[:2]}) == 1 < len({photo.event for photo in photos}) == 3
    assert (photos[0].site, photos[0].columns) == ("pond", {"external_id": "a/../b", "species": "=1+1"})


def test_observations_that_each_bring_new_fields_count_as_one_wide_table(service):
    for name in "abc":
        observe(service, name, **{name: "1"})
    job = service.post("/jobs", params={"inbox": True})
    assert len(photos_of(service, job, table_cells=12)) == 3
    with pytest.raises(UnreadableSource, match=r"inbox with 4 fields is over .*NOVUM_MAX_TABLE_CELLS"):
        photos_of(service, job, table_cells=11)


def test_the_inbox_takes_every_format_that_a_job_reads(service):
    photos = [encoded(Image.new("RGB", (16, 16)), format) for format in FORMATS]
    assert observe(service, "all", photos).status_code == 201


def test_an_app_can_neither_read_nor_overwrite(service):
    app, other = service.key("submit"), service.key("submit")
    first = observe(service, "rarebird", [RED, BLUE], app, label="rarebird", rarebird="rarebird")
    repeat = observe(service, "rarebird", [BLUE, RED], app, label="rarebird", rarebird="rarebird")
    changed = observe(service, "rarebird", [RED, BLUE], app, label="crow")
    empty = service.post("/jobs", params={"inbox": True}, headers=other)
    others = observe(service, "rarebird", [BLUE], other)
    replies = first, repeat, changed, empty, others
    assert [reply.status_code for reply in replies] == [201, 200, 409, 409, 201]
    assert not any("rarebird" in reply.text for reply in replies)
    assert service.get(first.headers["Location"]).json()["label"] == "rarebird"
    assert service.get("/inbox", params={"external_id": "rarebird"}).json()["total"] == 2
    for method, path in (("GET", "/inbox"), ("GET", first.headers["Location"]), ("DELETE", first.headers["Location"])):
        assert service.request(method, path, headers=app).status_code == 403
    assert len(photos_of(service, service.post("/jobs", params={"inbox": True}, headers=other))) == 1


def test_photos_go_when_neither_the_inbox_nor_a_job_holds_them(service):
    before = stored_files(service)
    taken, kept = (observe(service, name).headers["Location"] for name in ("taken", "kept"))
    job = service.post("/jobs", params={"inbox": True})
    late = observe(service, "late").headers["Location"]
    assert [service.delete(path).status_code for path in (taken, late, late)] == [204, 204, 404]
    assert len(photos_of(service, job)) == len(stored_files(service) - before) == 2
    service.delete(job.headers["Location"]).raise_for_status()
    assert len(stored_files(service) - before) == service.get("/inbox").json()["total"] == 1
    assert service.get(kept).json()["photos"] == [{"name": "image.png", "size": len(RED)}]


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ({"external_id": ""}, "external_id"),
        ({"external_id": "x" * 201}, "200 characters"),
        ({"photos": []}, "images"),
        ({"photos": [RED, b"Rar!\x1a\x07"]}, "Photo 2"),
        ({"photos": [b"text"]}, "JPEG"),
        ({"photos": [b""]}, "empty"),
        ({"photos": [RED] * 101}, "100 photos"),
        ({"label": "a\0b"}, "NUL"),
        ({"label": ["fox", "hare"]}, "twice"),
        ({"images": "photo.jpg"}, "=@photo.jpg"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_observation_is_refused_by_name_and_leaves_nothing(service, parts, cause):
    before = stored_files(service)
    assert cause in problem(observe(service, **{"external_id": "a"} | parts), 422)
    assert stored_files(service) == before


def test_a_full_project_takes_no_more_bytes_but_answers_retries(service):
    def start(key, content=ARCHIVE):
        return service.post("/jobs", content=content, headers={"Idempotency-Key": key})

    job, _ = start("first"), observe(service, "first")
    upload = begin_upload(service, QUOTA - len(ARCHIVE) - len(RED))
    creation = service.post("/uploads", headers=TUS | {"Upload-Length": "1"})
    for reply in (creation, start("second"), start("second", [ARCHIVE]), observe(service, "second")):
        assert "NOVUM_MAX_STORED_BYTES" in problem(reply, 413)
        assert reply.headers["Retry-After"]
    with unfinished_request(service, "POST /jobs", {"Content-Length": 1000}) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"
    assert (start("first").json()["id"], observe(service, "first").status_code) == (job.json()["id"], 200)
    assert patch(service, upload, 0, b"its room was kept").status_code == 204
    service.delete(job.headers["Location"]).raise_for_status()
    assert start("second").status_code == 202


def test_an_observations_columns_count_towards_the_quota(service):
    begin_upload(service, QUOTA - 2 * len(RED) - 5000)
    assert [observe(service, name, notes="x" * 4000).status_code for name in "ab"] == [201, 413]


def test_requests_that_race_stay_within_the_quotas(service):
    upload = uploaded(service, ARCHIVE)
    with ThreadPoolExecutor(8) as pool:
        jobs = list(pool.map(lambda _: service.post("/jobs", params={"upload": upload}), range(8)))
        third = TUS | {"Upload-Length": str(QUOTA // 3)}
        uploads = list(pool.map(lambda _: service.post("/uploads", headers=third), range(8)))
    assert sorted(reply.status_code for reply in jobs) == [202] * 2 + [429] * 6
    assert sorted(reply.status_code for reply in uploads) == [201] * 2 + [413] * 6
    assert all(reply.headers["Retry-After"] for reply in jobs if reply.is_error)
    with unfinished_request(service, "POST /jobs", {"Content-Length": 1000}) as connection:
        assert connection.recv(12) == b"HTTP/1.1 429"


def test_twins_that_race_for_the_last_place_both_get_the_job(service):
    service.post("/jobs", content=ARCHIVE)
    with ThreadPoolExecutor(8) as pool:
        twins = pool.map(lambda _: service.post("/jobs", content=ARCHIVE, headers={"Idempotency-Key": "a"}), range(8))
    assert len({reply.raise_for_status().json()["id"] for reply in twins}) == 1


def test_a_revoked_key_gets_no_more_events(service):
    store = Settings(data_dir=service.data_dir, database_url=service.database_url).store()
    key, secret = create_key(store, service.project, "watcher", ["read"])
    job = service.post("/jobs", content=ARCHIVE).headers["Location"]
    with service.stream("GET", f"{job}/events", headers={"Authorization": f"Bearer {secret}"}) as stream:
        lines = stream.iter_lines()
        assert '"queued"' in next(lines)
        revoke_key(store, key.id)
        service.post(f"{job}/cancel").raise_for_status()
        assert "cancelled" not in "".join(lines)
    store.sessions.kw["bind"].dispose()


def test_a_parent_must_have_succeeded(service):
    parent = service.post("/jobs", content=ARCHIVE).json()["id"]
    assert "queued" in problem(service.post("/jobs", content=ARCHIVE, params={"parent": parent}), 409)


def test_nothing_is_accepted_into_a_folder_that_is_not_mounted(tmp_path, redis):
    settings = Settings(data_dir=tmp_path)
    with serving(data_dir=tmp_path, broker_url=redis) as service:
        observe(service, "before").raise_for_status()
        upload = begin_upload(service, len(ARCHIVE))
        mounted = settings.folder("files").rename(tmp_path / "elsewhere")
        assert not owns_storage(settings.store())
        replies = observe(service, "a"), service.post("/jobs", content=ARCHIVE), patch(service, upload, 0, ARCHIVE)
        assert [reply.status_code for reply in replies] == [503] * 3
        mounted.replace(tmp_path / "files")
        assert service.get(upload).json()["finished"]
        assert observe(service, "a").status_code == 201


def test_abandoned_uploads_expire_and_one_too_large_for_the_disk_is_refused(tmp_path, postgres, redis):
    settings = {"upload_expiry_seconds": 3, "max_upload_bytes": 10**16, "max_stored_bytes": 10**17}
    with serving(data_dir=tmp_path, database_url=postgres, broker_url=redis, **settings) as service:
        assert "disk is full" in problem(service.post("/uploads", headers=TUS | {"Upload-Length": str(10**16)}), 507)
        service.post("/jobs", content=ARCHIVE).raise_for_status()  # Its archive has to stay.
        before = stored_files(service)
        half, whole = begin_upload(service, 5), f"/uploads/{uploaded(service, ARCHIVE)}"
        assert eventually(lambda: stored_files(service) == before)
        assert [service.head(path).status_code for path in (half, whole)] == [404, 404]
