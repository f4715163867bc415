"""Creates a home's database, and brings an older one up to date."""

import tomllib
from functools import cache
from hashlib import sha256
from pathlib import Path

import duckdb

from axiom_nb.model.errors import HomeError
from axiom_nb.store.fold import Fold, transaction
from axiom_nb.store.statements import SQL

MIGRATIONS = SQL / "migrations"
NEWEST = max(int(file.stem) for file in MIGRATIONS.glob("*.sql"))


def prepare(cursor: duckdb.DuckDBPyConnection, where: str, migrations: Path = MIGRATIONS) -> bool:
    """Returns True if it has replaced the views, which then need `comment_views`."""
    steps = {int(file.stem): file for file in migrations.glob("*.sql")}
    newest = max(steps, default=1)
    tables = dict(cursor.execute("SELECT table_name, comment FROM duckdb_tables()").fetchall())
    if not tables:
        with transaction(cursor):
            cursor.execute(_read("schema.sql"))
            cursor.execute("INSERT INTO axiom.format VALUES (?)", [newest])
    else:
        _migrate(cursor, _stored_format(cursor, where, newest), newest, steps)
    if is_outdated := tables.get("format") != _stamp():
        with transaction(cursor):
            cursor.execute(f"{_read('views.sql')}; COMMENT ON TABLE axiom.format IS NULL")
    return is_outdated


def comment_views(cursor: duckdb.DuckDBPyConnection) -> None:
    """It takes a third of the time of making a home. If it is never done, the next opening asks again."""

    def statement(view: str, column: str, text: str) -> str:
        what = f"VIEW {view}" if column == "_" else f'COLUMN {view}."{column}"'
        return f"COMMENT ON {what} IS $comment${text}$comment$"

    views = tomllib.loads(_read("comments.toml"))
    comments = ";".join(statement(view, *entry) for view, texts in views.items() for entry in texts.items())
    with transaction(cursor):
        cursor.execute(f"{comments}; COMMENT ON TABLE axiom.format IS '{_stamp()}'")


def _stamp() -> str:
    return sha256(f"{_read('views.sql')}{_read('comments.toml')}".encode()).hexdigest()


@cache
def _read(name: str) -> str:
    return (SQL / name).read_text("utf-8")


def _stored_format(cursor: duckdb.DuckDBPyConnection, where: str, newest: int) -> int:
    try:
        [(version,)] = cursor.execute("SELECT version FROM axiom.format").fetchall()
    except duckdb.Error:
        raise HomeError(f"{where} is a DuckDB file, but not one that Axiom NB made.") from None
    if version > newest:
        raise HomeError(
            f"{where} was written by a newer Axiom NB: it has format {version}, and this version reads "
            f"up to {newest}. Nothing was changed. Upgrade axiom-nb to open it."
        )
    return int(version)


def _migrate(cursor: duckdb.DuckDBPyConnection, stored: int, newest: int, steps: dict[int, Path]) -> None:
    for version in range(stored + 1, newest + 1):
        Fold(cursor).everything()
        with transaction(cursor):
            cursor.execute(steps[version].read_text("utf-8"))
            cursor.execute("UPDATE axiom.format SET version = ?", [version])
        cursor.execute("CHECKPOINT")
