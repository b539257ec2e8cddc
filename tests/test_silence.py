"""Novum sends nothing anywhere. strace sees every process and thread, so native libraries count too."""

import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import pytest
from processes import novum, program, serving
from surveys import as_zip, survey

from novum.ml.encoders.weights import PINNED, fetch

HUSH = ("CI", "DO_NOT_TRACK", "HF_HUB_OFFLINE", "HF_HUB_DISABLE_TELEMETRY")
ADDRESS = re.compile(r'sin6?_port=htons\((\d+)\).*?"(.*?)"')


@pytest.fixture
def hub():
    """Stands in for the model hub, and has nothing."""

    class Empty(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Empty) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def addresses(*urls):
    return {(str(urlsplit(url).port), "127.0.0.1") for url in urls}


def test_a_whole_job_talks_only_to_its_database_broker_and_storage(postgres, redis, s3, s3_server, hub, tmp_path):
    for model in PINNED.items():
        fetch(*model)
    calls = "--trace=connect,sendto,sendmsg,sendmmsg"
    watch = [program("strace"), "--daemonize", "-ff", "--seccomp-bpf", calls, "-s0", "-o", tmp_path / "trace"]
    environment = ["env", *(f"-u{name}" for name in HUSH), f"HF_ENDPOINT={hub}"]
    settings = {"data_dir": tmp_path, "database_url": postgres, "broker_url": redis, "encoders": "some/model", **s3}
    own = addresses(postgres, redis, s3_server.environment["AWS_ENDPOINT"])

    def reached():
        return {found for trace in tmp_path.glob("trace.*") for found in ADDRESS.findall(trace.read_text())}

    under = [*environment, *watch]
    with novum("fetch", "--image-size", 56, "--backbone", under=under) as compiling:
        assert compiling.wait() == 0
    assert reached() == set()
    with novum("worker", under=under, **settings), serving(under=under, **settings) as service:
        job = service.submit(as_zip(survey(4)), image_size=56)
        assert service.wait(job)["status"] == "succeeded"
        assert service.get(f"{job}/assignments.csv").is_success
        assert reached() == own
        # The check can fail: weights that are not cached are looked for.
        assert "could not be fetched" in service.wait(service.submit(as_zip(survey(4)), encoder="some/model"))["error"]
    assert reached() == own | addresses(hub)
