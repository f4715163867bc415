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


def prepare(cursor: duckdb.DuckDBPyConnection, where: str, migrations: Path = MIGRATIONS) -> None:
    steps = {int(file.stem): file for file in migrations.glob("*.sql")}
    newest = max(steps, default=1)
    tables = dict(cursor.execute("SELECT table_name, comment FROM duckdb_tables()").fetchall())
    if not tables:
        with transaction(cursor):
            cursor.execute((SQL / "schema.sql").read_text("utf-8"))
            cursor.execute("INSERT INTO axiom.format VALUES (?)", [newest])
    else:
        _migrate(cursor, _stored_format(cursor, where, newest), newest, steps)
    views, comments = ((SQL / name).read_text("utf-8") for name in ("views.sql", "comments.toml"))
    if tables.get("format") != (stamp := sha256(f"{views}{comments}".encode()).hexdigest()):
        with transaction(cursor):
            cursor.execute(f"{views}; {_commenting(comments)}; COMMENT ON TABLE axiom.format IS '{stamp}'")


@cache
def _commenting(comments: str) -> str:
    def statement(view: str, column: str, text: str) -> str:
        what = f"VIEW {view}" if column == "_" else f'COLUMN {view}."{column}"'
        return f"COMMENT ON {what} IS $comment${text}$comment$"

    views = tomllib.loads(comments)
    return ";".join(statement(view, *entry) for view, texts in views.items() for entry in texts.items())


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
