"""Bad networks on loopback, and the helpers that tests of uploads share."""

import socket
import struct
import threading
from contextlib import contextmanager, suppress

from novum.store.keys import create_key
from novum.worker.settings import Settings

TUS = {"Tus-Resumable": "1.0.0"}
BYTES = TUS | {"Content-Type": "application/offset+octet-stream"}


def problem(reply, status):
    assert (reply.status_code, reply.headers["Content-Type"]) == (status, "application/problem+json"), reply.text
    assert reply.json()["status"] == status
    return reply.json()["detail"]


def stored_files(service):
    return {
        path for folder in ("files", "scratch") for path in (service.data_dir / folder).rglob("*") if path.is_file()
    }


def key_for(service, project, *scopes, **settings):
    """Return the header of a new key."""
    store = Settings(data_dir=service.data_dir, **settings).store()
    secret = create_key(store, project, "test", scopes)[1]
    store.sessions.kw["bind"].dispose()
    return {"Authorization": f"Bearer {secret}"}


def begin_upload(service, size, headers=None):
    reply = service.post("/uploads", headers=TUS | {"Upload-Length": str(size)} | (headers or {}))
    return reply.raise_for_status().headers["Location"]


def patch(service, upload, offset, content, headers=None):
    return service.patch(upload, content=content, headers=BYTES | {"Upload-Offset": str(offset)} | (headers or {}))


def uploaded(service, content, headers=None):
    """Return the id of a finished upload."""
    reply = service.post(
        "/uploads", content=content, headers=BYTES | {"Upload-Length": str(len(content))} | (headers or {})
    )
    return reply.raise_for_status().headers["Location"].rpartition("/")[2]


def unfinished_request(service, line, headers, content=b""):
    """Send a request's head and the start of its body, and return the open connection."""
    headers = {"Host": "novum", "Authorization": service.headers["Authorization"]} | headers
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    connection = socket.create_connection(("127.0.0.1", service.base_url.port), timeout=60)
    connection.sendall(f"{line} HTTP/1.1\r\n{head}\r\n".encode() + content)
    return connection


class Link:
    """Relays to a port of this machine, and drops the connection each time the bytes sent pass one of `cuts`.

    At every other cut only the client is told, as when a phone loses its signal. `sent` counts the client's bytes.
    """

    def __init__(self, port, cuts):
        self.port, self.cuts, self.sent, self.hanging = port, sorted(cuts), 0, []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"

    def accept(self):
        with suppress(OSError):
            while True:
                client = self.listener.accept()[0]
                with suppress(ConnectionRefusedError):
                    server = socket.create_connection(("127.0.0.1", self.port))
                    threading.Thread(target=self.forward, args=(client, server), daemon=True).start()
                    threading.Thread(target=self.answer, args=(server, client), daemon=True).start()

    def forward(self, client, server):
        with client, suppress(OSError):
            while data := client.recv(2**18):
                server.sendall(data)
                self.sent += len(data)
                if self.cuts and self.sent >= self.cuts[0]:
                    del self.cuts[0]
                    client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))  # Resets.
                    if len(self.cuts) % 2:
                        self.hanging.append(server)
                        return
                    break
            server.shutdown(socket.SHUT_RDWR)

    def answer(self, server, client):
        with server, suppress(OSError):
            while data := server.recv(2**16):
                client.sendall(data)
            client.shutdown(socket.SHUT_RDWR)


@contextmanager
def bad_link(service, cuts):
    link = Link(service.base_url.port, cuts)
    threading.Thread(target=link.accept, daemon=True).start()
    with link.listener:
        yield link
        link.listener.shutdown(socket.SHUT_RDWR)
    for server in link.hanging:
        with suppress(OSError):
            server.shutdown(socket.SHUT_RDWR)
