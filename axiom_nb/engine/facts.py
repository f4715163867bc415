"""What a batch of commands changed, as rows for the journal."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Any

from axiom_nb.model.values import Json


class Facts:
    """Rows are held by reference until the commit, so a row that changes many times is written once."""

    def __init__(self) -> None:
        # The rows of each table by key. A part may keep its table's dict and write to it directly.
        self.tables: defaultdict[str, dict[Hashable, Any]] = defaultdict(dict)

    def put(self, table: str, key: Hashable, row: object) -> None:
        self.tables[table][key] = row

    def delete(self, table: str, key: Hashable, /, **key_columns: Json) -> None:
        self.tables[table][key] = {**key_columns, "gone": True}

    def take(self) -> dict[str, list[object]]:
        taken = {table: list(rows.values()) for table, rows in self.tables.items() if rows}
        for table in taken:
            self.tables[table].clear()
        return taken
