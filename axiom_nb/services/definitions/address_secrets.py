"""Keeps the addresses of notices and the heartbeat out of the history, since they hold passwords and tokens.

An address that is written out is stored as a secret, and the definition gets a reference to it. That secret
is deleted once no definition uses it.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from secrets import token_hex
from urllib.parse import urlsplit

from axiom_nb import secrets
from axiom_nb.model.errors import NotFound, SecretUnreadable
from axiom_nb.protocol.commands import Entry
from axiom_nb.protocol.queries import GetDefinition, ListDefinitions
from axiom_nb.services.connection import Connection

# The key of the address in each kind's content.
ADDRESS_KEYS = {"notice": "address", "heartbeat": "url"}

_OWN_REFERENCE = re.compile(r"\$\{secret:(notice-[0-9a-f]{8})\}")


class AddressSecrets:
    def __init__(self, connection: Connection) -> None:
        # `Connection.send` would first store this process's functions, and that comes through here.
        self._home, self._send = connection.home, connection.session.call

    @contextmanager
    def hidden(self, entries: list[Entry], dry_run: bool = False) -> Iterator[list[Entry]]:
        """Yields the entries with references for their addresses. The block stores or removes definitions."""
        own = self._in_use()
        try:
            yield [self._hide(entry, own, dry_run) for entry in entries]
        finally:
            for name in own and own - self._in_use():
                with suppress(NotFound):
                    secrets.delete(self._home, name)

    def _hide(self, entry: Entry, own: set[str], dry_run: bool) -> Entry:
        key = ADDRESS_KEYS.get(entry["kind"])
        if key is None or not _may_hold_secret(address := entry["content"][key]):
            return entry
        # The same address gets the same secret, so that defining it again makes no revision.
        if (name := next((name for name in sorted(own) if self._value(name) == address), None)) is None:
            own.add(name := f"notice-{token_hex(4)}")
            if not dry_run:
                secrets.store(self._home, name, address)
        return entry | {"content": entry["content"] | {key: f"${{secret:{name}}}"}}

    def _in_use(self) -> set[str]:
        users = (each for each in self._send(ListDefinitions()) if each.kind in ADDRESS_KEYS)
        stored = (self._send(GetDefinition(each.kind, each.name)) for each in users)
        return {name for each in stored if each for name in _OWN_REFERENCE.findall(str(each.content))}

    def _value(self, name: str) -> str | None:
        with suppress(NotFound, SecretUnreadable):
            return secrets.reveal(self._home, name)
        return None


def _may_hold_secret(address: str) -> bool:
    """A bare web address holds none, and as a secret it would be masked in every link to that site."""
    if secrets.REFERENCE.search(address):
        return False
    if not address.lower().startswith(("http://", "https://")):
        return True
    parts = urlsplit(address)
    return bool(parts.path.strip("/") or parts.query or parts.username)
