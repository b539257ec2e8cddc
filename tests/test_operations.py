"""The promise, on one deployment with Postgres, Redis, S3 and two workers whose parts the tests stop."""

import time

import pytest
from processes import KEY, eventually, job_process
from prometheus_client.parser import text_string_to_metric_families
from servers import SECRET_KEY
from transport import key_for

from bench import faults
from bench.cluster import API, cluster, small_survey


@pytest.fixture(scope="module")
def parts():
    with cluster(lease_seconds=faults.LEASE_SECONDS, shard_images=faults.SHARD_IMAGES) as parts:
        yield parts


def test_every_accepted_job_ends_as_if_undisturbed(parts):
    outcome = faults.fault_run(parts, jobs=8, faults=len(faults.FAULTS))
    assert (outcome.wrong, outcome.equal, len(outcome.faults)) == ([], 8, len(faults.FAULTS))
    assert outcome.tasks_taken_again > 0


def test_outages_are_named_and_cost_a_job_no_try_and_no_photo(parts):
    def not_ready():
        reply = service.get("/ready", headers={"Authorization": ""})
        assert (reply.status_code, "Retry-After" in reply.headers, "127.0.0.1" in reply.text) == (503, True, False)
        return reply.json()["detail"]

    # Frozen job processes keep the job in flight for as long as the test needs.
    service, children = parts.service, [job_process(parts.processes[name]) for name in parts.workers]
    for child in children:
        child.suspend()
    job = service.submit(small_survey(500, each=3), image_size=56)
    service.wait(job, lambda state: state["status"] == "running")
    with parts.postgres.down():
        assert "database" in not_ready()
        assert service.get(job).status_code == 503
        time.sleep(faults.LEASE_SECONDS + 0.5)
    with parts.storage.down(), parts.redis.down():
        assert "Not ready: storage, broker." in not_ready()
        assert service.post("/jobs", content=small_survey(501, each=1)).status_code == 503
        for child in children:
            child.resume()
        service.wait(job, lambda state: "storage" in (state["waiting_for"] or ""))
        assert parts.sql("SELECT crashes, leased_until FROM tasks") == [(0, None)]
    state = service.wait(job)
    assert (state["status"], state["waiting_for"]) == ("succeeded", None)
    assert service.get(f"{job}/assignments", params={"kind": "skipped"}).json()["total"] == 0
    assert service.get("/ready").json() == dict.fromkeys(("status", "database", "storage", "broker"), "ok")


def test_logs_and_metrics_follow_a_job_and_hold_no_secret(parts):
    reply = parts.service.post("/jobs?image_size=56", content=small_survey(502, each=3))
    job = parts.service.wait(reply.headers["Location"])["id"]
    parts.service.get(f"/no/such/{KEY}?token={KEY}")

    [line] = [
        line for line in parts.log(API) if line.get("request_id") == reply.headers["X-Request-ID"] and "ms" in line
    ]
    assert (line["route"], line["status"], line["job_id"]) == ("/jobs", 202, job)
    assert any(line.get("job_id") == job for name in parts.workers for line in parts.log(name))
    logs = "".join(path.read_text() for path in parts.folder.glob("*.log"))
    assert KEY not in logs
    assert SECRET_KEY not in logs

    def samples():
        text = parts.service.get("/metrics").text
        assert job not in text
        assert KEY not in text
        families = text_string_to_metric_families(text)
        return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}

    eventually(lambda: samples()["novum_workers",] == 2)
    assert samples()["novum_requests_total", "GET", "/jobs/{id}", "200"] >= 1
    assert [(samples()["novum_jobs", "succeeded"],)] == parts.sql("SELECT count(*) FROM runs")
    assert parts.service.get("/metrics", headers={"Authorization": ""}).status_code == 401
    parts.service.data_dir = parts.folder
    stranger = key_for(parts.service, "another", "read", database_url=parts.database)
    assert parts.service.get("/metrics", headers=stranger).status_code == 403
