"""Changes to the tables that do not come from the engine, such as the paths of a project that has moved."""

import duckdb
import orjson

from axiom_nb.model.values import Json
from axiom_nb.store.statements import bound, named

_SQL = named("host.sql")


class Edit:
    """One transaction. A core that was loaded before a `write` must be loaded again."""

    def __init__(self, cursor: duckdb.DuckDBPyConnection) -> None:
        self._cursor = cursor

    def read(self, query: str, /, **params: Json) -> list[Json]:
        rows = self._cursor.execute(_SQL[query], bound(_SQL[query], params)).fetchall()
        return [orjson.loads(row) for (row,) in rows]

    def write(self, statements: str, /, **params: Json) -> None:
        for statement in _SQL[statements].split(";\n"):
            self._cursor.execute(statement, bound(statement, params))

    def get(self, name: str) -> Json:
        """Returns one of the home's properties, or None."""
        return next(iter(self.read("property", name=name)), None)

    def set(self, name: str, value: Json) -> None:
        if value != self.get(name):
            self.write("set_property", name=name, value=orjson.dumps(value).decode())

    def notify(self, *notices: str) -> None:
        """Stores warnings until they have been given to a process that opens the home to execute."""
        if notices:
            self.set("notices", list(dict.fromkeys([*(self.get("notices") or ()), *notices])))
