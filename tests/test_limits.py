"""A job's time and memory, and the disk."""

import os
import subprocess
from pathlib import Path

import pytest
from processes import program, serving
from surveys import QUICK_HPDN, as_zip, survey

ROOM = 40 * 2**20


@pytest.mark.parametrize(("setting", "value"), [("max_job_seconds", 1), ("max_job_memory_bytes", 10**7)])
def test_a_job_over_a_limit_fails_and_names_it(tmp_path, setting, value):
    with serving(data_dir=tmp_path, **{setting: value}) as service:
        state = service.wait(service.submit(as_zip(survey()), **QUICK_HPDN | {"fit_epochs": 10_000}))
    assert state["status"] == "failed"
    assert f"{value:,}" in state["error"]
    assert f"NOVUM_{setting.upper()}" in state["error"]


def test_a_full_disk_is_named_and_harms_no_stored_job(tmp_path):
    mount = f'mount -t tmpfs -o size={ROOM} disk "$0" && exec "$@"'
    on_a_small_disk = [program("unshare"), "--map-root-user", "--mount", "sh", "-c", mount, tmp_path]
    if subprocess.run([*on_a_small_disk, "true"], capture_output=True).returncode:
        pytest.skip("this system lets no user mount a file system")
    photos = as_zip(survey(4))
    with serving(data_dir=tmp_path, under=on_a_small_disk) as service:
        job = service.submit(photos, image_size=56)
        assert service.wait(job)["status"] == "succeeded"
        table = service.get(f"{job}/assignments.csv").raise_for_status().content

        too_large = service.post("/jobs", content=photos + bytes(ROOM))
        assert (too_large.status_code, "disk is full" in too_large.json()["detail"]) == (507, True)

        filler = Path(f"/proc/{service.process.pid}/root{tmp_path}/filler")
        with filler.open("wb", buffering=0) as file:
            assert file.write(os.urandom(ROOM)) < ROOM
        assert service.post("/jobs", content=photos).status_code == 507
        assert service.get(f"{job}/assignments.csv").content == table

        filler.unlink()
        assert service.wait(service.submit(photos, image_size=56))["status"] == "succeeded"
        assert len(service.get("/jobs").json()["jobs"]) == 2
        assert service.get(f"{job}/assignments.csv").content == table
