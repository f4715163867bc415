"""Folds the journal into the typed tables: one statement copies all the new rows of one table."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

import duckdb
import orjson

from axiom_nb.store.statements import named

_SQL = named("fold.sql")
_PATCHES = "context_patches"


@contextmanager
def transaction(cursor: duckdb.DuckDBPyConnection, mode: str = "") -> Iterator[None]:
    cursor.execute(f"BEGIN {mode}")
    try:
        yield
        cursor.execute("COMMIT")
    except BaseException:
        with suppress(duckdb.Error):  # A commit that fails has rolled back already.
            cursor.execute("ROLLBACK")
        raise


def positions(cursor: duckdb.DuckDBPyConnection) -> tuple[int, int]:
    """The numbers of the last commit that was folded, and of the last commit."""
    [(folded, last)] = cursor.execute(_SQL["positions"]).fetchall()
    return folded, last


class Fold:
    """Learns the tables from the database itself, so it can fold an older format before that is migrated."""

    def __init__(self, cursor: duckdb.DuckDBPyConnection) -> None:
        self._cursor = cursor
        self._shapes: dict[str, list[dict[str, str]]] = {}
        self._statements: dict[str, str] = {}

    def _learn_tables(self) -> None:
        """Left for the first fold, since opening a home that was closed needs none."""
        for table, key, columns, types in self._cursor.execute(_SQL["tables"]).fetchall():
            self._shapes[table] = [dict(zip(columns, types, strict=True), gone="BOOLEAN")]
            self._statements[table] = _SQL["replace" if key else "append"].format(
                table=table,
                columns=", ".join(f'fact."{column}"' for column in columns),
                key=", ".join(f'"{column}"' for column in key),
                fact_key=", ".join(f'fact."{column}"' for column in key),
            )
        self._statements["receipts"] += _SQL["forget_receipts"]
        self._shapes[_PATCHES] = self._shapes["contexts"]
        self._statements[_PATCHES] = _SQL["patch_contexts"]

    def everything(self) -> int:
        """Folds what the last host left, and returns the number of the last commit."""
        folded, last = positions(self._cursor)
        if last > folded:
            self.up_to(last, None)
        return last

    def up_to(self, last: int, touched: Collection[str] | None) -> None:
        """With None, any table may have been touched."""
        if _PATCHES not in self._statements:
            self._learn_tables()
        tables = [table for table in self._statements if touched is None or table in touched]
        structure = orjson.dumps({table: self._shapes[table] for table in {*tables, "contexts"}}).decode()
        with transaction(self._cursor):
            self._cursor.execute(_SQL["read_tail"].format(structure=structure, last=last))
            for table in tables:
                self._cursor.execute(self._statements[table])
            self._cursor.execute(_SQL["advance"].format(last=last))
