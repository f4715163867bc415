"""Deleting rows for good. The tables are learnt from the database, so a new one is never overlooked."""

import re

import duckdb
import orjson

from axiom_nb.model.values import JsonObject
from axiom_nb.store.fold import transaction
from axiom_nb.store.statements import named

_SQL = named("client.sql", "upkeep.sql", "removals.sql")


def remove(cursor: duckdb.DuckDBPyConnection, what: str, params: JsonObject) -> int:
    """Removes `runs`, `events` or `firings` in one transaction, and says how many."""
    statements = _SQL[f"remove_{what}"].split(";\n")
    if what == "runs":
        tables = [table for table, column, _ in cursor.execute(_SQL["columns"]).fetchall() if column == "run"]
        statements += [_SQL["remove_rows_of_runs"].format(table=table) for table in tables]
    with transaction(cursor):
        for statement in statements:
            cursor.execute(statement, bound(statement, params))
        [(count,)] = cursor.execute("SELECT count(*) FROM doomed").fetchall()
        cursor.execute("DROP TABLE doomed")
    return int(count)


def bound(statement: str, params: JsonObject) -> JsonObject:
    """The parameters that the statement uses, with lists as JSON text."""
    used = {name: params[name] for name in re.findall(r"\$([a-z_]+)", statement)}
    return {k: orjson.dumps(v).decode() if isinstance(v, list) else v for k, v in used.items()}


def files_in_use(cursor: duckdb.DuckDBPyConnection) -> set[str]:
    """The digests of the tables and files that any stored value names."""
    scans = [
        _SQL["files_in_column"].format(table=table, column=column)
        for table, column, kind in cursor.execute(_SQL["columns"]).fetchall()
        if kind == "JSON" or (table, column) == ("journal", "facts")
    ]
    return {digest for (digest,) in cursor.execute(" UNION ".join(scans)).fetchall()}
