"""API keys and sign-ins. Only the digest of a secret is stored."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from novum.store.tables.base import Owned, now, parent

SCOPES = ("submit", "identify", "read", "review", "manage")


class Key(Owned):
    __tablename__ = "keys"

    id: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(index=True)
    name: Mapped[str]
    scopes: Mapped[list[str]]
    created_at: Mapped[datetime] = mapped_column(default=now)
    revoked_at: Mapped[datetime | None]


class SignIn(Owned):
    """A browser's session or, where `link` is set, a token that starts one. With no key, it is the operator's."""

    __tablename__ = "sign_ins"

    digest: Mapped[str] = mapped_column(primary_key=True)
    key_id: Mapped[str | None] = parent("keys")
    link: Mapped[bool]
    expires_at: Mapped[datetime]
