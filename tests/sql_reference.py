"""Writes the views into docs/reference/sql.md, from their comments: `python -m tests.sql_reference`."""

import tomllib
from pathlib import Path

import axiom_nb
from axiom_nb.store.statements import SQL

PAGE = Path(__file__).parents[1] / "docs/reference/sql.md"
HEADING = "## The views\n"
TYPES = {"TIMESTAMP WITH TIME ZONE": "TIMESTAMPTZ"}


def written_comments():
    return tomllib.loads((SQL / "comments.toml").read_text())


def page(ax):
    views = dict(ax.sql("SELECT view_name, comment FROM duckdb_views() WHERE NOT internal"))
    columns = "SELECT column_name, data_type, comment FROM duckdb_columns() WHERE schema_name = 'main'"
    lines = [PAGE.read_text().partition(HEADING)[0] + HEADING]
    for view in written_comments():
        lines += [f"### `{view}`\n", f"{views[view]}\n", "| Column | Type | Meaning |", "| --- | --- | --- |"]
        for name, kind, comment in ax.sql(f"{columns} AND table_name = ? ORDER BY column_index", [view]):
            lines.append(f"| `{name}` | {TYPES.get(kind, kind)} | {comment} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    with axiom_nb.open(":memory:") as ax:
        PAGE.write_text(page(ax))
