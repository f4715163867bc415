"""The database of one home: a journal to append to, and tables to read."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import duckdb
import orjson

from axiom_nb.model.errors import HomeError, QueryError
from axiom_nb.model.limits import Limits
from axiom_nb.model.rows import as_journalled
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.store import acknowledged, formats, removals
from axiom_nb.store.connecting import WAYS_BACK, connected
from axiom_nb.store.edits import Edit
from axiom_nb.store.fold import Fold, positions, transaction
from axiom_nb.store.guard import require_read_only
from axiom_nb.store.memory import QueryMemory, drop_cache
from axiom_nb.store.ownership import Ownership
from axiom_nb.store.queries import arrow_stream, giving_way, interrupting
from axiom_nb.store.statements import bound, named

_READS = named("engine.sql", "client.sql", "api.sql", "backtests.sql", "upkeep.sql", "notices.sql")
_FIGURES = named("history.sql", "exports.sql")
_LOCKED_DOWN = (
    "SET GLOBAL TimeZone = 'UTC'; SET enable_external_access = false; SET lock_configuration = true"
)
# Decoding in SQL would add a seventh to a small commit, and passing text would double a large one.
_APPEND = "INSERT INTO axiom.journal SELECT ?, ?; INSERT INTO axiom.journal SELECT ?, decode(?)"
_SMALL_BYTES = 16_384
_SCAN_ROWS = 10_000
_AFTER_LOSS = (
    "What came after that is gone, and its actions may run again. Its log was cut short or deleted, its "
    "database was replaced, or it is a copy of a home that was open. If a backup has more, "
    "`axiom-nb restore FOLDER` puts that in its place."
)


class Store:
    """One thread appends. Any thread may fold and read."""

    def __init__(self, path: Path | None) -> None:
        self._where = str(path or "The in-memory home")
        self._parsed: dict[str, duckdb.Statement] = {}
        self._read_only: set[str] = set()
        self._idle_cursors: list[duckdb.DuckDBPyConnection] = []
        self._busy_cursors: set[duckdb.DuckDBPyConnection] = set()
        self._folding = threading.Lock()
        self._tail = threading.Lock()
        self._touched: set[str] = set()
        self._closed = False
        self._memory = QueryMemory(self._cursor)
        self.unfolded_bytes = 0
        self._files: Ownership | None = None
        self._acknowledged: acknowledged.Acknowledged | None = None
        with ExitStack() as parts:
            after_duckdb = parts.enter_context(ExitStack())
            note = path and acknowledged.read(path)
            self._connection = parts.enter_context(connected(path))
            if path:
                self._files = Ownership(path)
                after_duckdb.callback(self._files.close)
            # DuckDB mistakes some damage for the end of its log, and the first write would cut off the rest.
            if note and note.log_is_whole and (missing := note.shortfall(self._last_found())):
                raise HomeError(f"{missing} Its log is damaged, and nothing was changed. {WAYS_BACK}")
            with self._writing("could not be opened", f" {WAYS_BACK}"):
                self._prepare()
            if note and self._files:
                if missing := note.shortfall(self.last):
                    with self.edit() as edit:
                        edit.notify(f"{missing} {_AFTER_LOSS}")
                self._acknowledged = acknowledged.Acknowledged(note.database)
                parts.callback(self._acknowledged.close)
                self._acknowledged.note(self.last, self._files.log_bytes)
            self._parts = parts.pop_all()

    def _last_found(self) -> int:
        with suppress(HomeError):  # A new database has no tables yet.
            return self.last_stored()
        return 0

    def _prepare(self) -> None:
        self._appender = self._connection.cursor()
        # The optimizer gains nothing on one row, and takes a sixth of a commit's time.
        self._appender.execute("SET SESSION enable_optimizer = false")
        self._append_text, self._append_bytes = self._appender.extract_statements(_APPEND)
        self._connection.execute(_LOCKED_DOWN)
        self._lacks_comments = formats.prepare(self._connection, self._where)
        self._fold = Fold(self._connection.cursor())
        self.last = self._fold.everything()

    def append(self, n: int, facts: Mapping[str, object]) -> int:
        """Commits the facts in one statement, and returns their size."""
        text, files = as_journalled(facts), self._files
        # This is `_writing` written out, since a context manager would slow every commit.
        if files:
            files.before_writing()
        try:
            if len(text) < _SMALL_BYTES:
                self._appender.execute(self._append_text, (n, text.decode()))
            else:
                self._appender.execute(self._append_bytes, (n, text))
        except duckdb.Error as error:
            raise HomeError(f"{self._where} could not be written: {error}") from error
        finally:
            if files:
                files.after_writing(is_commit=True)
        with self._tail:
            self.last = n
            self._touched.update(facts)
            self.unfolded_bytes += len(text)
        if files and self._acknowledged:
            if files.log_is_lost:
                self._save_without_log(files)
            self._acknowledged.note(n, files.log_bytes)
        return len(text)

    @property
    def is_folding(self) -> bool:
        return self._folding.locked()

    def last_stored(self) -> int:
        """The number of the last commit in the database.

        After a failed append this may differ from `last`.
        """
        with self._failures("could not be read"), self._cursor() as cursor:
            return positions(cursor)[1]

    def check_files(self, thoroughly: bool = False) -> None:
        """Raises `HomeLost` unless the files are still ours.

        With `thoroughly`, it also repairs a deleted log.
        """
        if self._files and not self._closed:
            self._files.check()
            if thoroughly:
                with self._folding, self._writing():
                    pass
                if self._files.log_is_lost:
                    self._save_without_log(self._files)

    def give_up_files(self) -> None:
        if self._files:
            self._files.give_up()

    @contextmanager
    def edit(self, ignoring: int = 0) -> Iterator[Edit]:
        """Opens a transaction that sees every commit so far, unless the last is the number `ignoring`."""
        if self.last != ignoring:
            self.fold()
        with self._folding, self._cursor() as cursor, self._writing(), transaction(cursor):
            yield Edit(cursor)

    def fold(self) -> None:
        """Afterwards the tables hold every commit that had returned before the call."""
        with self._folding:
            with self._tail:
                last, touched, size = self.last, set(self._touched), self.unfolded_bytes
            if touched:
                with self._writing():
                    self._fold.up_to(last, touched)
                with self._tail:
                    self.unfolded_bytes -= size
                    if self.last == last:
                        self._touched.clear()

    def comment_views(self) -> None:
        """Opening leaves this for an idle moment, the first query of a user, or closing."""
        if self._lacks_comments:
            with suppress(HomeError), self._folding, self._cursor() as cursor, self._writing():
                self._add_comments(cursor)

    def _add_comments(self, cursor: duckdb.DuckDBPyConnection) -> None:
        if self._lacks_comments:
            formats.comment_views(cursor)
            self._lacks_comments = False

    def read(self, query: str, /, **params: Json) -> list[Json]:
        """The rows of a named query, over what has been folded."""
        bound = {k: orjson.dumps(v).decode() if isinstance(v, list) else v for k, v in params.items()}
        with self._failures("could not be read"), self._cursor() as cursor:
            if query not in self._parsed:
                [self._parsed[query]] = cursor.extract_statements(_READS[query])
            rows = cursor.execute(self._parsed[query], bound).fetchall()
        return [orjson.loads(row) for (row,) in rows]

    def scan(self, query: str, /) -> Iterator[Json]:
        """Works like `read`, for more rows than can be held at once."""
        with self._failures("could not be read"), self._cursor() as cursor:
            cursor.execute(_READS[query])
            while rows := cursor.fetchmany(_SCAN_ROWS):
                yield from orjson.loads(f"[{','.join([row for (row,) in rows])}]")

    def query(self, query: str, params: Json, stop: StopFlag, limits: Limits) -> bytes:
        """A user's query, over every commit so far, as an Arrow stream."""

        def run(stop: StopFlag) -> bytes:
            with self.snapshot(stop) as cursor, giving_way():
                try:
                    require_read_only(cursor, query)
                    return arrow_stream(cursor, query, params, limits)
                except duckdb.Error as error:
                    raise QueryError(str(error)) from None

        self.comment_views()
        return self._memory.bounded(run, stop, limits)

    def records(self, query: str, params: Json, stop: StopFlag) -> list[JsonObject]:
        """Runs a view's query, which is repeated often and gives few rows. Arrow would double its cost."""
        with self.snapshot(stop) as cursor:
            if query not in self._read_only:
                require_read_only(cursor, query)
                self._read_only.add(query)
            names = [column[0] for column in cursor.execute(query, params).description]
            rows = [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]
        plain: list[JsonObject] = orjson.loads(orjson.dumps(rows))
        return plain

    def figures(self, query: str, params: JsonObject, stop: StopFlag, limits: Limits) -> bytes:
        """Runs one of the named queries of plots and exports, and returns an Arrow stream."""
        with self.snapshot(stop) as cursor, giving_way():
            return arrow_stream(cursor, _FIGURES[query], bound(_FIGURES[query], params), limits)

    @contextmanager
    def snapshot(self, stop: StopFlag) -> Iterator[duckdb.DuckDBPyConnection]:
        """A cursor that sees every commit so far and none that follows its first read."""
        self.fold()
        # The cursor is closed afterwards, since a result that was left half read keeps its transaction open.
        with (
            self._failures("could not be read"),
            self._cursor(reused=False) as cursor,
            interrupting(cursor, stop),
        ):
            cursor.execute("BEGIN TRANSACTION READ ONLY")
            yield cursor

    def remove(self, what: str, params: JsonObject) -> int:
        """Only the thread that appends may call this, so that no commit refers to rows that have gone."""
        self.fold()
        with self._folding, self._cursor() as cursor, self._writing():
            return removals.remove(cursor, what, params)

    def checkpoint(self) -> None:
        """Frees the space of removed rows. Only the thread that appends may call this."""
        self.fold()
        self.allow_compaction(True)
        # A long query can prevent the checkpoint. A later checkpoint then frees the space.
        with self._folding, self._cursor() as cursor, self._writing(), suppress(duckdb.TransactionException):
            cursor.execute("CHECKPOINT")

    def allow_compaction(self, allowed: bool) -> None:
        """A checkpoint that merges the tables' blocks takes 300 MB or more."""
        with self._failures("could not be written"), self._cursor() as cursor:
            cursor.execute("RESET GLOBAL max_vacuum_tasks" if allowed else "SET GLOBAL max_vacuum_tasks = 0")

    def drop_cache(self) -> None:
        """Empties DuckDB's cache unless a query is running. Only the thread that appends may call this."""
        with self._folding, self._tail:
            if not self._busy_cursors:
                drop_cache(self._appender)

    def close(self) -> None:
        with self._tail:
            if self._closed:
                return
            self._closed = True
        try:
            # DuckDB refuses to close under a query, and misses an interrupt between two statements.
            while busy := list(self._busy_cursors):
                for cursor in busy:
                    with suppress(duckdb.Error):  # It has just been closed.
                        cursor.interrupt()
                time.sleep(0.002)
            with suppress(HomeError):  # The next host folds what is left.
                self.fold()
            with suppress(HomeError), self._folding, self._writing():
                if self._files:
                    self._add_comments(self._appender)
                self._appender.execute("CHECKPOINT")
        finally:
            with self._folding:
                self._parts.close()

    def _save_without_log(self, files: Ownership) -> None:
        """A checkpoint puts every commit in the database itself."""
        with (
            self._folding,
            self._cursor() as cursor,
            self._writing("has lost its log, and could not be saved"),
        ):
            cursor.execute("CHECKPOINT")
        files.checkpointed()

    @contextmanager
    def _writing(self, what_happened: str = "could not be written", advice: str = "") -> Iterator[None]:
        if self._files:
            self._files.before_writing()
        try:
            yield
        except duckdb.Error as error:
            raise HomeError(f"{self._where} {what_happened}: {error}{advice}") from error
        finally:
            if self._files:
                self._files.after_writing()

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
