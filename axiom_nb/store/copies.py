"""Copies of a snapshot. They go through Arrow, since the store itself may touch no file but its own."""

from pathlib import Path

import duckdb

from axiom_nb.store import formats
from axiom_nb.store.connecting import connected
from axiom_nb.store.queries import BATCH_ROWS


def begin(snapshot: duckdb.DuckDBPyConnection) -> None:
    """From now on the snapshot sees no new commit."""
    snapshot.execute("SELECT count(*) FROM axiom.run_states").fetchall()


def copy_database(snapshot: duckdb.DuckDBPyConnection, path: Path) -> None:
    """Copies row by row, since copying the file would stop the engine and release DuckDB's lock."""
    with connected(path) as copy:
        copy.execute("SET enable_progress_bar = false")
        formats.prepare(copy, str(path))
        formats.comment_views(copy)
        for (table,) in copy.execute("SELECT table_name FROM duckdb_tables()").fetchall():
            copy.execute(f"DELETE FROM axiom.{table}")
            copy.register("rows", snapshot.sql(f"FROM axiom.{table}").to_arrow_reader(BATCH_ROWS))
            copy.execute(f"INSERT INTO axiom.{table} BY NAME FROM rows")
        copy.execute("CHECKPOINT")


def export_views(snapshot: duckdb.DuckDBPyConnection, folder: Path) -> None:
    from pyarrow.parquet import ParquetWriter

    for (view,) in snapshot.execute("SELECT view_name FROM duckdb_views() WHERE NOT internal").fetchall():
        batches = snapshot.sql(f"FROM {view}").to_arrow_reader(BATCH_ROWS)
        with ParquetWriter(folder / f"{view}.parquet", batches.schema, compression="zstd") as writer:
            for batch in batches:
                writer.write_batch(batch)
