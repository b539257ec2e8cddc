"""`novum backup` and `novum restore`."""

import io
import json
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from processes import serving
from sqlalchemy import select
from surveys import as_zip, survey

from novum.app.cli import main
from novum.store import orphans
from novum.store.backup import LEFT_OUT, MANIFEST, BackupError, back_up
from novum.store.restore import restore
from novum.store.tables.base import Base
from novum.worker.settings import Settings

ANSWERS = ("", "/assignments.csv", "/clusters", "/prototypes", "/metrics", "/decisions")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    with serving(data_dir=tmp_path_factory.mktemp("source")) as service:
        service.job, service.settings = (
            service.submit(as_zip(survey()), image_size=56),
            Settings(data_dir=service.data_dir),
        )
        assert service.wait(service.job)["status"] == "succeeded"
        name(service, "stripes")
        yield service


@pytest.fixture(scope="module")
def backup(source, tmp_path_factory):
    path = tmp_path_factory.mktemp("backups") / "novum.zip"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NOVUM_DATA_DIR", str(source.data_dir))
        main(["backup", str(path)])
    assert [(each, each.stat().st_mode & 0o777) for each in path.parent.iterdir()] == [(path, 0o600)]
    return path


def name(service, text):
    cluster = service.get(f"{service.job}/clusters").json()["clusters"][0]["id"]
    service.post(
        f"{service.job}/decisions", json={"action": "name", "cluster": cluster, "name": text}
    ).raise_for_status()


def restored(path, **settings):
    settings = Settings(**settings)
    restore(settings.files(), settings.engine(), path)
    return settings


def contents(settings):
    store, tables = settings.store(), (table for table in Base.metadata.tables.values() if table.name not in LEFT_OUT)
    with store.sessions() as session:
        rows = {table.name: sorted(map(repr, session.execute(select(table)))) for table in tables}
        keys = set(store.files.keys("default"))
        return rows, {key: store.files.get(key) for key in keys - orphans.orphans_among(keys, session.connection())}


class Slow(io.RawIOBase):
    """A pipe that stands still at its first bytes, when the snapshot has been taken and nothing is copied yet."""

    def __init__(self):
        self.bytes, self.begun, self.go_on = bytearray(), threading.Event(), threading.Event()

    def write(self, content):
        self.begun.set()
        assert self.go_on.wait(200)
        self.bytes += content
        return len(content)


def test_a_backup_under_load_moves_to_postgres_and_s3_with_equal_results(source, postgres, s3, tmp_path):
    doomed = source.submit(as_zip(survey(4)), image_size=56)
    source.wait(doomed)
    answers = {
        job + part: source.get(job + part).raise_for_status().content
        for job in (source.job, doomed)
        for part in ANSWERS
    }
    in_flight = source.submit(as_zip(survey(13)), image_size=56)
    with ThreadPoolExecutor() as pool:
        done = pool.submit(back_up, source.settings.store(), source.settings.engine(), pipe := Slow())
        assert pipe.begun.wait(200)
        try:
            source.delete(doomed).raise_for_status()
            name(source, "too late")
            source.wait(source.submit(as_zip(survey(3)), image_size=56))
        finally:
            pipe.go_on.set()
        done.result()
    (tmp_path / "backup").write_bytes(pipe.bytes)

    target = {"data_dir": tmp_path, "database_url": postgres, **s3}
    files = restored(tmp_path / "backup", **target).files()
    assert files.keys(f"default{doomed}")
    with serving(**target) as service:
        assert {path: service.get(path).content for path in answers} == answers
        assert service.wait(in_flight)["status"] == "succeeded"
        assert service.get(f"{in_flight}/assignments.csv").text == source.get(f"{in_flight}/assignments.csv").text
        assert len(service.get("/jobs").json()["jobs"]) == 3
        service.job = source.job
        name(service, "a new decision gets a new number")


def test_every_row_and_file_survives_the_way_to_postgres_and_back(source, backup, postgres, tmp_path):
    middle = restored(backup, data_dir=tmp_path / "middle", database_url=postgres)
    with (tmp_path / "second").open("wb") as out:
        back_up(middle.store(), middle.engine(), out)
    end = restored(tmp_path / "second", data_dir=tmp_path / "end")
    assert contents(source.settings) == contents(middle) == contents(end)
    assert orphans.owns_storage(end.store())


def test_a_move_to_postgres_may_keep_its_folder_of_files(backup, postgres, tmp_path):
    before = restored(backup, data_dir=tmp_path)
    before.files().put(f"default/uploads/{'0' * 32}", b"an orphan")
    with (tmp_path / "second").open("wb") as out:
        back_up(before.store(), before.engine(), out)
    after = restored(tmp_path / "second", data_dir=tmp_path, database_url=postgres)
    assert contents(after) == contents(before)
    assert (orphans.owns_storage(after.store()), orphans.owns_storage(before.store())) == (True, False)


def test_an_installation_that_is_not_empty_is_left_alone(source, backup, tmp_path):
    before = contents(source.settings)
    with pytest.raises(BackupError, match="not empty"):
        restored(backup, data_dir=source.data_dir)
    assert contents(source.settings) == before

    Settings(data_dir=tmp_path).files().put("default/uploads/theirs", b"photos")
    with pytest.raises(BackupError, match="default/uploads/theirs"):
        restored(backup, data_dir=tmp_path)


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda whole: b"", "cut off"),
        (lambda whole: whole[: len(whole) // 2], "cut off"),
        (lambda whole: whole[:-1], "cut off"),
        # The last whole zip in it is then the upload, which is no backup.
        (lambda whole: whole[: whole.index(b"PK\x05\x06") + 22], "cut off"),
        (lambda whole: whole.replace(b"known/red/1.png", b"known/red/2.png"), "checksum"),
        (lambda whole: as_zip({MANIFEST: json.dumps({"format": 1, "revision": "9999"})}), "later release"),
    ],
)
def test_a_backup_that_is_not_whole_is_refused_before_anything_is_written(backup, tmp_path, harm, cause):
    (tmp_path / "harmed").write_bytes(harm(backup.read_bytes()))
    with pytest.raises(BackupError, match=cause):
        restored(tmp_path / "harmed", data_dir=tmp_path)
    assert Settings(data_dir=tmp_path).files().keys(None) == []


def test_a_backup_that_fails_does_not_look_whole(source):
    class Fills(io.BytesIO):
        def write(self, content):
            if len(content) > 50_000:
                raise OSError("no room")
            return super().write(content)

    with pytest.raises(OSError, match="no room"):
        back_up(source.settings.store(), source.settings.engine(), out := Fills())
    with pytest.raises(zipfile.BadZipFile):
        zipfile.ZipFile(out)
    assert source.settings.files().keys(orphans.HOLDS) == []
