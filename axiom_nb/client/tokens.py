"""`ax.tokens`: who may call the HTTP API, and as whom."""

from urllib.parse import urlencode, urlsplit

from axiom_nb.model.errors import InvalidInput, require_text
from axiom_nb.model.people.tokens import TokenRole
from axiom_nb.model.times import Duration
from axiom_nb.services import Services
from axiom_nb.services.definitions.entries import Names
from axiom_nb.services.results import Table
from axiom_nb.services.tokens import Token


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
    def __init__(self, services: Services) -> None:
        self._service = services.tokens

    def make(
        self,
        role: TokenRole,
        name: str | None = None,
        *,
        groups: Names = None,
        expires_in: Duration | None = None,
    ) -> NewToken:
        """`name` is recorded with each answer, and is the default source of an emitter's events."""
        return NewToken(*self._service.make(role, name, groups, expires_in))

    def revoke(self, token: str | NewToken | Token) -> Table[Token]:
        """Revokes one token by its id, or every token that carries a name. Returns the revoked tokens."""
        return Table(self._service.revoke(getattr(token, "id", token)))

    def list(self) -> Table[Token]:
        """The tokens that have neither expired nor been revoked, oldest first."""
        return Table(self._service.valid())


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
