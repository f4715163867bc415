"""Reads all of a database, to learn whether it is sound and which files it names."""

from collections.abc import Iterator

import duckdb
import orjson

from axiom_nb.model.errors import HomeError
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.values import Json
from axiom_nb.store.statements import named
from axiom_nb.store.store import Store

_SQL = named("removals.sql")
_ROWS_AT_ONCE = 100


def unreadable_tables(store: Store, stop: StopFlag) -> dict[str, str]:
    """Returns each unreadable table with its cause.

    DuckDB checks a block's checksum when it reads the block.
    """
    faults = {}
    for table in dict.fromkeys(table for table, _, _ in _columns(store, stop)):
        with store.snapshot(stop) as cursor:
            try:
                cursor.execute(f"SELECT bit_xor(hash(COLUMNS(*))) FROM axiom.{table}").fetchall()
            except duckdb.Error as error:
                if stop.is_set():
                    raise HomeError("The check was stopped.") from None
                faults[table] = str(error)
    return faults


def values_with_files(store: Store, stop: StopFlag) -> Iterator[Json]:
    for table, column, kind in _columns(store, stop):
        if kind == "JSON":
            with store.snapshot(stop) as cursor:
                cursor.execute(_SQL["values_with_files"].format(table=table, column=column))
                while rows := cursor.fetchmany(_ROWS_AT_ONCE):
                    yield from (orjson.loads(text) for (text,) in rows)


def _columns(store: Store, stop: StopFlag) -> list[tuple[str, str, str]]:
    with store.snapshot(stop) as cursor:
        return cursor.execute(_SQL["columns"]).fetchall()
