"""Stops a user's query that takes too much memory, and empties DuckDB's cache.

DuckDB's own limit is for the whole database, so a query that reached it would make commits fail too.
"""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

import duckdb

from axiom_nb.model.errors import HomeError, QueryError
from axiom_nb.model.limits import MIB, Limits
from axiom_nb.model.stopping import StopFlag

_LOOK_S = 0.03
_WORKING_BYTES = """
    SELECT sum(memory_usage_bytes) FROM duckdb_memory()
    WHERE tag NOT IN ('BASE_TABLE', 'IN_MEMORY_TABLE', 'OVERFLOW_STRINGS', 'METADATA', 'TRANSACTION')
"""
_UNCACHED_BYTES = "SELECT sum(memory_usage_bytes) FROM duckdb_memory() WHERE tag != 'BASE_TABLE'"
_CACHE_BYTES = 48 * MIB


def drop_cache(cursor: duckdb.DuckDBPyConnection) -> None:
    """DuckDB keeps every block until it nears its memory limit, so this lowers the limit briefly.

    No query may be running.
    """
    with suppress(duckdb.Error):
        [(needed,)] = cursor.execute(_UNCACHED_BYTES).fetchall()
        try:
            cursor.execute(f"SET memory_limit = '{needed + _CACHE_BYTES}B'")
        finally:
            cursor.execute("RESET memory_limit")


class QueryMemory:
    def __init__(self, cursor: Callable[[], AbstractContextManager[duckdb.DuckDBPyConnection]]) -> None:
        self._cursor = cursor
        # For each running query, whether it has been the only one running.
        self._alone: dict[StopFlag, bool] = {}
        self._lock, self._second_try = threading.Lock(), threading.Lock()

    def bounded(self, query: Callable[[StopFlag], bytes], stop: StopFlag, limits: Limits) -> bytes:
        """DuckDB counts all queries together. So those that were stopped together try again in turn."""
        result, was_alone = self._try(query, stop, limits)
        if result is None and not was_alone:
            with self._second_try:
                result, _ = self._try(query, stop, limits)
        if result is None:
            raise limits.exceeded(
                "query_memory_bytes", "The query's joins, sorts or groups need too much memory"
            )
        return result

    def _try(
        self, query: Callable[[StopFlag], bytes], stop: StopFlag, limits: Limits
    ) -> tuple[bytes | None, bool]:
        own, over = StopFlag(), threading.Event()
        with self._lock:
            self._alone = dict.fromkeys(self._alone, False) | {own: not self._alone}
        try:
            threading.Thread(
                target=self._watch, args=[own, over, limits], name="axiom-memory", daemon=True
            ).start()
            with stop.calling(own.set):
                return query(own), True
        except (QueryError, HomeError):
            if stop.is_set() or not own.is_set():
                raise
            return None, self._alone[own]
        finally:
            over.set()
            with self._lock:
                del self._alone[own]

    def _watch(self, stop: StopFlag, over: threading.Event, limits: Limits) -> None:
        with suppress(HomeError, duckdb.Error):  # The store is closing.
            while not over.wait(_LOOK_S):
                with self._cursor() as cursor:
                    rows = cursor.execute(_WORKING_BYTES).fetchall()
                # If this query was itself interrupted, it gives no rows.
                if any(used > limits.query_memory_bytes for (used,) in rows):
                    stop.set()
                    return
