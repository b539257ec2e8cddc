"""The figures of docs/uploads.md: python -m bench.uploads [cuts] [speed]. Linux only."""

import hashlib
import os
import re
import time
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, run
from tempfile import TemporaryDirectory

import psutil
from tusclient.client import TusClient

from bench.inputs import enlarged, packed, survey
from novum.app.client import Client
from tests.processes import KEY, Service, serving
from tests.transport import bad_link

CUTS, CHUNK = 10, 150_000_000


class Noise:
    """A file of random bytes that needs no disk. It repeats after a prime length, so a misplaced piece shows."""

    def __init__(self, size: int) -> None:
        self.size, self.position, self.period = size, 0, memoryview(os.urandom(16_777_259))

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> None:
        self.position = offset + (self.size if whence == os.SEEK_END else 0)

    def tell(self) -> int:
        return self.position

    def read(self, count: int) -> bytes:
        end, pieces = min(self.position + count, self.size), []
        while self.position < end:
            pieces.append(self.period[self.position % len(self.period) :][: end - self.position])
            self.position += len(pieces[-1])
        return b"".join(pieces)


def cuts(size: int) -> None:
    """A stock client sends random bytes through a link that drops ten times, each in the middle of a request."""
    source, digest = Noise(size), hashlib.sha256()
    while block := source.read(2**20):
        digest.update(block)
    with TemporaryDirectory() as folder, serving(data_dir=Path(folder, "data"), log=DEVNULL) as service:
        with bad_link(service, [size * (cut + 0.5) / CUTS for cut in range(CUTS)]) as link:
            client = TusClient(f"{link.url}/uploads", headers={"Authorization": f"Bearer {KEY}"})
            uploader = client.uploader(file_stream=source, chunk_size=CHUNK, retries=CUTS, retry_delay=0)
            start = time.perf_counter()
            uploader.upload()
            seconds = time.perf_counter() - start
        arrived = service.get(uploader.url.removeprefix(link.url)).json()
        with Path(folder, "data/files/default/uploads", arrived["id"]).open("rb") as stored:
            right = arrived["sha256"] == digest.hexdigest() == hashlib.file_digest(stored, "sha256").hexdigest()
        print(f"{size:,} bytes in {seconds:.1f} s, cut {CUTS - len(link.cuts)} times; {link.sent - size:,} sent twice")
        print(f"The stated and the stored checksum are right: {right}. The API's peak: {_peak(service) / 1e6:.0f} MB")
        if not right:
            raise SystemExit(1)


def speed() -> None:
    """From the first byte of 500 photos of 12 megapixels to the answer, beside what the disk alone needs."""
    archive = packed(survey("produce", 500, enlarged))
    with TemporaryDirectory() as folder, serving(data_dir=folder, log=DEVNULL) as service:
        url = f"http://127.0.0.1:{service.base_url.port}"
        curl = ["curl", "-sSf", "--noproxy", "*", "-H", f"Authorization: Bearer {KEY}", f"{url}/jobs"]
        copy = Path(folder, "copy")
        ways: dict[str, Callable[[], object]] = {
            "disk alone": partial(run, ["dd", f"if={archive}", f"of={copy}", "bs=4M", "conv=fsync", "status=none"]),
            "raw body": partial(run, [*curl, "-X", "POST", "-T", archive], check=True, stdout=DEVNULL),
            "multipart": partial(run, [*curl, "-F", f"archive=@{archive}"], check=True, stdout=DEVNULL),
            "tus, by the client": partial(Client(url, KEY).upload, archive),
        }
        print(f"{archive.stat().st_size:,} bytes")
        api = psutil.Process(service.process.pid)
        for name, send in ways.items():
            busy, start = sum(api.cpu_times()[:2]), time.perf_counter()
            send()
            seconds, busy = time.perf_counter() - start, sum(api.cpu_times()[:2]) - busy
            print(f"  {name:<20}{seconds:5.1f} s, and {busy:.1f} s of the API's processor time", flush=True)
            copy.unlink(missing_ok=True)
            for job in service.get("/jobs").json()["jobs"]:
                service.delete(f"/jobs/{job['id']}")


def _peak(service: Service) -> int:
    """The kernel's own high-water mark, which no sampling can miss."""
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{service.process.pid}/status").read_text())[0])


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", choices=["cuts", "speed"], help="Default: both.")
    parser.add_argument("--bytes", type=int, default=5 * 10**9, help="For `cuts`. It needs that much disk.")
    arguments = parser.parse_args()
    for name in arguments.cases or ["cuts", "speed"]:
        cuts(arguments.bytes) if name == "cuts" else speed()


if __name__ == "__main__":
    main()
