"""Deletes rows for good. The list of tables is read from the database, so a new table is never overlooked."""

import duckdb

from axiom_nb.model.values import JsonObject
from axiom_nb.store.fold import transaction
from axiom_nb.store.statements import bound, named

_SQL = named("client.sql", "upkeep.sql", "removals.sql")


def remove(cursor: duckdb.DuckDBPyConnection, what: str, params: JsonObject) -> int:
    """Removes `runs`, `events` or `firings` in one transaction, and says how many."""
    statements = _SQL[f"remove_{what}"].split(";\n")
    if what == "runs":
        tables = [table for table, column, _ in cursor.execute(_SQL["columns"]).fetchall() if column == "run"]
        statements += [_SQL["remove_rows_of_runs"].format(table=table) for table in tables]
        statements.append(_SQL["remove_wait_outputs"])
    with transaction(cursor):
        for statement in statements:
            cursor.execute(statement, bound(statement, params))
        [(count,)] = cursor.execute("SELECT count(*) FROM doomed").fetchall()
        cursor.execute("DROP TABLE doomed")
    return int(count)


def files_in_use(cursor: duckdb.DuckDBPyConnection) -> set[str]:
    """The digests of the tables and files that any stored value names."""
    scans = [
        _SQL["files_in_column"].format(table=table, column=column)
        for table, column, kind in cursor.execute(_SQL["columns"]).fetchall()
        if kind == "JSON" or (table, column) == ("journal", "facts")
    ]
    return {digest for (digest,) in cursor.execute(" UNION ".join(scans)).fetchall()}
