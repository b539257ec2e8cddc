"""`novum serve`."""

import sys
from argparse import ArgumentParser, Namespace

from novum.app.arguments import between
from novum.app.auth import sign_in_link
from novum.app.server import listen, server, where_the_key_is
from novum.worker.settings import Settings


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="Default: %(default)s.")
    parser.add_argument("--port", type=between(int, 0, 65535), default=8000, help="Default: %(default)s.")


def run(given: Namespace, settings: Settings) -> None:
    host, port = given.host, given.port
    with listen(host, port) as listener:
        service = server(settings)
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        print(f"Novum is at {address}, and its API is described at {address}/docs")
        print(where_the_key_is(settings), flush=True)
        if sys.stdout.isatty():
            print(f"Sign in: {sign_in_link(settings, address)}")
        service.run([listener])
