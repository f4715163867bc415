"""What a batch of commands changed, as rows for the journal."""

from collections import defaultdict
from collections.abc import Hashable

from axiom_nb.model.values import Json


class Facts:
    """Rows are held by reference until the commit, so one that changes many times is written once."""

    def __init__(self) -> None:
        self._tables: defaultdict[str, dict[Hashable, object]] = defaultdict(dict)

    def put(self, table: str, key: Hashable, row: object) -> None:
        self._tables[table][key] = row

    def delete(self, table: str, key: Hashable, /, **key_columns: Json) -> None:
        self._tables[table][key] = {**key_columns, "gone": True}

    def take(self) -> dict[str, list[object]]:
        tables, self._tables = self._tables, defaultdict(dict)
        return {table: list(rows.values()) for table, rows in tables.items()}

    def rows(self, table: str) -> list[object]:
        return list(self._tables[table].values()) if table in self._tables else []
