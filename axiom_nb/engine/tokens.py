"""The tokens of the HTTP API. A server asks here on every request, so revoking one takes effect at once."""

from heapq import heappop, heappush
from typing import TYPE_CHECKING

from axiom_nb.engine.part import Part, command
from axiom_nb.model.errors import unknown
from axiom_nb.model.people.tokens import StoredToken, TokenRole

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core


class Tokens(Part):
    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        self._by_digest: dict[str, StoredToken] = {}
        self._expiries: list[tuple[int, str]] = []
        for row in core.reader.read("api_tokens"):
            self._keep(StoredToken(**row))

    @command
    def make_token(
        self, digest: str, role: TokenRole, name: str, groups: list[str], lifetime_us: int | None
    ) -> StoredToken:
        core = self.core
        # A workflow may make a link for every task, so those that have expired must not pile up.
        while self._expiries and self._expiries[0][0] <= core.now:
            self._forget(heappop(self._expiries)[1])
        expires_at = lifetime_us and core.now + lifetime_us
        self._keep(token := StoredToken(core.new_id(), digest, role, name, groups, core.now, expires_at))
        core.facts.put("tokens", token.id, token)
        return token

    @command
    def valid_token(self, digest: str) -> StoredToken | None:
        token = self._by_digest.get(digest)
        return token if token and (token.expires_at is None or token.expires_at > self.core.now) else None

    @command
    def valid_tokens(self) -> list[StoredToken]:
        return [token for digest in self._by_digest if (token := self.valid_token(digest))]

    @command
    def revoke_tokens(self, which: str) -> list[StoredToken]:
        """`which` is one token's id, or the name that any number of them carry."""
        valid = self.valid_tokens()
        if not (revoked := [token for token in valid if which in (token.id, token.name)]):
            names = {token.name for token in valid[-200:]}
            raise unknown("token with the id or name", which, names, "`axiom-nb token list` shows them.")
        for token in revoked:
            self._forget(token.digest)
        return revoked

    def _keep(self, token: StoredToken) -> None:
        self._by_digest[token.digest] = token
        if token.expires_at is not None:
            heappush(self._expiries, (token.expires_at, token.digest))

    def _forget(self, digest: str) -> None:
        if token := self._by_digest.pop(digest, None):
            self.core.facts.delete("tokens", token.id, id=token.id)
