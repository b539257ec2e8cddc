"""The figures of docs/exports.md: what a review in place stores, and how quickly pictures and exports come."""

import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path
from statistics import median
from subprocess import DEVNULL
from tempfile import TemporaryDirectory

import psutil

from bench.inputs import cropped, enlarged, survey
from bench.measure import measured, time_job
from novum.app.routes.exports import MEDIA_TYPES
from tests.processes import KEY, Service, eventually, free_port, novum, serving

SCREEN = 60
CONNECTIONS = 6  # As many as a browser opens.


def in_place() -> None:
    """`novum review` on 500 photos of 12 megapixels."""
    folder, port = survey("produce", 500, enlarged), free_port()
    url, headers = f"http://127.0.0.1:{port}", {"Authorization": f"Bearer {KEY}"}
    with (
        TemporaryDirectory() as data,
        novum("review", folder, "--port", port, "--no-browser", log=DEVNULL, data_dir=data, api_key=KEY),
        Service(base_url=url, headers=headers, timeout=60, trust_env=False) as service,
    ):
        job = "/jobs/" + eventually(lambda: service.get("/jobs").json()["jobs"])[0]["id"]
        eventually(lambda: time.sleep(0.5) or service.get(f"{job}/classes").raise_for_status().status_code == 200, 900)
        rows = service.get(f"{job}/assignments", params={"limit": 20}).json()["assignments"]
        replies = [service.get(f"{job}/images/{row['id']}/photo").raise_for_status() for row in rows]
        stored, source = _size(Path(data)), _size(folder)
    print(f"  {stored / 1e6:.1f} MB stored for a folder of {source / 1e6:,.0f} MB: {stored / source:.2%}")
    print(f"  A photo takes {1000 * median(reply.elapsed.total_seconds() for reply in replies):.0f} ms")


def exports(files: int = 100_000, distinct: int = 3000) -> None:
    """Most of the job's files are copies, which makes it quick, and its exports no smaller."""
    folder = survey("butterflies", 3000, cropped)
    photos = [(path.relative_to(folder), path.read_bytes()) for path in sorted(folder.rglob("*.jpg"))]
    with TemporaryDirectory() as data, serving(data_dir=data, log=DEVNULL) as service:
        with zipfile.ZipFile(archive := Path(data, "copies.zip"), "w") as members:
            for number, (path, content) in zip(range(files), cycle(photos[:: len(photos) // distinct])):
                members.writestr(str(path.with_stem(f"{number:06}")), content)
        job = time_job(service, archive, lambda _: time.sleep(0.4), image_size="56")[1]
        first_screen(service, job)
        for name in MEDIA_TYPES:
            _download(service, job, name)


def first_screen(service: Service, job: str) -> None:
    first = {"label": "novel-1", "order": "typical", "limit": SCREEN}
    images = [f"{job}/images/{r['id']}" for r in service.get(f"{job}/assignments", params=first).json()["assignments"]]
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        start = time.perf_counter()
        list(pool.map(lambda image: service.get(f"{image}/thumbnail").raise_for_status(), images))
        print(f"  {len(images)} thumbnails {time.perf_counter() - start:.2f} s")
    photos = [service.get(f"{image}/photo").raise_for_status().elapsed.total_seconds() for image in images]
    print(f"  A photo {1000 * median(photos):.0f} ms")


def _download(service: Service, job: str, name: str) -> None:
    """Memory is how far the service grows meanwhile."""
    server = psutil.Process(service.process.pid)
    before = sum(each.memory_info().rss for each in (server, *server.children(recursive=True)))
    with measured(server.pid) as result, service.stream("GET", f"{job}/{name}", timeout=600) as reply:
        size = sum(map(len, reply.raise_for_status().iter_bytes()))
    grown = max(result.peak_bytes - before, 0)
    print(f"  {name:<18}{result.seconds:5.1f} s, {size / 1e6:6.1f} MB, {grown / 1e6:4.0f} MB of memory", flush=True)


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
