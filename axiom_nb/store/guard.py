"""What a user's query may do: read the views, and nothing else.

A read-only transaction is not enough. A SELECT can hold a COPY, call functions that checkpoint or run
other SQL, and read the database's own files, so its syntax tree is checked first.
"""

import re
from collections.abc import Iterator

import duckdb
import orjson

from axiom_nb.model.errors import QueryError
from axiom_nb.model.values import Json, JsonObject

_TABLE_FUNCTIONS = {
    *("range", "generate_series", "unnest", "repeat", "repeat_row", "json_each", "json_tree"),
    *("duckdb_columns", "duckdb_views", "duckdb_tables", "duckdb_types", "duckdb_functions"),
    *("duckdb_keywords", "duckdb_settings", "duckdb_memory", "pg_timezone_names"),
    *("pragma_table_info", "pragma_database_size", "pragma_version"),
}
# `json_serialize_plan` plans a query that is given as text, which can open a file.
_BARRED_FUNCTIONS = {"json_serialize_plan", "write_log"}
_READING_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"}
_SCHEMAS = {"", "main", "axiom", "information_schema", "pg_catalog"}
_WORD = re.compile(rb"\w+|.", re.DOTALL)


def require_read_only(cursor: duckdb.DuckDBPyConnection, query: str) -> None:
    kinds = [statement.type.name for statement in cursor.extract_statements(query)]
    if kinds not in (["SELECT"], ["MULTI"]):
        raise QueryError(
            f"History is read-only, so a query is one SELECT; this is {' and '.join(kinds) or 'empty'}."
        )
    checked = query if kinds == ["SELECT"] else _pivots_as_selects(query)
    [(text,)] = cursor.execute("SELECT json_serialize_sql(?::VARCHAR)", [checked]).fetchall()
    if (tree := orjson.loads(text))["error"]:
        raise QueryError(
            "History is read-only, so a query is one SELECT. If this is a PIVOT, write it as "
            "`PIVOT (subquery) ON column USING aggregate`, or list the column's values with IN."
        )
    for node in _nodes(tree):
        _check(node)


def _check(node: JsonObject) -> None:
    kind = node.get("type")
    if not isinstance(kind, str):
        return
    if kind.endswith("_NODE") and kind not in _READING_NODES:
        raise QueryError(f"History is read-only, so a query cannot hold {kind.split('_')[0]}.")
    if kind == "BASE_TABLE":
        *above, name = path = [
            node[f"{key}_name"] for key in ("catalog", "schema", "table") if node[f"{key}_name"]
        ]
        # DuckDB takes a name with a dot or a slash for a file, and so it does `a.csv` without quotes.
        if ".".join(above).lower() not in _SCHEMAS or {".", "/"} & set(name):
            raise _only_views(f"read {'.'.join(path)}")
    elif kind == "TABLE_FUNCTION":
        if (name := node["function"]["function_name"].lower()) not in _TABLE_FUNCTIONS:
            raise _only_views(f"call {name}()")
    elif kind == "FUNCTION" and (name := node["function_name"].lower()) in _BARRED_FUNCTIONS:
        raise _only_views(f"call {name}()")


def _only_views(what: str) -> QueryError:
    return QueryError(
        f"A query reads the home's views and nothing else, so it cannot {what}. `SHOW TABLES` lists them."
    )


def _nodes(tree: Json) -> Iterator[JsonObject]:
    nodes = [tree]
    while nodes:
        node = nodes.pop()
        if isinstance(node, dict):
            yield node
            nodes.extend(node.values())
        elif isinstance(node, list):
            nodes.extend(node)


def _pivots_as_selects(query: str) -> str:
    """`PIVOT t ON a USING b` as `FROM t SELECT a, b`, which reads the same things and has a syntax tree."""
    text = bytearray(query.encode())
    # For each open bracket, the keywords that its PIVOT has yet to reach, and what each becomes.
    awaited: list[dict[bytes, bytes]] = [{}]
    changes = []
    for start, _ in duckdb.tokenize(query):
        word = found[0].upper() if (found := _WORD.match(text, start)) else b""
        if word == b"(":
            awaited.append({})
        elif word == b")" and len(awaited) > 1:
            awaited.pop()
        elif word in (b"PIVOT", b"PIVOT_WIDER"):
            awaited[-1] = {b"ON": b"SELECT", b"USING": b","}
            changes.append((start, len(word), b"FROM"))
        elif replacement := awaited[-1].pop(bytes(word), None):
            changes.append((start, len(word), replacement))
    for start, length, replacement in reversed(changes):
        text[start : start + length] = replacement
    return text.decode()
