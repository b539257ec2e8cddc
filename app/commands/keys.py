"""`novum keys`."""

import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from novum.app.options import BadOptions
from novum.store import keys
from novum.store.jobs import Store
from novum.store.tables.base import DEFAULT_PROJECT
from novum.store.tables.keys import SCOPES
from novum.worker.settings import Settings

LONGEST_NAME = 100


def arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    new = actions.add_parser("create", help="Make a key, and print it this once.")
    new.add_argument("name", type=_name, help="Who or what holds it. Decisions are signed with it.")
    new.add_argument("--project", type=_project, default=DEFAULT_PROJECT, help="Made if new. Default: %(default)s.")
    new.add_argument("--scopes", type=_scopes, required=True, help=f"Some of {','.join(SCOPES)}, or all.")
    new.set_defaults(action=_create)

    listing = actions.add_parser("list", help="List the keys, without their secrets.")
    listing.add_argument("--project", type=_project, help="Default: every project.")
    listing.set_defaults(action=_list)

    revoke = actions.add_parser("revoke", help="End a key and its sessions at once.")
    revoke.add_argument("id", type=_name, help="As `novum keys list` shows it.")
    revoke.set_defaults(action=_revoke)


def run(given: Namespace, settings: Settings) -> None:
    settings.upgrade_database()
    given.action(given, settings.store())


def _create(given: Namespace, store: Store) -> None:
    key, secret = keys.create_key(store, given.project, given.name, given.scopes)
    about = f"Key {key.id} of project {key.project_id} may {', '.join(key.scopes)}. It cannot be shown again."
    print(about, file=sys.stderr)
    print(secret)


def _list(given: Namespace, store: Store) -> None:
    rows = [("ID", "PROJECT", "SCOPES", "CREATED", "REVOKED", "NAME")]
    for key in keys.list_keys(store, given.project):
        revoked = f"{key.revoked_at:%F}" if key.revoked_at else "-"
        rows.append((key.id, key.project_id, ",".join(key.scopes), f"{key.created_at:%F}", revoked, key.name))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths, strict=True)).rstrip())


def _revoke(given: Namespace, store: Store) -> None:
    if not (key := keys.revoke_key(store, given.id)):
        raise BadOptions("No key has that id. `novum keys list` shows the ids.")  # It may be a secret, given in error.
    print(f"Key {key.id} ({key.name}) is revoked.")


def _name(text: str) -> str:
    if not (0 < len(text.strip()) <= LONGEST_NAME and text.isprintable()):
        raise ArgumentTypeError(f"give 1 to {LONGEST_NAME} printable characters")
    return text.strip()


def _project(text: str) -> str:
    # It names a folder of the storage, where case may not count.
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,62}", text):
        raise ArgumentTypeError(f"{text!r} must be up to 63 of a-z, 0-9, - and _, and start with a letter or digit")
    return text


def _scopes(text: str) -> set[str]:
    scopes = set(SCOPES) if text == "all" else {scope.strip() for scope in text.split(",")}
    if unknown := scopes - set(SCOPES):
        raise ArgumentTypeError(f"{min(unknown)!r} is no scope. Choose from {', '.join(SCOPES)}, or give all")
    return scopes
