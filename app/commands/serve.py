"""`novum serve`."""

import logging
from argparse import ArgumentParser, Namespace

from novum.app.arguments import between
from novum.app.server import listen, server, where_the_key_is
from novum.worker.settings import Settings


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="Default: %(default)s.")
    parser.add_argument("--port", type=between(int, 0, 65535), default=8000, help="Default: %(default)s.")


def run(given: Namespace, settings: Settings) -> None:
    host, port = given.host, given.port
    with listen(host, port) as listener:
        logging.basicConfig(format="%(levelname)-9s %(message)s")
        logging.getLogger("novum").setLevel(logging.INFO)
        service = server(settings)
        print(f"Novum is at http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/docs")
        print(where_the_key_is(settings), flush=True)
        service.run([listener])
