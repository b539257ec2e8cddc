"""Postgres, Redis and SeaweedFS on loopback. Each can be stopped and started again with its data."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import httpx2
import psycopg
from obstore.exceptions import BaseError
from obstore.store import S3Store

from tests.processes import eventually, program

HOST = "127.0.0.1"
ACCESS_KEY, SECRET_KEY = "tests", "a-secret-for-the-tests"


class Server:
    def __init__(self, command, answers, stop_signal, **options):
        self.command, self.answers, self.stop_signal, self.options = command, answers, stop_signal, options

    def start(self):
        silent = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        self.process = subprocess.Popen([str(word) for word in self.command], **silent, **self.options)
        eventually(lambda: self.process.poll() is not None or self.answers())
        assert self.process.poll() is None, f"{self.command[0]} did not start"

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait(60)

    @contextmanager
    def running(self, url):
        self.url = url
        try:
            self.start()
            yield self
        finally:
            self.stop()

    @contextmanager
    def down(self):
        self.stop()
        try:
            yield
        finally:
            self.start()


def lasting_ports(count):
    """Free ports below those that clients are given, so that none is taken while its server is down."""
    ports = []
    with ExitStack() as held:
        while len(ports) < count:
            with suppress(OSError):
                listener = held.enter_context(socket.create_server((HOST, 10_000 + uuid.uuid4().int % 20_000)))
                ports.append(listener.getsockname()[1])
    return ports


@contextmanager
def postgres():
    initdb, [port] = Path(program("initdb")), lasting_ports(1)
    user = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        create = [initdb, "-D", folder, "-U", "novum", "-A", "trust", "-E", "UTF8", "-N"]
        subprocess.run(create, check=True, user=user, cwd=folder, capture_output=True)
        command = [initdb.with_name("postgres"), "-D", folder, "-h", HOST, "-p", port, "-k", folder, "-F"]
        ready = [initdb.with_name("pg_isready"), "-q", "-h", HOST, "-p", str(port), "-U", "novum"]
        # SIGINT is the fast shutdown, which does not wait for clients.
        server = Server(command, lambda: not subprocess.run(ready).returncode, signal.SIGINT, user=user, cwd=folder)
        with server.running(f"postgresql://novum@{HOST}:{port}"):
            yield server


def new_database(server_url):
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(f"{server_url}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server_url}/{name}"


def sql(database_url, query):
    with psycopg.connect(database_url) as connection:
        return connection.execute(query).fetchall()


def redis():
    [port] = lasting_ports(1)
    command = [program("redis-server"), "--bind", HOST, "--port", port, "--save", ""]
    server = Server(command, lambda: socket.create_connection((HOST, port)).close() is None, signal.SIGKILL)
    return server.running(f"redis://{HOST}:{port}/0")


@contextmanager
def seaweed():
    """Serve the bucket `novum`. `environment` leads a client to it, and to no other source of credentials."""
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, lasting_ports(len(names)), strict=True))
    endpoint = f"http://{HOST}:{ports['s3.port']}"
    keys = {"access_key_id": ACCESS_KEY, "secret_access_key": SECRET_KEY, "endpoint": endpoint}
    bucket = S3Store("novum", **keys, client_options={"allow_http": True}, retry_config={"max_retries": 0})

    def answers():
        with suppress(BaseError, FileNotFoundError):
            return bucket.put("probe", b"probe") and bucket.get("probe").bytes()

    with tempfile.TemporaryDirectory() as folder:
        identity = {"name": "tests", "credentials": [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]}
        Path(folder, "s3.json").write_text(json.dumps({"identities": [identity | {"actions": ["Admin"]}]}))

        def weed(part, flags, answers):
            words = [f"-{name}={value}" for name, value in ({"ip.bind": HOST} | flags).items()]
            return Server([program("weed"), f"-logdir={folder}", part, *words], answers, signal.SIGKILL, cwd=folder)

        front = {"port": ports.pop("s3.port"), "port.grpc": ports.pop("s3.port.grpc"), "port.iceberg": 0}
        front |= {"config": "s3.json", "localSocket": f"{folder}/s3.sock"}
        front["filer"] = f"{HOST}:{ports['filer.port']}.{ports['filer.port.grpc']}"
        back = ports | {
            "ip": HOST,
            "dir": folder,
            "master.peers": "none",  # No election to wait for.
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 1024,
            "volume.max": 100,
            "volume.minFreeSpace": "100MiB",
            "filer": "true",
            "filer.localSocket": f"{folder}/filer.sock",
        }
        make_bucket = partial(httpx2.post, f"http://{HOST}:{ports['filer.port']}/buckets/novum/", trust_env=False)
        # The gateway runs apart, to be the part that goes down: the rest needs 15 seconds to start again.
        with weed("server", back, make_bucket).running(None), weed("s3", front, answers).running("s3://novum") as s3:
            s3.environment = {f"AWS_{name.upper()}": value for name, value in keys.items()} | {"AWS_ALLOW_HTTP": "true"}
            yield s3
