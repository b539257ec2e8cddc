"""The page's sign-in."""

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from novum.app.auth import PAGE_HEADER, AnyKey, Caller, cookie_name, from_the_page, require, session_token
from novum.app.problems import InvalidRequest, NotSignedIn
from novum.store.keys import SESSION_LIFE, Keyring

router = APIRouter(prefix="/session", tags=["Session"])

PAGE_ONLY = {
    "parameters": [{"name": PAGE_HEADER, "in": "header", "required": True, "schema": {"type": "string", "enum": ["1"]}}]
}


class Credentials(BaseModel):
    model_config = ConfigDict(extra="forbid")

    key: str | None = Field(None, description="A key with the scope `read`.")
    token: str | None = Field(None, description="From a sign-in link. It works once.")


class Session(BaseModel):
    project: str
    name: str
    scopes: list[str]


@router.post("", dependencies=[Depends(from_the_page)], openapi_extra=PAGE_ONLY)
def sign_in(given: Credentials, request: Request, response: Response) -> Session:
    """Trade a key, or the token of a sign-in link, for the page's cookie."""
    keys: Keyring = request.app.state.keyring
    caller = _holder(given, keys)
    request.app.state.throttle.count(caller)
    require(caller, "read")
    keys.sign_out(session_token(request))
    _set_cookie(request, response, keys.sign_in(caller), int(SESSION_LIFE.total_seconds()))
    return get_session(caller)


@router.get("")
def get_session(caller: AnyKey) -> Session:
    """Say whose key or cookie this is."""
    return Session(project=caller.project_id, name=caller.name, scopes=sorted(caller.scopes))


@router.delete("", status_code=204)
def sign_out(caller: AnyKey, request: Request, response: Response) -> None:
    request.app.state.keyring.sign_out(session_token(request))
    _set_cookie(request, response, "", 0)


def _holder(given: Credentials, keys: Keyring) -> Caller:
    if bool(given.key) == bool(given.token):
        raise InvalidRequest("Send either `key` or `token`.")
    secret = (given.key or given.token or "").strip().encode(errors="replace")
    if caller := keys.by_key(secret) if given.key else keys.by_link(secret):
        return caller
    if given.key:
        raise NotSignedIn("The key is wrong or revoked. Ask the operator for another.")
    raise NotSignedIn("The sign-in link was used already, or is over a day old. Sign in with a key.")


def _set_cookie(request: Request, response: Response, token: str, seconds: int) -> None:
    # Behind a proxy that ends TLS, only the browser's Origin may tell.
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(cookie_name(request), token, seconds, secure=secure, httponly=True, samesite="strict")
