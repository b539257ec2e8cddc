"""Makes, finds and revokes keys and sign-ins, and says who is calling."""

import hmac
import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta
from hashlib import sha256

from sqlalchemy import bindparam, delete, func, select, update

from novum.store.jobs import Store
from novum.store.tables.base import DEFAULT_PROJECT, Project, now
from novum.store.tables.keys import SCOPES, Key, SignIn

PREFIX = "novum_"  # So that people and secret scanners know a key when they see one.
SESSION_LIFE, LINK_LIFE = timedelta(days=30), timedelta(days=1)


@dataclass(frozen=True)
class Caller:
    project_id: str
    key_id: str
    name: str
    scopes: frozenset[str]


OWNER = Caller(DEFAULT_PROJECT, "owner", "owner", frozenset(SCOPES))

# Built once, since one of them runs for nearly every request.
_CALLER = select(Key.project_id, Key.id, Key.name, Key.scopes, Key.revoked_at)
_BY_KEY = _CALLER.where(Key.digest == bindparam("digest"))
_BY_SESSION = _CALLER.outerjoin_from(SignIn, Key).where(
    SignIn.digest == bindparam("digest"), ~SignIn.link, SignIn.expires_at > bindparam("now")
)


def create_key(store: Store, project_id: str, name: str, scopes: Collection[str]) -> tuple[Key, str]:
    """Return a new key and its secret. A project begins with its first key."""
    secret = PREFIX + secrets.token_urlsafe(32)
    # Whoever decides about photos, or deletes them, has to see them.
    granted = {*scopes, "read"} if {"review", "manage"} & set(scopes) else scopes
    key = Key(
        project_id=project_id,
        id=secrets.token_hex(6),
        digest=_key_digest(secret.encode()),
        name=name,
        scopes=[scope for scope in SCOPES if scope in granted],
    )
    with store.sessions.begin() as session:
        session.merge(Project(id=project_id))
        session.flush()
        session.add(key)
    return key, secret


def list_keys(store: Store, project_id: str | None) -> Sequence[Key]:
    query = select(Key).order_by(Key.project_id, Key.created_at)
    with store.sessions() as session:
        return session.scalars(query.filter_by(project_id=project_id) if project_id else query).all()


def revoke_key(store: Store, key_id: str) -> Key | None:
    with store.sessions.begin() as session:
        session.execute(delete(SignIn).filter_by(key_id=key_id))
        revoke = update(Key).filter_by(id=key_id).values(revoked_at=func.coalesce(Key.revoked_at, now()))
        return session.scalar(revoke.returning(Key))


def is_stored(store: Store, secret: bytes) -> bool:
    """A revoked key counts too."""
    with store.sessions() as session:
        return session.scalar(select(Key.id).filter_by(digest=_key_digest(secret))) is not None


def _key_digest(secret: bytes) -> str:
    """A secret of 256 random bits needs no salt and no slow hash."""
    return sha256(secret).hexdigest()


@dataclass(frozen=True)
class Keyring:
    """The stored keys and the operator's own. Nothing is cached, so that a key ends the moment it is revoked."""

    store: Store
    owner_key: bytes

    def is_owner(self, secret: bytes) -> bool:
        return hmac.compare_digest(secret, self.owner_key)

    def by_key(self, secret: bytes) -> Caller | None:
        if self.is_owner(secret):
            return OWNER
        with self.store.sessions() as session:
            return _caller(session.connection().execute(_BY_KEY, {"digest": _key_digest(secret)}).first())

    def by_session(self, token: bytes) -> Caller | None:
        with self.store.sessions() as session:
            found = session.connection().execute(_BY_SESSION, {"digest": self._digest(token), "now": now()})
            return _caller(found.first())

    def by_link(self, token: bytes) -> Caller | None:
        """Use up a link's token. Only the operator has links."""
        spend = delete(SignIn).where(SignIn.digest == self._digest(token), SignIn.link, SignIn.expires_at > now())
        with self.store.sessions.begin() as session:
            return OWNER if session.scalar(spend.returning(SignIn.digest)) else None

    def sign_in(self, caller: Caller, *, link: bool = False) -> str:
        """Return the token of a new session, or of a link."""
        token = secrets.token_urlsafe(32)
        row = SignIn(
            project_id=caller.project_id,
            digest=self._digest(token.encode()),
            key_id=None if caller == OWNER else caller.key_id,
            link=link,
            expires_at=now() + (LINK_LIFE if link else SESSION_LIFE),
        )
        with self.store.sessions.begin() as session:
            session.execute(delete(SignIn).where(SignIn.expires_at < now()))
            session.add(row)
        return token

    def sign_out(self, token: bytes) -> None:
        with self.store.sessions.begin() as session:
            session.execute(delete(SignIn).filter_by(digest=self._digest(token)))

    def _digest(self, token: bytes) -> str:
        """Keyed, so that replacing the operator's key, which cannot be revoked, signs everybody out."""
        return hmac.new(self.owner_key, token, sha256).hexdigest()


def _caller(row: Sequence | None) -> Caller | None:
    if row is None:
        return None
    project_id, key_id, name, scopes, revoked_at = row
    if key_id is None:
        return OWNER
    return None if revoked_at else Caller(project_id, key_id, name, frozenset(scopes))
