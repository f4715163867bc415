"""What cells have left in a connection that `databases` cannot read, such as one to PostgreSQL.

A new connection has neither the old one's transaction nor its settings. Both are judged from the cells' SQL.
"""

import ast
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from axiom_nb.actions.notebook.checkpoints.records import Loss, loss
from axiom_nb.actions.notebook.checkpoints.state.calls import Call
from axiom_nb.actions.notebook.checkpoints.state.resources import Resource

_RUNS_SQL = re.compile(r"exec.*|sql|query")
_WRITES = re.compile(r"add|add_all|delete|merge|insert|update|executemany|execute_.*|copy.*|bulk_.*|to_sql")
_WRITING_SQL = re.compile(r"\b(INSERT|UPDATE|DELETE|MERGE|CREATE|ALTER|DROP|TRUNCATE|COPY)\s", re.IGNORECASE)
_SESSION_SQL = re.compile(
    r"(^|;)\s*(SET\s(?!LOCAL|TRANSACTION)|USE\s|ATTACH\s|ALTER\s+SESSION|PRAGMA\s[^;]*="
    r"|CREATE\s+(OR\s+REPLACE\s+)?(\w+\s+)?TEMP(ORARY)?\s)",
    re.IGNORECASE,
)


def after_cell(
    connections: Sequence[Resource],
    position: int,
    calls: Sequence[Call],
    used: Collection[str],
    variables: Mapping[str, object],
    kept: list[Loss],
) -> list[Loss]:
    """The kept losses after the cell at `position`, which made those calls and used those names."""
    methods = {call.node: getattr(call.node.func, "attr", "".join(call.path)) for call in calls}
    sql = [
        text
        for node, name in methods.items()
        if _RUNS_SQL.fullmatch(name)
        for text in _texts(node, variables)
    ]
    writes = any(map(_WRITES.fullmatch, methods.values())) or any(map(_WRITING_SQL.search, sql))
    losses = list(kept)
    for each in connections:
        uncommitted = f"{each.description} has uncommitted changes"
        if not _in_transaction(each.get(), otherwise=not {".commit", ".rollback"} & set(used)):
            losses = [old for old in losses if old["problem"] != uncommitted]
        elif writes and each.key in used:
            remedy = "Commit them in the cell that makes them."
            losses.append(loss(uncommitted, position, each.key, ".commit", remedy=remedy, keep=True))
        if each.key in used and any(map(_SESSION_SQL.search, sql)):
            problem = f"{each.description} has settings or temporary tables that cannot be saved"
            losses.append(loss(problem, position, each.key, keep=True))
    return losses


def is_connection(value: object) -> bool:
    return any(hasattr(type(value), name) for name in ("execute", "commit", "sql"))


def _texts(call: ast.Call, variables: Mapping[str, object]) -> list[str]:
    found = (
        variables.get(each.id) if isinstance(each, ast.Name) else getattr(each, "value", None)
        for argument in call.args[:1]
        for each in ast.walk(argument)
    )
    return [each for each in found if isinstance(each, str)]


def _in_transaction(value: Any, otherwise: bool) -> bool:
    """The standard for Python's database drivers has no way to ask, but the common ones do."""
    try:
        connection = value if hasattr(value, "commit") else value.connection
        for name in ("in_transaction", "get_transaction_status"):
            if (found := getattr(connection, name, None)) is not None:
                return bool(found() if callable(found) else found)
        if hasattr(getattr(connection, "info", None), "transaction_status"):
            return bool(connection.info.transaction_status)
        return (
            otherwise
            and hasattr(connection, "commit")
            and getattr(connection, "autocommit", None) is not True
        )
    except Exception:  # It is closed, or has no transactions.
        return False
