"""Jobs on Postgres, Redis, S3 and two workers, while their parts are killed, frozen and stopped.

python -m bench.faults [--jobs 100] [--faults 52]
"""

import random
import sys
import time
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain, cycle, islice
from subprocess import Popen

import psutil
from redis import Redis

from bench.cluster import API, Cluster, cluster, small_survey
from tests.processes import eventually, job_process

LEASE_SECONDS = 3
SHARD_IMAGES = 8
PATIENCE = 300


def kill_the_api(parts: Cluster, _: Popen) -> None:
    _kill(parts.processes[API])


def kill_a_worker(_: Cluster, worker: Popen) -> None:
    _kill(worker)


def kill_a_job_process(_: Cluster, worker: Popen) -> None:
    job_process(worker).kill()


def terminate_a_worker(_: Cluster, worker: Popen) -> None:
    worker.terminate()
    worker.wait(PATIENCE)


def freeze_a_worker(_: Cluster, worker: Popen) -> None:
    family = [job_process(worker), psutil.Process(worker.pid)]
    try:
        for process in family:
            process.suspend()
        time.sleep(LEASE_SECONDS + 1.5)
    finally:
        for process in family:
            process.resume()


def flush_and_restart_redis(parts: Cluster, _: Popen) -> None:
    with Redis.from_url(parts.redis.url) as broker:
        broker.flushall()
    with parts.redis.down():
        time.sleep(1)


def restart_postgres(parts: Cluster, _: Popen) -> None:
    with parts.postgres.down():
        time.sleep(LEASE_SECONDS + 0.5)


def stop_the_storage(parts: Cluster, _: Popen) -> None:
    with parts.storage.down():
        time.sleep(LEASE_SECONDS + 0.5)


CRASHES = (kill_a_worker, kill_a_job_process, freeze_a_worker)
OUTAGES = (flush_and_restart_redis, restart_postgres, stop_the_storage)
FAULTS = (*CRASHES, kill_the_api, terminate_a_worker, *OUTAGES)


@dataclass
class Outcome:
    faults: Counter[str] = field(default_factory=Counter)
    struck_a_job: int = 0
    tasks_taken_again: int = 0
    equal: int = 0
    wrong: list[str] = field(default_factory=list)


def fault_run(parts: Cluster, jobs: int, faults: int, say: Callable[[str], object] = print) -> Outcome:
    # Every other job is large enough to be split into shards.
    archives = [small_survey(number, each=3 + number % 2) for number in range(jobs)]
    undisturbed = _undisturbed(parts, archives)
    rng, outcome, accepted = random.Random(0), Outcome(), list[Future[str]]()
    # Each kind comes once before any comes again. Outages, which are quick to make, come twice as often.
    rounds = (rng.sample(kinds, len(kinds)) for kinds in cycle((FAULTS, OUTAGES)))
    plan = islice(chain.from_iterable(rounds), faults)
    with ThreadPoolExecutor(4) as clients:
        for done, fault in enumerate(plan, 1):
            if fault in CRASHES:  # A third crash fails a job by design, so no job gets more than two.
                _wait(parts, lambda: not parts.sql("SELECT 1 FROM tasks WHERE crashes > 0"))
            _wait(parts, lambda: parts.service.get("/health").is_success)
            for number in range(len(accepted), jobs * done // faults):
                accepted.append(clients.submit(_submit, parts, archives[number], f"disturbed-{number}"))
            _wait(parts, lambda: _busy(parts) or (all(job.done() for job in accepted) and _idle(parts)), 0.1)
            busy = _busy(parts)
            fault(parts, parts.processes[rng.choice(busy or parts.workers)])
            outcome.faults[fault.__name__] += 1
            outcome.struck_a_job += bool(busy)
            say(f"{done:3} {fault.__name__}{'' if busy else ' (idle)'}")
        _wait(parts, lambda: all(job.done() for job in accepted) and _idle(parts))
    _wait(parts, lambda: parts.service.get("/ready").is_success)
    _judge(parts, [job.result() for job in accepted], undisturbed, outcome)
    return outcome


def _undisturbed(parts: Cluster, archives: list[bytes]) -> list[bytes]:
    """Return each archive's table. The jobs are deleted, and with them the features that would spare work later."""
    jobs = [_submit(parts, archive, f"undisturbed-{number}") for number, archive in enumerate(archives)]
    for job in jobs:
        _wait(parts, lambda job=job: parts.service.get(job).json()["finished_at"])
    tables = [parts.service.get(f"{job}/assignments.csv").raise_for_status().content for job in jobs]
    for job in jobs:
        parts.service.delete(job).raise_for_status()
    return tables


def _judge(parts: Cluster, jobs: list[str], undisturbed: list[bytes], outcome: Outcome) -> None:
    for job, table in zip(jobs, undisturbed, strict=True):
        if parts.service.get(f"{job}/assignments.csv").content == table:
            outcome.equal += 1
        else:
            outcome.wrong.append(f"{job} differs from its undisturbed run: {parts.service.get(job).text}")
    runs = dict(parts.sql("SELECT '/jobs/' || id, (SELECT count(*) FROM runs WHERE job_id = jobs.id) FROM jobs"))
    outcome.wrong += [f"{job} was never accepted" for job in runs.keys() - set(jobs)]
    outcome.wrong += [f"{job} has {runs.get(job)} results" for job in jobs if runs.get(job) != 1]
    claims = (line for name in parts.workers for line in parts.log(name) if line["event"] == "Task claimed")
    # A job that is split claims its own task twice anyway.
    sharded = {job for (job,) in parts.sql("SELECT id FROM jobs WHERE shards > 0")}
    outcome.tasks_taken_again = sum(
        line["attempt"] > 1 + (line["shard"] is None and line["job_id"] in sharded)
        for line in claims
        if f"/jobs/{line['job_id']}" in runs
    )


def _submit(parts: Cluster, archive: bytes, key: str) -> str:
    """Retry blindly, as a field app does."""

    def send() -> str | None:
        reply = parts.service.post("/jobs?image_size=56", content=archive, headers={"Idempotency-Key": key})
        if reply.status_code == 503:
            time.sleep(0.5)
            return None
        return reply.raise_for_status().headers["Location"]

    return eventually(send, PATIENCE)


def _wait(parts: Cluster, condition: Callable[[], object], every: float = 0.25) -> None:
    eventually(lambda: parts.revive() or condition(), PATIENCE, every)


def _idle(parts: Cluster) -> bool:
    return not parts.sql("SELECT 1 FROM tasks")


def _busy(parts: Cluster) -> list[str]:
    """Return the workers whose logs say that they hold a task."""

    def holds_one(name: str) -> bool:
        events = [line["event"] for line in parts.log(name, last=30) if line["event"].startswith(("Task", "Worker"))]
        return events[-1:] == ["Task claimed"]

    return [name for name in parts.workers if holds_one(name)]


def _kill(process: Popen) -> None:
    process.kill()
    process.wait()


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=100)
    parser.add_argument("--faults", type=int, default=52)
    given, started = parser.parse_args(), time.monotonic()
    with cluster(lease_seconds=LEASE_SECONDS, shard_images=SHARD_IMAGES) as parts:
        outcome = fault_run(parts, given.jobs, given.faults, lambda line: print(line, flush=True))
    print(*(f"{count:3} {fault}" for fault, count in outcome.faults.items()), sep="\n")
    print(f"{outcome.struck_a_job} of {outcome.faults.total()} faults came while a worker held a task.")
    print(f"{outcome.tasks_taken_again} times a task was taken again.")
    print(f"{outcome.equal} of {given.jobs} jobs equal their undisturbed run, in {time.monotonic() - started:.0f} s.")
    sys.exit("\n".join(outcome.wrong) or None)


if __name__ == "__main__":
    main()
