"""The API key: where it comes from, and the check on every request."""

import os
import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from novum.app.problems import NotSignedIn
from novum.store.tables.base import DEFAULT_PROJECT
from novum.worker.settings import Settings

BEARER = HTTPBearer(auto_error=False, description="NOVUM_API_KEY, or the key that the first start made.")


def key_file(settings: Settings) -> Path:
    return settings.folder(".") / "api-key"


def api_key(settings: Settings) -> str:
    """Return the operator's key, or else the stored one, which the first call makes."""
    if settings.api_key:
        return settings.api_key.get_secret_value().strip()
    path = key_file(settings)
    with suppress(FileExistsError), open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(secrets.token_urlsafe(32))
    return path.read_text().strip()


@dataclass(frozen=True)
class Caller:
    project_id: str
    key_id: str
    name: str
    scopes: frozenset[str]


async def signed_in(
    request: Request, credentials: Annotated[HTTPAuthorizationCredentials | None, Depends(BEARER)]
) -> Caller:
    if credentials is None or not credentials.credentials:
        raise NotSignedIn("Send the API key in the header `Authorization: Bearer <key>`.")
    # Headers are decoded as Latin-1, so this gives back the bytes that were sent.
    if not secrets.compare_digest(credentials.credentials.encode("latin-1"), request.app.state.api_key.encode()):
        raise NotSignedIn("The API key is wrong. It is NOVUM_API_KEY, or else the file api-key in the data folder.")
    return Caller(DEFAULT_PROJECT, "owner", "owner", frozenset({"submit", "identify", "read", "review", "manage"}))


Submitter = Annotated[Caller, Depends(signed_in)]
Identifier = Annotated[Caller, Depends(signed_in)]
Reader = Annotated[Caller, Depends(signed_in)]
Reviewer = Annotated[Caller, Depends(signed_in)]
Manager = Annotated[Caller, Depends(signed_in)]
