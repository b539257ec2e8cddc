"""Who is calling, by key or by the page's cookie, and whether they may."""

import os
import secrets
import time
from contextlib import suppress
from hashlib import sha256
from math import ceil
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from fastapi import Depends, Request, Security
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPBearer, SecurityScopes

from novum.app.options import BadOptions
from novum.app.problems import NotAllowed, NotSignedIn, TooManyRequests
from novum.store.jobs import Store
from novum.store.keys import OWNER, Keyring, is_stored
from novum.store.keys import Caller as Caller
from novum.worker.settings import Settings

BEARER = HTTPBearer(auto_error=False, description="A key with one of the scopes that the route lists.")
PAGE_HEADER = "X-Novum-Page"


def key_file(settings: Settings) -> Path:
    return settings.folder(".") / "api-key"


def api_key(settings: Settings) -> str:
    """Return the operator's key, or else the stored one, which the first call makes."""
    if settings.api_key and (given := settings.api_key.get_secret_value().strip()):
        return given
    path = key_file(settings)
    with suppress(FileExistsError), open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(secrets.token_urlsafe(32))
    if not (stored := path.read_text().strip()):
        raise OSError(f"{path} is empty. Delete it to have a new key made, or set NOVUM_API_KEY.")
    return stored


def keyring(settings: Settings, store: Store) -> Keyring:
    """`novum submit` reads a project's key from the same variable, and that key must never become the operator's."""
    if is_stored(store, owner_key := os.fsencode(api_key(settings))):
        raise BadOptions(
            "NOVUM_API_KEY holds a key from `novum keys create`, and would make it the operator's, with every scope. "
            "Unset the variable, or give it a secret of its own."
        )
    return Keyring(store, owner_key)


def sign_in_link(settings: Settings, base_url: str, then: str = "") -> str:
    """Return a link that signs the operator in once. Browsers send a fragment to no server, so no log holds it."""
    token = keyring(settings, settings.store()).sign_in(OWNER, link=True)
    return f"{base_url.rstrip('/')}/#sign-in={token}&then={quote(then, safe='')}"


class Throttle:
    """Counts each key's requests in this process, a minute at a time."""

    def __init__(self, per_minute: int) -> None:
        self.per_minute = per_minute
        self.minutes: dict[str, tuple[float, int]] = {}

    def count(self, caller: Caller) -> None:
        now = time.monotonic()
        end, count = self.minutes.get(caller.key_id, (now, 0))
        end, count = self.minutes[caller.key_id] = (end, count + 1) if now < end else (now + 60, 1)
        if count > self.per_minute:
            raise TooManyRequests(
                f"This key is over {self.per_minute:,} requests a minute (NOVUM_MAX_REQUESTS_PER_MINUTE). "
                f"Try again in {ceil(end - now)} s.",
                retry_after=ceil(end - now),
            )


def cookie_name(request: Request) -> str:
    """A browser shares cookies among a host's ports, so each address has a name of its own."""
    address = request.headers.get("host", "") + request.scope.get("root_path", "")
    return f"novum-{sha256(address.encode()).hexdigest()[:8]}"


def session_token(request: Request) -> bytes:
    return request.cookies.get(cookie_name(request), "").encode()


async def from_the_page(request: Request) -> None:
    """Another site can make a browser send the cookie, but not a header of its own choice."""
    if request.method not in ("GET", "HEAD") and request.headers.get(PAGE_HEADER) != "1":
        raise NotAllowed(f"Send the header `{PAGE_HEADER}: 1` with the page's session, or use a key instead.")


async def authenticate(request: Request) -> Caller:
    """Return the caller, who is looked up and counted once for a request."""
    if not hasattr(request.state, "caller"):
        caller = await look_up(request)
        request.app.state.throttle.count(caller)
        request.state.caller = caller
    return request.state.caller


async def look_up(request: Request) -> Caller:
    keys: Keyring = request.app.state.keyring
    if credentials := await BEARER(request):
        secret = credentials.credentials.encode("latin-1")  # The bytes that were sent.
        if caller := OWNER if keys.is_owner(secret) else await run_in_threadpool(keys.by_key, secret):
            return caller
        raise NotSignedIn(
            "The API key is wrong or revoked. Use one from `novum keys create`, "
            "or the operator's: NOVUM_API_KEY, or else the file api-key in the data folder."
        )
    if not (token := session_token(request)):
        raise NotSignedIn("Send the API key in the header `Authorization: Bearer <key>`.")
    if not (caller := await run_in_threadpool(keys.by_session, token)):
        raise NotSignedIn("The session has ended. Sign in again.")
    await from_the_page(request)
    return caller


def require(caller: Caller, *scopes: str) -> None:
    """Refuse a caller who has none of the scopes."""
    if scopes and caller.scopes.isdisjoint(scopes):
        raise NotAllowed(
            f"This needs a key with the scope {' or '.join(scopes)}, and yours has {', '.join(sorted(caller.scopes))}. "
            "The operator makes keys with `novum keys create`."
        )


async def signed_in(request: Request, wanted: SecurityScopes, _: Annotated[object, Depends(BEARER)]) -> Caller:
    """Use as `Security(signed_in, scopes=[…])`, of which one is enough. OpenAPI then lists them for the route."""
    caller = await authenticate(request)
    require(caller, *wanted.scopes)
    return caller


AnyKey = Annotated[Caller, Security(signed_in)]
Submitter = Annotated[Caller, Security(signed_in, scopes=["submit"])]
Identifier = Annotated[Caller, Security(signed_in, scopes=["identify"])]
Reader = Annotated[Caller, Security(signed_in, scopes=["read"])]
Reviewer = Annotated[Caller, Security(signed_in, scopes=["review"])]
Manager = Annotated[Caller, Security(signed_in, scopes=["manage"])]
SubmitterOrReader = Annotated[Caller, Security(signed_in, scopes=["submit", "read"])]
IdentifierOrReader = Annotated[Caller, Security(signed_in, scopes=["identify", "read"])]
