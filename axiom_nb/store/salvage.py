"""Makes a whole database from what can be read of a damaged one."""

import os
import shutil
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from axiom_nb.model.errors import HomeError
from axiom_nb.store import acknowledged, formats
from axiom_nb.store.acknowledged import log_of
from axiom_nb.store.connecting import connected
from axiom_nb.store.fold import transaction
from axiom_nb.store.queries import BATCH_ROWS
from axiom_nb.store.store import Store

# The file begins with a main header and two others, which checkpoints write alternately.
_HEADER_BYTES = 4096
_FEWEST_ROWS = 2048
_ABOUT_THE_FILE = ("format", "folds", "watermark")
_OF_RUNS = {"steps", "contexts", "memory", "tasks", "attempts", "branches", "revisions", "run_states"}
_TABLES = "SELECT table_name, sql, estimated_size FROM duckdb_tables() ORDER BY table_name"


def salvage(damaged: Path, new: Path, now: int) -> list[str]:
    """Returns a description of what is missing. The damaged files are only read."""
    with TemporaryDirectory(dir=new.parent) as scratch:
        copy = _openable_copy(damaged, Path(scratch))
        with _Source(copy) as source, connected(new) as target:
            lost = _copy_tables(source, target)
    missing = [f"Up to {rows:,} rows of the table {table} cannot be read." for table, rows in lost.items()]
    with closing(Store(new)) as store, store.edit() as edit:
        if shortfall := acknowledged.read(damaged).shortfall(store.last):
            missing.append(f"{shortfall} What came after that is missing, and its actions may run again.")
        if lost:
            edit.write("drop_orphans")
        if lost and (runs := edit.read("doubtful_runs", all=bool(lost.keys() & _OF_RUNS))):
            reason = "The home was salvaged, and some of this run's history may be missing."
            for run in runs:
                edit.write("fail_run", run=run, reason=reason, now=now)
            missing.append(
                f"{len(runs):,} active runs have been failed, since part of their history may be missing."
            )
    return missing


def _openable_copy(damaged: Path, folder: Path) -> Path:
    """Makes a copy with headers that DuckDB accepts, and with as much of the log as it can replay."""
    copy = Path(shutil.copyfile(damaged, folder / "copy.duckdb"))
    for headers in _headers_to_try(copy):
        with copy.open("r+b") as file:
            file.write(headers)
        if _opens(copy):
            break
    else:
        raise HomeError(
            f"Nothing can be read of {damaged}. `axiom-nb restore FOLDER` puts a backup in place."
        )
    if log_of(damaged).exists():

        def fails_with(length: int) -> bool:
            os.truncate(shutil.copyfile(log_of(damaged), log_of(copy)), length)
            return not _opens(copy)

        size = log_of(damaged).stat().st_size
        if fails_with(size) and fails_with(max(bisect_left(range(size), True, key=fails_with) - 1, 0)):
            log_of(copy).unlink()
    return copy


def _headers_to_try(copy: Path) -> Iterator[bytes]:
    with copy.open("rb") as file:
        main, first, second = (file.read(_HEADER_BYTES) for _ in range(3))
    yield main + first + second
    with connected(empty := copy.with_name("empty.duckdb")):
        sound = empty.read_bytes()[:_HEADER_BYTES]
    yield from (sound + first + second, sound + first + first, sound + second + second)


def _opens(path: Path) -> bool:
    try:
        with connected(path, read_only=True) as connection:
            return bool(connection.execute(_TABLES).fetchall())
    except (HomeError, duckdb.Error):
        return False


def _copy_tables(source: "_Source", target: duckdb.DuckDBPyConnection) -> dict[str, int]:
    """Returns how many rows each table has lost. The copy has the source's format, whichever that is."""
    lost: dict[str, int] = {}
    with transaction(target):
        target.execute("CREATE SCHEMA axiom")
        for table, definition, rows in source.connection.execute(_TABLES).fetchall():
            target.execute(definition)
            for part in source.parts(table, 0, rows, is_last=True):
                if isinstance(part, int):
                    lost[table] = lost.get(table, 0) + part
                # A commit makes sense only after those before it.
                elif len(part) and not (table == "journal" and table in lost):
                    target.register("part", part).execute(f"INSERT INTO axiom.{table} FROM part")
        if unread := [table for table in _ABOUT_THE_FILE if lost.pop(table, 0)]:
            _fill_anew(target, unread)
    target.execute("CHECKPOINT")
    return lost


class _Source(ExitStack):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._connect()

    def parts(self, table: str, start: int, stop: int, is_last: bool) -> Iterator[Any]:
        """Arrow tables, and counts of the rows between them that cannot be read."""
        # The table's size is an estimate, so its last part is left open.
        where = f"rowid >= {start}" + ("" if is_last else f" AND rowid < {stop}")
        if stop - start <= BATCH_ROWS:
            try:
                yield self.connection.sql(f"FROM axiom.{table} WHERE {where}").to_arrow_table()
                return
            except (duckdb.Error, OSError):
                self._connect()  # DuckDB may refuse all work after a bad block.
        if stop - start <= _FEWEST_ROWS:
            yield max(stop - start, 1)
        else:
            yield from self.parts(table, start, middle := (start + stop) // 2, is_last=False)
            yield from self.parts(table, middle, stop, is_last)

    def _connect(self) -> None:
        self.close()
        self.connection = self.enter_context(connected(self._path, read_only=True))


def _fill_anew(target: duckdb.DuckDBPyConnection, tables: list[str]) -> None:
    """These tables hold no history, so they get the contents of a new home."""
    with connected(None) as fresh:
        formats.prepare(fresh, "A new home")
        if [row[:2] for row in fresh.execute(_TABLES).fetchall()] != [
            row[:2] for row in target.execute(_TABLES).fetchall()
        ]:
            raise HomeError("The home has another format, and what says which cannot be read.")
        for table in tables:
            target.register("part", fresh.sql(f"FROM axiom.{table}").to_arrow_table())
            target.execute(f"INSERT INTO axiom.{table} FROM part")
    if "watermark" in tables:
        # The position must be past every number in the tables, but before the journal's commits, which are
        # not folded yet.
        numbered = "SELECT table_name FROM duckdb_columns() WHERE schema_name = 'axiom' AND column_name = 'n'"
        numbers = " UNION ALL ".join(
            f"SELECT n FROM axiom.{t}" for (t,) in target.execute(numbered).fetchall()
        )
        target.execute(
            f"UPDATE axiom.watermark SET n = coalesce((SELECT min(n) - 1 FROM axiom.journal), "
            f"(SELECT max(n) + 1000000 FROM ({numbers})))"
        )
