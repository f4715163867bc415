"""New rows of a query. The cursor lists the keys that have been seen, so rows may commit in any order."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from axiom_nb.model import remedies
from axiom_nb.model.errors import AxiomError, SourceError, unknown
from axiom_nb.model.values import Json
from axiom_nb.sources.polling import (
    PollNotes,
    Trigger,
    combined,
    mark,
    packed,
    require_few,
    unpacked,
)

_SQLITE_HEADER = b"SQLite format 3\0"

_Rows = tuple[Sequence[str], Iterator[Sequence[Any]]]


def cursor_now(query: str, key: list[str], database: str | None = None, folder: str | None = None) -> Json:
    """Returns a cursor that marks every existing row as seen."""
    faults: dict[str, SourceError] = {}
    seen = {mark(identity) for identity, _ in _keyed_rows(query, key, database, folder, None, faults)}
    if faults:
        raise combined(list(faults.values()))
    return {"seen": packed(seen)}


def poll(
    t: Trigger,
    query: str,
    key: list[str],
    database: str | None = None,
    folder: str | None = None,
    event: str = "row.added",
    ref: str | None = None,
    existing: bool = False,
) -> None:
    """Emits each row whose `key` is new. With no cursor, that is all of them if `existing`, and else none."""
    emits, faults = existing or t.cursor is not None, dict[str, SourceError]()
    seen, present = unpacked(t.cursor["seen"]) if t.cursor else set(), set()
    # The host notes these when the project moves, since a key may be the path of a file.
    former_folders = t.cursor.get("former_folders", ()) if t.cursor and folder else ()
    here, *before = (_key_part(f"{each}/", "", len(key) > 1) for each in (folder, *former_folders))
    for identity, row in _keyed_rows(query, key, database, folder, ref, faults):
        is_new = (marked := mark(identity)) not in seen
        if emits and is_new and not any(mark(identity.replace(here, old)) in seen for old in before):
            about = row[ref] if ref else identity
            try:
                t.emit(event, row, id=identity, ref=None if about in (None, "") else str(about))
            except AxiomError as error:  # It stays unseen, so the next poll tries it again.
                faults[marked] = SourceError(f"The row {identity[:80]!r} was left out. {error}")
                continue
        present.add(marked)
    t.cursor = {"seen": packed(present)}
    if faults:
        t._note(PollNotes(combined(list(faults.values()))))


def _keyed_rows(
    query: str,
    keys: list[str],
    database: str | None,
    folder: str | None,
    ref: str | None,
    faults: dict[str, SourceError],
) -> Iterator[tuple[str, dict[str, Any]]]:
    """A row with no key of its own is left out, and `faults` gets the reason."""
    with _executed(query, database, folder) as (columns, rows):
        if len(set(columns)) < len(columns):
            raise SourceError(f"The query's columns need different names: {', '.join(columns)}.")
        for column in filter(None, [*keys, ref]):
            if column not in columns:
                raise SourceError(str(unknown("column", column, columns, f"It has {', '.join(columns)}.")))
        identities: set[str] = set()
        for count, values in enumerate(rows, 1):
            require_few(count, "The query gives too many rows", "Select only the recent ones.")
            row = dict(zip(columns, map(_readable, values), strict=True))
            try:
                identity = "/".join(_key_part(row[column], column, len(keys) > 1) for column in keys)
                if identity in identities:
                    raise SourceError(f"Two rows have the key {identity!r}. {remedies.DISTINCT_KEY}")
            except SourceError as error:
                faults[str(error)] = error.with_traceback(None)
            else:
                identities.add(identity)
                yield identity, row


def _key_part(value: object, column: str, several: bool) -> str:
    if value is None or not (text := str(value)).strip():
        raise SourceError(f"A row has no {column!r}, which is its key. Leave such rows out of the query.")
    return text.replace("%", "%25").replace("/", "%2F") if several else text


def _readable(value: object) -> object:
    return value.hex() if isinstance(value, bytes | memoryview) else value


@contextmanager
def _executed(query: str, database: str | None, folder: str | None) -> Iterator[_Rows]:
    """`database` is a SQLAlchemy URL, a SQLite or DuckDB file, or None for a query of files in `folder`."""
    try:
        if database and "://" in database:
            with _through_sqlalchemy(query, database) as result:
                yield result
        else:
            with closing(_connection(database, folder)) as connection:
                cursor = connection.execute(query)
                yield [column[0] for column in cursor.description or ()], iter(cursor.fetchone, None)
    except AxiomError:
        raise
    except Exception as error:  # Each driver has its own exceptions.
        raise SourceError(f"The query failed: {error}") from None


def _connection(database: str | None, folder: str | None) -> Any:
    if database:
        with open(database, "rb") as file:
            if file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER:
                return sqlite3.connect(f"{Path(database).absolute().as_uri()}?mode=ro", uri=True)
    import duckdb

    connection = duckdb.connect(database or ":memory:", read_only=bool(database))
    return connection.execute("SET file_search_path = ?", [folder or ""])


@contextmanager
def _through_sqlalchemy(query: str, url: str) -> Iterator[_Rows]:
    try:
        import sqlalchemy
    except ImportError:
        raise SourceError(
            "A database's URL needs SQLAlchemy and a driver: pip install 'axiom-nb[sql]'."
        ) from None
    # The query is never committed. It gets no parameters, so that `%` and `:` keep their meaning in it.
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect() as connection:
        result = connection.execution_options(stream_results=True, no_parameters=True).exec_driver_sql(query)
        yield list(result.keys()), iter(result)
