"""Postgres, Redis and Celery, and what happens when processes die."""

from contextlib import suppress

import psutil
import pytest
from processes import eventually, job_process, novum, serving
from redis import Redis
from servers import sql
from surveys import QUICK_HPDN, as_folder, as_zip, survey

from novum.app.cli import main

SLOW = QUICK_HPDN | {"fit_epochs": 5}


@pytest.fixture
def deployment(postgres, redis, tmp_path):
    return {"data_dir": tmp_path, "database_url": postgres, "broker_url": redis, "lease_seconds": 3}


def test_a_job_goes_from_http_through_celery_into_rows(deployment, postgres, redis):
    with serving(**deployment) as service:
        job = service.submit(as_zip(survey()), **QUICK_HPDN)
        service.wait(job, lambda state: "No worker is alive" in (state["waiting_for"] or ""))
        with Redis.from_url(redis) as broker:
            eventually(lambda: broker.llen("novum"))
            assert service.get(job).json()["status"] == "queued"
            broker.flushall()  # The sweep has to make up for the lost wake-up.
        with novum("worker", **deployment):
            assert service.wait(job)["status"] == "succeeded"

    verdicts = """SELECT regexp_replace(path, '[-/][0-9]+.png', ''), kind, count(DISTINCT label), count(*)
                  FROM assignments GROUP BY 1, 2 ORDER BY 1"""
    assert sql(postgres, verdicts) == [
        ("known/green", "known", 1, 12),
        ("known/red", "known", 1, 12),
        ("novel/blue", "novel", 1, 12),
        ("novel/yellow", "novel", 1, 12),
    ]
    assert sql(postgres, "SELECT label, length(vector) / 4 FROM classes ORDER BY position") == [
        (label, 512) for label in ("green", "red", "novel-1", "novel-2")
    ]
    assert sql(postgres, "SELECT metrics -> 'acc' FROM runs") == [(1.0,)]


def test_a_job_outlives_its_worker_and_ends_as_if_undisturbed(deployment, postgres, tmp_path):
    with serving(**deployment) as service:
        job = service.submit(as_zip(survey()), **SLOW)
        with novum("worker", **deployment) as worker:
            service.wait(job, lambda state: state["stage"] == "fit" and state["progress"] > 0.2)
            child = job_process(worker)
            worker.kill()
            eventually(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)
        assert service.get(job).json()["status"] == "running"
        assert list(tmp_path.rglob("checkpoints/*/*"))

        with novum("worker", **deployment):
            assert service.wait(job)["status"] == "succeeded"
            assert sql(postgres, "SELECT count(*) FROM runs") == [(1,)]
            assert sql(postgres, "SELECT count(*), count(DISTINCT image_id) FROM assignments") == [(48, 48)]
            undisturbed = service.submit(as_zip(survey()), **SLOW)
            service.wait(undisturbed)
        assert service.get(f"{job}/assignments.csv").text == service.get(f"{undisturbed}/assignments.csv").text
        assert not list(tmp_path.rglob("checkpoints/*/*"))


def test_a_job_that_crashes_its_process_every_time_fails(deployment):
    def crash_until_it_ends():
        state = service.get(job).json()
        if state["status"] == "running":
            with suppress(TimeoutError):  # The last one may be dead already, with none in its place yet.
                job_process(worker, seconds=1).kill()
        return state["finished_at"] and state

    with serving(**deployment) as service, novum("worker", **deployment) as worker:
        job = service.submit(as_zip(survey()), **SLOW)
        state = eventually(crash_until_it_ends)
        assert state["status"] == "failed"
        assert "3 tries" in state["error"]
        assert "SIGKILL" in state["error"]
        assert service.wait(service.submit(as_zip(survey()), **QUICK_HPDN))["status"] == "succeeded"


def test_a_worker_that_is_told_to_stop_hands_its_job_back(deployment, postgres):
    with serving(**deployment) as service:
        job = service.submit(as_zip(survey()), **SLOW | {"fit_epochs": 10_000})
        with novum("worker", **deployment):
            service.wait(job, lambda state: state["status"] == "running")
        assert service.get(job).json()["status"] == "queued"
    assert sql(postgres, "SELECT crashes, leased_until FROM tasks") == [(0, None)]


def test_shards_on_two_workers_give_the_table_of_one_process(deployment, postgres, tmp_path):
    files = survey(30) | {"novel/broken.png": b"not a photo"}
    settings = deployment | {"shard_images": 10}
    with serving(**settings) as service, novum("worker", **settings), novum("worker", **settings):
        job = service.submit(as_zip(files), image_size=56)
        assert service.wait(job)["status"] == "succeeded"
        table = service.get(f"{job}/assignments.csv").content
    assert sql(postgres, "SELECT shards, (SELECT count(*) FROM features) FROM jobs") == [(12, 120)]
    main(["discover", str(as_folder(files, tmp_path / "photos")), "--out", str(tmp_path), "--image-size=56"])
    assert table == (tmp_path / "assignments.csv").read_bytes()
