"""The tokens of the HTTP API. A server asks here on every request, so revoking one takes effect at once."""

from heapq import heappop, heappush

from axiom_nb.engine.batch import Batch
from axiom_nb.model.errors import unknown
from axiom_nb.model.people.tokens import StoredToken
from axiom_nb.protocol.commands import MakeToken, RevokeTokens


class Tokens:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._by_digest: dict[str, StoredToken] = {}
        self._expiries: list[tuple[int, str]] = []
        for row in batch.reader.read("api_tokens"):
            self._keep(StoredToken(**row))

    def make(self, command: MakeToken) -> StoredToken:
        now = self._batch.now
        # A workflow may make a link for every task, so expired tokens must not pile up.
        while self._expiries and self._expiries[0][0] <= now:
            self._delete(heappop(self._expiries)[1])
        id, expires_at = self._batch.new_id(), command.lifetime_us and now + command.lifetime_us
        token = StoredToken(id, command.digest, command.role, command.name, command.groups, now, expires_at)
        self._keep(token)
        self._batch.facts.put("tokens", token.id, token)
        return token

    def find(self, digest: str) -> StoredToken | None:
        token = self._by_digest.get(digest)
        return token if token and (token.expires_at is None or token.expires_at > self._batch.now) else None

    def valid(self) -> list[StoredToken]:
        return [token for digest in self._by_digest if (token := self.find(digest))]

    def revoke(self, command: RevokeTokens) -> list[StoredToken]:
        valid = self.valid()
        if not (revoked := [token for token in valid if command.which in (token.id, token.name)]):
            names = {token.name for token in valid[-200:]}
            raise unknown(
                "token with the id or name", command.which, names, "`axiom-nb token list` shows them."
            )
        for token in revoked:
            self._delete(token.digest)
        return revoked

    def _keep(self, token: StoredToken) -> None:
        self._by_digest[token.digest] = token
        if token.expires_at is not None:
            heappush(self._expiries, (token.expires_at, token.digest))

    def _delete(self, digest: str) -> None:
        if token := self._by_digest.pop(digest, None):
            self._batch.facts.delete("tokens", token.id, id=token.id)
