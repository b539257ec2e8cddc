"""The sweep, and what workers know of each other."""

import io
import logging
import os
import time

import pytest
from servers import sql
from sqlalchemy import delete, event, select, update

from novum.store import jobs, leases, orphans, workers
from novum.store.backup import back_up
from novum.store.database import Clock
from novum.store.files import StorageUnavailable, checkpoint_folder, job_folder
from novum.store.tables.base import DEFAULT_PROJECT, new_id
from novum.store.tables.jobs import Job
from novum.store.tables.results import Task
from novum.store.tables.workers import Worker
from novum.worker.logs import without_passwords
from novum.worker.runner import Runner
from novum.worker.settings import Settings


def installed(**settings):
    settings = Settings(**settings)
    settings.upgrade_database()
    return settings.store()


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    url = request.getfixturevalue("postgres") if request.param == "postgres" else None
    store = installed(data_dir=tmp_path, database_url=url)
    assert orphans.owns_storage(store)
    return store


def queue(store):
    (archive := store.files.scratch / "archive").write_bytes(b"photos")
    return jobs.create_job(store, DEFAULT_PROJECT, {"archive": archive}, {})


def age(store):
    then = time.time() - orphans.GRACE_SECONDS - 1
    for path in store.files.root.rglob("*"):
        os.utime(path, (then, then))


def change(store, statement):
    with store.sessions.begin() as session:
        session.execute(statement)


def test_the_sweep_takes_old_orphans_and_nothing_else(store):
    job, ended = queue(store), queue(store)
    change(store, delete(Task).filter_by(job_id=ended.id))
    for key in (f"{checkpoint_folder(DEFAULT_PROJECT, job.id)}/fit/1", "notes/jobs/mine.txt"):
        store.files.put(key, b"kept")
    kept = set(store.files.keys(None))
    for key in (
        f"{DEFAULT_PROJECT}/uploads/{new_id()}",
        f"{job_folder(DEFAULT_PROJECT, job.id)}/runs/{new_id()}/predictor",
        f"{checkpoint_folder(DEFAULT_PROJECT, ended.id)}/fit/1",
    ):
        store.files.put(key, b"an orphan")
    (half_written := store.files.root / DEFAULT_PROJECT / "uploads" / f"{new_id()}#1").touch()
    (mine := store.files.root / "notes" / "Transect #1").touch()
    age(store)
    store.files.put(in_flight := f"{DEFAULT_PROJECT}/uploads/{new_id()}", b"its row is yet to come")
    orphans.sweep(store)
    assert set(store.files.keys(None)) == kept | {in_flight}
    assert (half_written.exists(), mine.exists()) == (False, True)


@pytest.mark.parametrize("marked", [True, False])
def test_another_database_sweeps_nothing(tmp_path, caplog, marked):
    store = installed(data_dir=tmp_path)
    other = installed(data_dir=tmp_path, database_url=f"sqlite:///{tmp_path}/other.db")
    queue(store)
    if marked:
        queue(other), queue(other)
        store.files.put(orphans.MARK, new_id().encode())
    age(store)
    before = set(store.files.keys(None))
    with caplog.at_level(logging.WARNING):
        orphans.sweep(other)
    assert set(store.files.keys(None)) == before
    assert "does not belong" in caplog.text


@pytest.mark.parametrize("installed_elsewhere", [False, True])
def test_another_database_stores_nothing_that_the_sweep_would_take(store, tmp_path, installed_elsewhere):
    settings = {"data_dir": tmp_path / "other", "storage_url": store.files.root.as_uri()}
    if installed_elsewhere:
        assert orphans.owns_storage(installed(data_dir=settings["data_dir"]))
    other = installed(**settings)
    with pytest.raises(StorageUnavailable, match="does not belong"):
        queue(other)
    with pytest.raises(StorageUnavailable, match="does not belong"):
        back_up(other, Settings(**settings).engine(), io.BytesIO())
    assert store.files.keys(None) == [orphans.MARK]


def test_a_folder_that_is_not_mounted_is_an_outage(store):
    queue(store)
    orphans.check_storage(store)
    store.files.root.rename(store.files.root.with_name("elsewhere"))
    store.files.root.mkdir()
    with pytest.raises(StorageUnavailable, match="NOVUM_STORAGE_URL"):
        queue(store)
    assert not orphans.owns_storage(store)


def test_a_job_says_why_no_worker_takes_it(store):
    def waiting_for():
        workers.explain_waits(store)
        return jobs.find_job(store, DEFAULT_PROJECT, job.id).waiting_for

    job = queue(store)
    assert waiting_for() == workers.NO_WORKER
    workers.check_in(store, "one", 60, workers.OUTAGE)
    assert waiting_for() == workers.OUTAGE
    workers.check_in(store, "two", 60, None)
    assert waiting_for() is None
    change(store, update(Job).values(waiting_for="A download."))
    assert waiting_for() == "A download."
    change(store, update(Worker).values(alive_until=Clock() - 1))
    assert waiting_for() == workers.NO_WORKER


@pytest.mark.parametrize("cut_off_too", [True, False])
def test_a_worker_that_was_cut_off_too_takes_nobody_for_dead(store, cut_off_too):
    queue(store)
    workers.check_in(store, "idle", 60, None)
    leases.claim(store, 60)
    change(store, update(Task).values(leased_until=Clock() - 1))
    if cut_off_too:
        change(store, update(Worker).values(alive_until=Clock() - 1))
    workers.check_in(store, "idle", 60, None)
    assert leases.has_work(store) != cut_off_too


def test_an_outage_in_the_middle_of_a_claim_leaves_the_worker_its_task(postgres, tmp_path):
    job, cuts = queue(installed(data_dir=tmp_path, database_url=postgres)), []
    runner = Runner(Settings(data_dir=tmp_path, database_url=postgres))
    runner.child.kill()

    @event.listens_for(runner.store.sessions.kw["bind"], "before_cursor_execute")
    def cut(connection, cursor, statement, *_):
        if statement.startswith("UPDATE jobs") and not cuts:
            cuts.append(sql(postgres, f"SELECT pg_terminate_backend({cursor.connection.info.backend_pid}, 60000)"))

    assert runner._claim().job_id == job.id
    assert cuts
    assert sql(postgres, "SELECT status, crashes FROM jobs JOIN tasks ON job_id = jobs.id") == [("running", 0)]


def test_a_worker_that_freezes_inside_a_transaction_loses_its_locks(postgres, tmp_path):
    store = installed(data_dir=tmp_path, database_url=postgres)
    job = queue(store)
    frozen = Settings(data_dir=tmp_path, database_url=postgres, lease_seconds=1).store(for_worker=True).sessions()
    jobs.lock_job(frozen, job.id)
    jobs.cancel_job(store, job)
    frozen.invalidate()
    with store.sessions() as session:
        assert session.scalar(select(Job.status)) == "cancelled"


@pytest.mark.parametrize("url", ["redis://:{}@host/0", "postgresql://novum:a@{}@host/db", "host=h password={} port=1"])
def test_a_password_in_a_message_is_hidden(url):
    hidden = without_passwords(f"Cannot reach {url.format('s3cret')} now")
    assert ("s3cret" in hidden, "host" in hidden) == (False, True)
