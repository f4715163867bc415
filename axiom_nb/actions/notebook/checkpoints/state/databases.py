"""What cells have put into connections to SQLite and DuckDB, DuckDB's default connection included.

A connection itself is a resource, which a `setup` cell makes again. An in-memory database would then be
empty, so its contents are saved. Temporary tables and the like are not, and count as a loss.
"""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from axiom_nb.actions.notebook.checkpoints.chunks import digest_of
from axiom_nb.actions.notebook.checkpoints.records import Loss, loss
from axiom_nb.actions.notebook.checkpoints.state.names import DATABASE
from axiom_nb.actions.notebook.checkpoints.state.resources import Resource, Resources
from axiom_nb.actions.notebook.checkpoints.state.servers import is_connection
from axiom_nb.actions.notebook.checkpoints.usage import library_name
from axiom_nb.model.data.plain import is_a

DEFAULT_CONNECTION = library_name("duckdb")
_SESSION = "has temporary tables, views, functions or attached databases that cannot be saved"
_SQLITE_PRAGMAS = ("foreign_keys", "recursive_triggers", "query_only", "busy_timeout")
# What a new connection lacks, and the kind of statement that sets each again. See `usage`.
_SQLITE_COUNTERS = {
    "last_insert_rowid()": "insert()",
    "changes()": "write()",
    "total_changes()": None,
    ".total_changes": None,
}
# The columns that say what each kind of object is, whatever connection it is in.
_DUCKDB_CATALOG = {
    "schemas": "schema_name",
    "tables": "sql",
    "views": "sql",
    "indexes": "sql",
    "sequences": "sql, last_value",
    "types": "type_name, labels",
}


class _Reading(NamedTuple):
    # What can be restored: None for a closed connection.
    saved: dict[str, Any] | None
    # Stands for what cannot be.
    session: object = None
    # The name that code which depends on the open transaction reads, if one is open.
    transaction: str | None = None
    # How many rows a connection to SQLite has changed.
    changes: int = 0


class Databases:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        # By the name that code which uses the connection reaches.
        self._first: dict[str, _Reading] = {}
        self._last: dict[str, _Reading] = {}

    def connections(self) -> dict[str, Any]:
        found = (
            {DEFAULT_CONNECTION: sys.modules["duckdb"].default_connection()}
            if "duckdb" in sys.modules
            else {}
        )
        values = [(key, resource.get()) for key, resource in self._resources.by_key.items()]
        for key, each in sorted(values, key=lambda pair: is_a(pair[1], "sqlite3", "Cursor")):
            value = _readable_connection(each)
            if value and not any(value is each for each in found.values()):
                found[key] = value
        return found

    def others(self) -> list[Resource]:
        """The connections and cursors of other kinds."""
        return [
            each
            for each in self._resources.by_key.values()
            if is_connection(value := each.get()) and not _readable_connection(value)
        ]

    def cursors(self) -> dict[str, str]:
        """By the key of each cursor, the key under which its connection is read."""
        keys = {id(connection): key for key, connection in self.connections().items()}
        found = {key: _readable_connection(each.get()) for key, each in self._resources.by_key.items()}
        return {key: keys[id(each)] for key, each in found.items() if each and keys[id(each)] != key}

    def read(
        self, position: int, kept: list[Loss], may_interrupt: bool
    ) -> tuple[dict[str, object], list[Loss]]:
        """The values and the losses. A loss that later checkpoints inherit is put into `kept`."""
        values: dict[str, object] = {}
        losses = []
        for key, connection in self.connections().items():
            resource = self._resources.by_key.get(key)
            subject = resource.description if resource else "DuckDB's default connection"
            try:
                before, now = self._last.get(key), self._note(key, connection, may_interrupt)
            except Exception as error:
                remedy = "Finish its queries and transactions in the cell that begins them."
                losses.append(loss(f"{subject} cannot be read ({error})", position, key, remedy=remedy))
                continue
            values[f"{DATABASE}:{key}"] = now.saved
            if now.session == self._first[key].session or now.saved is None:
                kept[:] = [each for each in kept if each["problem"] != f"{subject} {_SESSION}"]
            elif not before or now.session != before.session:
                kept.append(loss(f"{subject} {_SESSION}", position, key, keep=True))
            if now.transaction is not None:
                problem, remedy = (
                    f"{subject} has uncommitted changes",
                    "Commit them in the cell that makes them.",
                )
                losses.append(loss(problem, position, now.transaction or key, remedy=remedy))
            if now.changes != self._first[key].changes:
                problem, remedy = (
                    f"{subject} counts its changes",
                    "Read the count in the cell that makes them.",
                )
                for name, statement in _SQLITE_COUNTERS.items():
                    losses.append(loss(problem, position, name, remedy=remedy) | {"replaced_by": statement})
        return values, losses

    def note_all(self) -> None:
        """After a `setup` cell has run again, or a checkpoint has been restored."""
        self.read(0, [], may_interrupt=True)

    def write(self, name: str, saved: dict[str, Any] | None) -> None:
        key = name.partition(":")[2]
        if (connection := self.connections().get(key)) is None:
            return
        if saved is None:
            connection.close()
        elif is_a(connection, "sqlite3", "Connection"):
            _write_sqlite(connection, saved)
        else:
            _write_duckdb(connection, saved)

    def _note(self, key: str, connection: Any, may_interrupt: bool) -> _Reading:
        if is_a(connection, "sqlite3", "Connection"):
            reading = _read_sqlite(connection)
        else:
            reading = _read_duckdb(connection, self._last.get(key), may_interrupt)
        self._first.setdefault(key, _new_duckdb()[1] if key == DEFAULT_CONNECTION else reading)
        self._last[key] = reading
        return reading


def _readable_connection(value: Any) -> Any:
    if is_a(value, "sqlite3", "Cursor"):
        return value.connection
    return (
        value if is_a(value, "sqlite3", "Connection") or is_a(value, "duckdb", "DuckDBPyConnection") else None
    )


def _read_sqlite(connection: Any) -> _Reading:
    try:
        cursor = connection.cursor()
    except sys.modules["sqlite3"].ProgrammingError as error:
        if "closed" not in str(error):
            raise
        return _Reading(None)
    text_factory, connection.text_factory, cursor.row_factory = connection.text_factory, str, None
    try:
        files = {name: file for _, name, file in cursor.execute("PRAGMA database_list").fetchall()}
        is_filled = {
            name: cursor.execute(f"SELECT 1 FROM {_quoted(name)}.sqlite_master").fetchall() for name in files
        }
        contents = {
            name: connection.serialize(name=name) for name in files if is_filled[name] and not files[name]
        }
        functions = sorted(row for row in cursor.execute("PRAGMA function_list").fetchall() if not row[1])
        pragmas = {name: cursor.execute(f"PRAGMA {name}").fetchall()[0][0] for name in _SQLITE_PRAGMAS}
    finally:
        connection.text_factory = text_factory
    is_in_memory, is_open = not files["main"], connection.in_transaction
    attributes = {
        name: getattr(connection, name) for name in ("row_factory", "text_factory", "isolation_level")
    }
    saved = {"is_in_memory": is_in_memory, "contents": contents.pop("main", None), "is_open": is_open}
    others = {name: file for name, file in files.items() if name not in ("main", "temp")}
    session = others, {name: digest_of(data) for name, data in contents.items()}, functions
    # In memory the uncommitted rows are saved too, so only rolling them back would differ.
    transaction = (".rollback" if is_in_memory else "") if is_open else None
    return _Reading(
        saved | {"pragmas": pragmas, "attributes": attributes}, session, transaction, connection.total_changes
    )


def _write_sqlite(connection: Any, saved: dict[str, Any]) -> None:
    connection.commit()
    if saved["is_in_memory"]:
        with closing(sys.modules["sqlite3"].connect(":memory:")) as source:
            if saved["contents"]:
                source.deserialize(saved["contents"])
            source.backup(connection)
    for name, value in saved["pragmas"].items():
        connection.execute(f"PRAGMA {name} = {int(value)}").fetchall()
    for name, value in saved["attributes"].items():
        setattr(connection, name, value)
    if saved["is_open"]:
        connection.execute("BEGIN")


def _read_duckdb(connection: Any, last: _Reading | None, may_interrupt: bool) -> _Reading:
    duckdb = sys.modules["duckdb"]
    try:
        if may_interrupt:  # This ends a query whose rows have not all been fetched.
            connection.execute("SELECT 1").fetchall()
        is_open = _rows(connection, "SELECT txid_current()") == _rows(connection, "SELECT txid_current()")
    except duckdb.ConnectionException as error:
        if "closed" not in str(error):
            raise
        return _Reading(None)
    if is_open:
        return _Reading({}, last and last.session, "")
    settings, session, fingerprint = _duckdb_state(connection)
    saved: dict[str, Any] = {"fingerprint": fingerprint, "contents": None}
    if last and last.saved and last.saved.get("fingerprint") == fingerprint:
        saved = dict(last.saved)
    elif fingerprint and fingerprint != _new_duckdb()[2]:
        with tempfile.TemporaryDirectory() as folder:
            _copy_duckdb(connection, file := Path(folder, "copy.duckdb"), "memory TO _axiom_copy")
            saved["contents"] = file.read_bytes()
    changed = {name: value for name, value in settings.items() if _new_duckdb()[0].get(name, value) != value}
    return _Reading(saved | {"settings": changed}, session)


def _write_duckdb(connection: Any, saved: dict[str, Any]) -> None:
    if not saved:
        return
    settings, _, fingerprint = _duckdb_state(connection)
    if saved["fingerprint"] != fingerprint:
        connection.execute(
            "ATTACH ':memory:' AS _axiom_empty; USE _axiom_empty; DETACH DATABASE IF EXISTS memory;"
            "ATTACH ':memory:' AS memory; USE memory; DETACH _axiom_empty; RESET search_path"
        )
        if saved["contents"]:
            with tempfile.TemporaryDirectory() as folder:
                (file := Path(folder, "copy.duckdb")).write_bytes(saved["contents"])
                _copy_duckdb(connection, file, "_axiom_copy TO memory")
        settings = dict(_rows(connection, "SELECT name, value FROM duckdb_settings()"))
    for name, value in saved["settings"].items():
        if settings.get(name) != value:
            connection.execute(f"SET {_quoted(name)} = {_literal(value)}")


def _duckdb_state(connection: Any) -> tuple[dict[str, str], object, str | None]:
    """Its settings, what stands for its session, and a fingerprint of any in-memory database."""
    settings = dict(_rows(connection, "SELECT name, value FROM duckdb_settings()"))
    files = dict(
        _rows(
            connection, "SELECT database_name, path FROM duckdb_databases() WHERE database_name != 'system'"
        )
    )
    in_memory = {name: list[object]() for name, file in files.items() if not file}
    for database, row in _duckdb_objects(connection, list(in_memory)):
        in_memory[database].append(row)
    fingerprints = {name: digest_of(repr(rows).encode()) for name, rows in in_memory.items()}
    fingerprint = fingerprints.pop("memory", None)
    variables = _rows(connection, "SELECT name, value FROM duckdb_variables() ORDER BY name")
    return settings, (files, fingerprints, variables), fingerprint


def _duckdb_objects(connection: Any, databases: list[str]) -> Iterator[tuple[str, object]]:
    among = f"database_name IN ({', '.join(_literal(name) for name in databases)})"
    for kind, columns in _DUCKDB_CATALOG.items():
        own = "" if kind in ("indexes", "sequences") else "AND NOT internal"
        query = f"SELECT database_name, {columns} FROM duckdb_{kind}() WHERE {among} {own} ORDER BY ALL"
        yield from ((database, row) for database, *row in _rows(connection, query))
    macros = f"SELECT database_name, function_name, macro_definition FROM duckdb_functions() WHERE {among}"
    yield from (
        (database, row) for database, *row in _rows(connection, f"{macros} AND NOT internal ORDER BY ALL")
    )
    tables = f"SELECT database_name, schema_name, table_name FROM duckdb_tables() WHERE {among} ORDER BY ALL"
    for path in _rows(connection, tables):
        table = ".".join(map(_quoted, path))
        yield path[0], _rows(connection, f"SELECT count(*), sum(hash(_axiom_row)) FROM {table} _axiom_row")


def _copy_duckdb(connection: Any, file: Path, direction: str) -> None:
    connection.sql(f"ATTACH {_literal(str(file))} AS _axiom_copy")
    try:
        connection.sql(f"COPY FROM DATABASE {direction}")
    finally:
        connection.sql("DETACH _axiom_copy")


@cache
def _new_duckdb() -> tuple[dict[str, str], _Reading, str | None]:
    """The settings, the reading and the fingerprint of a connection that nothing has used."""
    with closing(sys.modules["duckdb"].connect()) as connection:
        settings, session, fingerprint = _duckdb_state(connection)
    return settings, _Reading({}, session), fingerprint


def _rows(connection: Any, query: str) -> list[Any]:
    """Unlike `execute`, `sql` does not replace the rows that the notebook's last query left."""
    return list(connection.sql(query).fetchall())


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
