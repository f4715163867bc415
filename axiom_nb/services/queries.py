"""Runs read-only SQL over the home's views."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from axiom_nb.model.data.plain import to_plain
from axiom_nb.model.errors import require_text
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol import parameters
from axiom_nb.protocol.host_requests import GetTime, ReadFigures, ReadRecords, ReadSql
from axiom_nb.services.connection import Connection
from axiom_nb.services.results import Result


class Queries:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def sql(self, query: str, params: Sequence[Any] | Mapping[str, Any] | None = None) -> Result:
        """A user's query."""
        request = ReadSql(require_text("A query", query), parameters.packed(params))
        return Result(self._connection.send(request))

    def named_records(self, file: str, name: str, params: JsonObject) -> list[JsonObject]:
        """The records of a statement in one of the store's SQL files."""
        return self.records(_statements(file)[name], params)

    def records(self, query: str, params: JsonObject) -> list[JsonObject]:
        """A view's query, with one dict for each row. Times are ISO 8601 text."""
        plain = to_plain(params, "What the view looks for", self._connection.home.limits)
        return self._connection.send(ReadRecords(query, plain or None))

    def figures(self, name: str, params: JsonObject) -> Result:
        """One of the named queries of plots and exports."""
        return Result(self._connection.send(ReadFigures(name, params)))

    def now(self) -> int:
        """The time by the engine's clock, in microseconds."""
        return self._connection.send(GetTime())


@cache
def _statements(file: str) -> dict[str, str]:
    # Importing the store loads DuckDB, which a process that only attaches does not need.
    from axiom_nb.store.statements import named

    return named(file)
