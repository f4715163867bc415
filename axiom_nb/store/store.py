"""The database of one home: a journal to append to, and tables to read."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
import orjson

from axiom_nb.model.errors import HomeError, QueryError
from axiom_nb.model.limits import Limits
from axiom_nb.model.rows import as_journalled
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.store import formats, removals
from axiom_nb.store.fold import Fold
from axiom_nb.store.guard import require_read_only
from axiom_nb.store.queries import arrow_stream, giving_way, interrupting
from axiom_nb.store.statements import bound, named

_READS = named("engine.sql", "client.sql", "api.sql", "backtests.sql", "upkeep.sql")
_FIGURES = named("history.sql", "exports.sql")
_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "storage_compatibility_version": "v1.2.0",
    # A checkpoint compresses the journal's rows, most of which are about to be folded away.
    "checkpoint_threshold": "64MB",
    "autoinstall_known_extensions": False,
    "python_enable_replacements": False,
}
_LOCKED_DOWN = (
    "SET GLOBAL TimeZone = 'UTC'; SET enable_external_access = false; SET lock_configuration = true"
)
_APPEND = "INSERT INTO axiom.journal SELECT ?::BIGINT, decode(?::BLOB)"
# A host that was just killed can hold the file for a moment after it has let go of the host lock.
_LOCK_PATIENCE_S = 5
_SCAN_ROWS = 10_000


class Store:
    """One thread appends. Any thread may fold and read."""

    def __init__(self, path: Path | None) -> None:
        self._where = str(path or "The in-memory home")
        self._connection = connect(path)
        try:
            with self._failures("could not be opened"):
                self._appender = self._connection.cursor()
                # It has nothing to gain on one row, and takes a sixth of a commit's time.
                self._appender.execute("SET SESSION enable_optimizer = false")
                self._connection.execute(_LOCKED_DOWN)
                formats.prepare(self._connection, self._where)
                self._fold = Fold(self._connection.cursor())
                self.last = self._fold.everything()
        except BaseException:
            self._connection.close()
            raise
        [self._append] = self._appender.extract_statements(_APPEND)
        self._parsed: dict[str, duckdb.Statement] = {}
        self._read_only: set[str] = set()
        self._idle_cursors: list[duckdb.DuckDBPyConnection] = []
        self._busy_cursors: set[duckdb.DuckDBPyConnection] = set()
        self._folding = threading.Lock()
        self._tail = threading.Lock()
        self._touched: set[str] = set()
        self._closed = False
        self.unfolded_bytes = 0

    def append(self, n: int, facts: Mapping[str, object]) -> int:
        """Commits the facts in one statement, and returns their size."""
        text = as_journalled(facts)
        with self._failures("could not be written"):
            self._appender.execute(self._append, [n, text])
        with self._tail:
            self.last = n
            self._touched.update(facts)
            self.unfolded_bytes += len(text)
        return len(text)

    def fold(self) -> None:
        """Afterwards the tables hold every commit that had returned before the call."""
        with self._folding:
            with self._tail:
                last, touched, size = self.last, set(self._touched), self.unfolded_bytes
            if touched:
                with self._failures("could not be written"):
                    self._fold.up_to(last, touched)
                with self._tail:
                    self.unfolded_bytes -= size
                    if self.last == last:
                        self._touched.clear()

    def read(self, query: str, /, **params: Json) -> list[Json]:
        """The rows of a named query, over what has been folded."""
        bound = {k: orjson.dumps(v).decode() if isinstance(v, list) else v for k, v in params.items()}
        with self._failures("could not be read"), self._cursor() as cursor:
            if query not in self._parsed:
                [self._parsed[query]] = cursor.extract_statements(_READS[query])
            rows = cursor.execute(self._parsed[query], bound).fetchall()
        return [orjson.loads(row) for (row,) in rows]

    def scan(self, query: str, /) -> Iterator[Json]:
        """As `read`, for rows that are too many to hold at once."""
        with self._failures("could not be read"), self._cursor() as cursor:
            cursor.execute(_READS[query])
            while rows := cursor.fetchmany(_SCAN_ROWS):
                yield from orjson.loads(f"[{','.join([row for (row,) in rows])}]")

    def query(self, query: str, params: Json, stop: StopFlag, limits: Limits) -> bytes:
        """A user's query, over every commit so far, as an Arrow stream."""
        with self.snapshot(stop) as cursor, giving_way():
            try:
                require_read_only(cursor, query)
                return arrow_stream(cursor, query, params, limits)
            except duckdb.Error as error:
                raise QueryError(str(error)) from None

    def records(self, query: str, params: Json, stop: StopFlag) -> list[JsonObject]:
        """A view's query, which is asked again and again for a few rows. Arrow would double its cost."""
        with self.snapshot(stop) as cursor:
            if query not in self._read_only:
                require_read_only(cursor, query)
                self._read_only.add(query)
            names = [column[0] for column in cursor.execute(query, params).description]
            rows = [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]
        plain: list[JsonObject] = orjson.loads(orjson.dumps(rows))
        return plain

    def figures(self, query: str, params: JsonObject, stop: StopFlag, limits: Limits) -> bytes:
        """One of the named queries of plots and exports, likewise."""
        with self.snapshot(stop) as cursor, giving_way():
            return arrow_stream(cursor, _FIGURES[query], bound(_FIGURES[query], params), limits)

    @contextmanager
    def snapshot(self, stop: StopFlag) -> Iterator[duckdb.DuckDBPyConnection]:
        """A cursor that sees every commit so far and none that follows its first read."""
        self.fold()
        # It is closed afterwards, since a result that was left half read keeps its transaction open.
        with (
            self._failures("could not be read"),
            self._cursor(reused=False) as cursor,
            interrupting(cursor, stop),
        ):
            cursor.execute("BEGIN TRANSACTION READ ONLY")
            yield cursor

    def remove(self, what: str, params: JsonObject) -> int:
        """For the thread that appends, so that no commit is about rows that have gone."""
        self.fold()
        with self._folding, self._failures("could not be written"), self._cursor() as cursor:
            return removals.remove(cursor, what, params)

    def checkpoint(self) -> None:
        """Frees the space of removed rows. For the thread that appends, likewise."""
        self.fold()
        # A long query can be in the way, and then a later checkpoint does it.
        with self._folding, self._failures("could not be written"), suppress(duckdb.TransactionException):
            self._appender.execute("CHECKPOINT")

    def close(self) -> None:
        with self._tail:
            self._closed = True
        # DuckDB refuses to close under a query, and misses an interrupt that comes between two statements.
        while busy := list(self._busy_cursors):
            for cursor in busy:
                with suppress(duckdb.Error):  # It has just been closed.
                    cursor.interrupt()
            time.sleep(0.002)
        with suppress(HomeError):  # The next host folds what is left.
            self.fold()
        with self._folding:
            self._connection.close()

    @contextmanager
    def _cursor(self, reused: bool = True) -> Iterator[duckdb.DuckDBPyConnection]:
        with self._tail:
            if self._closed:
                raise HomeError(f"{self._where} has been closed.")
            cursor = self._idle_cursors.pop() if reused and self._idle_cursors else self._connection.cursor()
            self._busy_cursors.add(cursor)
        try:
            yield cursor
        finally:
            with self._tail:
                self._busy_cursors.discard(cursor)
                if reused:
                    self._idle_cursors.append(cursor)
                else:
                    cursor.close()

    @contextmanager
    def _failures(self, what_happened: str) -> Iterator[None]:
        try:
            yield
        except duckdb.Error as error:
            raise HomeError(f"{self._where} {what_happened}: {error}") from error


def connect(path: Path | None) -> duckdb.DuckDBPyConnection:
    deadline = time.monotonic() + _LOCK_PATIENCE_S
    while True:
        try:
            return duckdb.connect(path or ":memory:", config=_SETTINGS)
        except duckdb.Error as error:
            if "lock" not in str(error).lower().replace("block", ""):
                raise HomeError(f"{path} could not be opened: {error}") from None
            if time.monotonic() > deadline:
                raise HomeError(
                    f"Another program has {path} open directly. Close it there, and query with ax.sql() "
                    "or `axiom-nb sql`, which work beside a running engine."
                ) from None
            time.sleep(0.02)
