"""Makes, lists, revokes and checks the tokens of the HTTP API."""

from datetime import datetime

from axiom_nb.model.data.records import Record
from axiom_nb.model.errors import InvalidInput, require_choice, require_names, require_text
from axiom_nb.model.people.tokens import TOKEN_ROLES, StoredToken, TokenRole, new_secret, secret_digest
from axiom_nb.model.times import Duration, positive_duration_us, to_datetime
from axiom_nb.protocol.commands import MakeToken, RevokeTokens
from axiom_nb.protocol.queries import FindToken, ListTokens
from axiom_nb.services import origins
from axiom_nb.services.connection import Connection
from axiom_nb.services.definitions.entries import Names
from axiom_nb.services.stored_values import as_name


class Token(Record):
    id: str
    role: TokenRole
    name: str
    groups: list[str]
    created_at: datetime
    expires_at: datetime | None


class Tokens:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def make(
        self, role: TokenRole, name: str | None, groups: Names, expires_in: Duration | None
    ) -> tuple[Token, str]:
        """The new token and its secret, which is not stored."""
        require_choice("A token's role", role, TOKEN_ROLES)
        groups = require_names("groups", groups)
        if role == "person" and name is None:
            raise InvalidInput("A person's token needs that person's name.")
        if role != "person" and groups:
            raise InvalidInput(f"Only a person's token has groups, not one with the role {role!r}.")
        if name is None:
            name = origins.login() if role == "owner" else role
        secret = new_secret()
        command = MakeToken(
            digest=secret_digest(secret),
            role=role,
            name=as_name("A token's name", name, self._connection.home.limits).strip(),
            groups=groups,
            lifetime_us=None if expires_in is None else positive_duration_us("expires_in", expires_in),
        )
        return _token(self._connection.send(command)), secret

    def revoke(self, id_or_name: object) -> list[Token]:
        command = RevokeTokens(require_text("A token's id or name", id_or_name))
        return [_token(stored) for stored in self._connection.send(command)]

    def valid(self) -> list[Token]:
        """The tokens that have neither expired nor been revoked, oldest first."""
        return [_token(stored) for stored in self._connection.send(ListTokens())]

    def find(self, secret: str) -> Token | None:
        """The valid token that has this secret."""
        stored = self._connection.send(FindToken(secret_digest(secret)))
        return _token(stored) if stored else None


def _token(stored: StoredToken) -> Token:
    return Token(
        {name: getattr(stored, name) for name in Token.__annotations__},
        created_at=to_datetime(stored.created_at),
        expires_at=stored.expires_at and to_datetime(stored.expires_at),
    )
