"""`ax.tokens`: who may call the HTTP API, and as whom."""

import secrets
from datetime import datetime
from urllib.parse import urlencode, urlsplit

from axiom_nb.client import origins
from axiom_nb.client.base import Base
from axiom_nb.client.display import Table
from axiom_nb.client.entries import Names
from axiom_nb.client.events import as_name
from axiom_nb.model.data.records import Record
from axiom_nb.model.errors import InvalidInput, require_choice, require_names, require_text
from axiom_nb.model.people.tokens import TOKEN_ROLES, TokenRole, secret_digest
from axiom_nb.model.times import Duration, positive_duration_us, to_datetime
from axiom_nb.model.values import JsonObject


class Token(Record):
    id: str
    role: TokenRole
    name: str
    groups: list[str]
    created_at: datetime
    expires_at: datetime | None


class NewToken:
    """A token together with its secret, which cannot be read again. Displaying it shows no secret."""

    _not_storable = "Use its secret inside the action that makes it, so that history never holds it."

    def __init__(self, token: Token, secret: str) -> None:
        self._token = token
        self.id, self.secret = token.id, secret

    def link(self, url: str, task: object = None) -> str:
        """The inbox page of the server that is reached at `url`, open at `task` (or its id) if given."""
        at = {} if task is None else {"task": require_text("A task's id", getattr(task, "id", task))}
        # Browsers never send what follows `#`, so no proxy's log holds the secret.
        return f"{page_address(url, self._token.role)}#{urlencode({'token': self.secret} | at)}"

    def __repr__(self) -> str:
        return f"<Token {self.id} for {self._token.name!r}, {self._token.role}>"


class Tokens:
    def __init__(self, ax: Base) -> None:
        self._ax = ax

    def make(
        self,
        role: TokenRole,
        name: str | None = None,
        *,
        groups: Names = None,
        expires_in: Duration | None = None,
    ) -> NewToken:
        """`name` is recorded with each answer, and is the default source of an emitter's events."""
        require_choice("A token's role", role, TOKEN_ROLES)
        groups = require_names("groups", groups)
        if role == "person" and name is None:
            raise InvalidInput("A person's token needs that person's name.")
        if role != "person" and groups:
            raise InvalidInput(f"Only a person's token has groups, not one with the role {role!r}.")
        if name is None:
            name = origins.login() if role == "owner" else role
        secret = f"axiom_{secrets.token_urlsafe(32)}"
        row = self._ax._call(
            "make_token",
            digest=secret_digest(secret),
            role=role,
            name=as_name("A token's name", name, self._ax).strip(),
            groups=groups,
            lifetime_us=None if expires_in is None else positive_duration_us("expires_in", expires_in),
        )
        return NewToken(_token(row), secret)

    def revoke(self, token: str | NewToken | Token) -> Table[Token]:
        """One token, by its id, or every token that carries a name. Returns those that it revoked."""
        which = require_text("A token's id or name", getattr(token, "id", token))
        return Table(map(_token, self._ax._call("revoke_tokens", which=which)))

    def list(self) -> Table[Token]:
        """Those that have neither expired nor been revoked, oldest first."""
        return Table(map(_token, self._ax._ask("valid_tokens")))

    def _holder(self, secret: str) -> Token | None:
        row = self._ax._ask("valid_token", digest=secret_digest(secret))
        return _token(row) if row else None


class Admitting(Base):
    @property
    def tokens(self) -> Tokens:
        """Makes, lists and revokes the tokens of the HTTP API."""
        return Tokens(self)


def page_address(url: str, role: TokenRole) -> str:
    if role not in ("person", "owner"):
        raise InvalidInput(f"A token with the role {role!r} does not open the inbox page.")
    try:
        parts = urlsplit(require_text("url", url))
    except ValueError:
        parts = None
    if not parts or parts.scheme not in ("http", "https") or not parts.netloc or "?" in url or "#" in url:
        raise InvalidInput(
            f"{url!r} is not a server's address. Give the one at which people reach `axiom-nb serve`, "
            "such as 'https://approvals.example.com'."
        )
    return f"{url.rstrip('/')}/inbox"


def _token(row: JsonObject) -> Token:
    return Token(
        {key: row[key] for key in Token.__annotations__},
        created_at=to_datetime(row["created_at"]),
        expires_at=row["expires_at"] and to_datetime(row["expires_at"]),
    )
