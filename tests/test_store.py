import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from drawn import LONG, SPENT, new_job
from processes import NOVUM
from surveys import as_folder

from novum.store import leases, shards
from novum.store.classes import Classes
from novum.store.database import migrate
from novum.store.jobs import cancel_job, delete_job, end_job, find_job
from novum.store.results import Result
from novum.store.runs import Outcome, save_run
from novum.store.tables.base import DEFAULT_PROJECT, Base, Project
from novum.store.tables.results import Task
from novum.worker.settings import Settings


def state(store, job):
    return find_job(store, DEFAULT_PROJECT, job.id)


def save(store, lease, job, **metrics):
    nothing = {
        "rows": [],
        "classes": Classes(),
        "embedding": np.empty((0, 2)),
        "positions": np.empty(0),
        "predictor": {},
    }
    save_run(store, lease, job, Outcome(**nothing, metrics=metrics), [])


def test_migrations_that_start_together_build_the_models(settings):
    environment = {"NOVUM_DATA_DIR": str(settings.data_dir), "NOVUM_DATABASE_URL": settings.database_url or ""}
    starts = [subprocess.Popen([NOVUM, "migrate"], env=environment) for _ in range(3)]
    assert [start.wait() for start in starts] == [0, 0, 0]
    engine = settings.engine()
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []
    engine.dispose()


def test_workers_that_race_never_share_a_task(store):
    jobs = [new_job(store) for _ in range(10)]
    with ThreadPoolExecutor(6) as workers:
        claims = [lease for lease in workers.map(lambda _: leases.claim(store, LONG), range(30)) if lease]
    assert sorted(lease.job_id for lease in claims) == [job.id for job in jobs]
    assert not leases.has_work(store)


def test_one_projects_backlog_does_not_starve_anothers_job(store):
    with store.sessions.begin() as session:
        session.add(Project(id="small"))
    backlog = [new_job(store) for _ in range(3)]
    shards.split(store, leases.claim(store, LONG), 3 * leases.SHARDS_PER_TURN)
    small = [new_job(store, "small") for _ in range(2)]
    served = []
    while lease := leases.claim(store, LONG):
        served.append(lease.job_id)
        leases.fail(store, lease, "over") if lease.shard is None else shards.finish(store, lease, 0.9)
    turn = [backlog[0].id] * leases.SHARDS_PER_TURN
    assert served == [small[0].id, *turn, small[1].id, *turn, *turn, *(job.id for job in backlog)]


def test_a_free_worker_goes_to_the_project_with_the_fewest(store):
    with store.sessions.begin() as session:
        session.add(Project(id="small"))
    for project in (DEFAULT_PROJECT, "small") * 2:
        new_job(store, project)
    assert leases.claim(store, LONG).project_id == DEFAULT_PROJECT
    leases.fail(store, leases.claim(store, LONG), "over at once")
    assert leases.claim(store, LONG).project_id == "small"


def test_a_lease_runs_out_on_the_database_clock(store):
    new_job(store)
    leases.claim(store, 0.2)
    time.sleep(0.3)
    assert leases.claim(store, LONG).attempt == 2


def test_a_worker_that_lost_its_lease_can_write_nothing(store):
    job = new_job(store)
    frozen, successor = leases.claim(store, SPENT), leases.claim(store, LONG)
    for write in (
        lambda: leases.renew(store, frozen),
        lambda: leases.update_job(store, frozen, progress=0.5),
        lambda: leases.fail(store, frozen, "late"),
        lambda: save(store, frozen, job, by="frozen"),
    ):
        with pytest.raises(leases.LeaseLost):
            write()
    save(store, successor, job, by="successor")
    with pytest.raises(leases.LeaseLost):
        save(store, successor, job, by="a second save")
    assert Result(store, job).metrics()["by"] == "successor"


def test_a_job_whose_workers_keep_dying_fails(store):
    job = new_job(store)
    assert [bool(leases.claim(store, SPENT)) for _ in range(4)] == [True, True, True, False]
    assert state(store, job).status == "failed"
    assert "stopped answering" in state(store, job).error


def test_handing_a_job_back_is_not_a_crash(store):
    job = new_job(store)
    for _ in range(leases.MAX_CRASHES + 1):
        leases.release(store, leases.claim(store, LONG))
    assert state(store, job).status == "queued"


def test_a_cancelled_job_takes_no_result_and_a_finished_one_no_cancel(store):
    cancelled, finished = new_job(store), new_job(store)
    first, second = leases.claim(store, LONG), leases.claim(store, LONG)
    cancel_job(store, cancelled)
    with pytest.raises(leases.LeaseLost):
        save(store, first, cancelled)
    save(store, second, finished)
    cancel_job(store, finished)
    assert (state(store, cancelled).status, state(store, finished).status) == ("cancelled", "succeeded")


def test_another_project_does_not_find_the_job(store):
    assert find_job(store, "another", new_job(store).id) is None


def test_deleting_a_job_leaves_no_row_and_no_file(store):
    job = new_job(store)
    save(store, leases.claim(store, LONG), job, figure=1)
    delete_job(store, job)
    with store.sessions() as session:
        filled = [table.name for table in Base.metadata.sorted_tables if session.execute(table.select()).first()]
    assert filled == ["projects", "turns"]
    assert store.files.keys(DEFAULT_PROJECT) == []


def test_a_job_waits_in_no_worker_while_its_shards_run(store):
    job = new_job(store)
    shards.split(store, leases.claim(store, LONG), 2)
    first, second = leases.claim(store, LONG), leases.claim(store, LONG)
    assert (first.shard, second.shard, leases.claim(store, LONG)) == (0, 1, None)

    leases.release(store, first, crash="it died")
    assert state(store, job).status == "running"
    shards.finish(store, second, 0.9)
    assert state(store, job).progress == 0.45
    again = leases.claim(store, LONG)
    assert (again.shard, leases.claim(store, LONG)) == (0, None)
    shards.finish(store, again, 0.9)
    assert leases.claim(store, LONG).shard is None


def test_a_cancel_that_crosses_a_split_leaves_no_shard(store):
    job = new_job(store)
    with ThreadPoolExecutor() as api, leases.fenced(store, leases.claim(store, LONG), leased_until=None) as session:
        session.add(Task(project_id=DEFAULT_PROJECT, job_id=job.id, shard=0))
        api.submit(cancel_job, store, job)
        time.sleep(0.3)  # Lets the cancel reach the lock.
    assert (leases.claim(store, LONG), state(store, job).status) == (None, "cancelled")


def test_shards_that_fail_together_end_the_job_once(store):
    job = new_job(store)
    shards.split(store, leases.claim(store, LONG), 2)
    first, second = leases.claim(store, LONG), leases.claim(store, LONG)
    with ThreadPoolExecutor() as worker, leases.fenced(store, first) as session:
        other = worker.submit(leases.fail, store, second, "second")
        time.sleep(0.3)
        end_job(session, job.id, "failed", error="first")
    assert (type(other.exception()), state(store, job).error) == (leases.LeaseLost, "first")


def test_a_deleted_job_cannot_be_read_from_sqlites_files(tmp_path):
    store = Settings(data_dir=tmp_path).store()
    migrate(store.sessions.kw["bind"])
    job = new_job(store)
    save(store, leases.claim(store, LONG), job, site="where the orchid grows")
    delete_job(store, job)
    assert not [file for file in (tmp_path / "database").iterdir() if b"orchid" in file.read_bytes()]


def test_only_stale_uploads_are_swept_from_scratch(tmp_path):
    files = Settings(data_dir=tmp_path).store().files
    as_folder({"dead/body": b"", "slow/body": b""}, files.scratch)
    for path in ("dead/body", "dead", "slow"):
        os.utime(files.scratch / path, (0, 0))
    files.sweep_scratch()
    assert [folder.name for folder in files.scratch.iterdir()] == ["slow"]
