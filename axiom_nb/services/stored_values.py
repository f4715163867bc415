"""Turns users' values into the JSON that the home stores, and back."""

from typing import Any

import orjson

from axiom_nb import values
from axiom_nb.model.data.plain import to_plain
from axiom_nb.model.errors import InvalidInput, require_text
from axiom_nb.model.limits import Limits
from axiom_nb.model.values import Json, ValuesMode
from axiom_nb.services.connection import Connection
from axiom_nb.services.process.call_guards import works_for
from axiom_nb.services.process.execution import Execution


class StoredValues:
    def __init__(self, connection: Connection, execution: Execution) -> None:
        self._connection, self._execution, self._home = connection, execution, connection.home
        # The default for the actions and workflows that this process defines.
        self.mode: ValuesMode = "json"
        # Whether the user has allowed stored Python objects to be loaded, with `trust=True`.
        self.trust = False

    def encode(self, value: object, what: str) -> Json:
        """`what` names the value in errors, as in "The payload"."""
        encoded = values.encode(value, what, self._home, exact=False)
        self._connection.count_bytes(len(orjson.dumps(encoded)))
        return encoded

    @property
    def is_trusted(self) -> bool:
        """Loading an object runs code from the home, which a process that executes steps does anyway."""
        return self.trust or self._execution.is_on or works_for(self._home)

    def decode(self, stored: Json) -> Any:
        return values.decode(stored, self._home, trusted=self.is_trusted)

    def decode_each(self, stored: Json) -> Any:
        """Decodes a dict's values one by one, so that one which cannot be loaded does not hide the rest."""
        return values.decode_each(stored, self.decode)


def as_name(what: str, given: object, limits: Limits) -> str:
    """An id or a ref as text. A whole number, a UUID or a path is accepted too."""
    if isinstance(plain := to_plain(given, what, limits), bool | float):
        raise InvalidInput(f"{what} must be text or a whole number, not {given!r}.")
    return require_text(what, str(plain) if isinstance(plain, int) else plain)
