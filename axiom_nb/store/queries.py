"""Users' own SQL, which may only read."""

from collections.abc import Iterator

import duckdb
import orjson

from axiom_nb.model.errors import QueryError
from axiom_nb.model.values import Json
from axiom_nb.store.fold import transaction

# A SELECT can call table functions that checkpoint, change settings or run other SQL. These only read.
_READERS = ("range", "generate_series", "unnest", "repeat", "json_each", "json_tree", "pg_timezone_names")
_READER_PREFIXES = ("duckdb_", "pragma_")


def run_query(cursor: duckdb.DuckDBPyConnection, query: str, params: Json) -> bytes:
    """The result as an Arrow stream."""
    import pyarrow

    try:
        _require_read_only(cursor, query)
        with transaction(cursor, "TRANSACTION READ ONLY"):
            table = cursor.sql(query, params=params).to_arrow_table()
    except duckdb.Error as error:
        raise QueryError(str(error)) from None
    sink = pyarrow.BufferOutputStream()
    with pyarrow.ipc.new_stream(sink, table.schema) as stream:
        stream.write_table(table)
    return bytes(sink.getvalue())


def _require_read_only(cursor: duckdb.DuckDBPyConnection, query: str) -> None:
    kinds = [statement.type.name for statement in cursor.extract_statements(query)]
    if kinds != ["SELECT"]:
        raise QueryError(
            f"History is read-only, so a query is one SELECT; this is {' and '.join(kinds) or 'empty'}."
        )
    [(tree,)] = cursor.execute("SELECT json_serialize_sql(?::VARCHAR)", [query]).fetchall()
    for name in _table_functions(orjson.loads(tree)):
        if name not in _READERS and not name.startswith(_READER_PREFIXES):
            raise QueryError(f"A query reads the home's views and nothing else, so it cannot call {name}().")


def _table_functions(tree: Json) -> Iterator[str]:
    nodes = [tree]
    while nodes:
        node = nodes.pop()
        if isinstance(node, dict):
            if node.get("type") == "TABLE_FUNCTION":
                yield node["function"]["function_name"].lower()
            nodes.extend(node.values())
        elif isinstance(node, list):
            nodes.extend(node)
