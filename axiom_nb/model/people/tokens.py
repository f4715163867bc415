"""Tokens: what a caller of the HTTP API shows, and who it says that caller is."""

from dataclasses import dataclass
from hashlib import sha256
from secrets import token_urlsafe
from typing import Literal, get_args

TokenRole = Literal["owner", "emitter", "work-service", "person", "monitor"]

TOKEN_ROLES: tuple[TokenRole, ...] = get_args(TokenRole)


@dataclass
class StoredToken:
    id: str
    # Of the secret, which is never stored.
    digest: str
    role: TokenRole
    name: str
    groups: list[str]
    created_at: int
    expires_at: int | None


def new_secret() -> str:
    return f"axiom_{token_urlsafe(32)}"


def secret_digest(secret: str) -> str:
    """A secret is 256 random bits, so it needs no salt and no slow hash."""
    return sha256(secret.encode()).hexdigest()
