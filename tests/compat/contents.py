"""Prints a home's format, unfolded commits and views as JSON, by whichever `axiom_nb` Python finds."""

import json
import sys

import duckdb

import axiom_nb
from axiom_nb.testing import ManualClock

COLUMNS = (
    "SELECT table_name, list(column_name) FROM duckdb_columns() WHERE schema_name = 'main' AND NOT internal"
)


def rows(ax, view, columns):
    pairs = ", ".join(f"'{column}', \"{column}\"" for column in columns)
    return [json.loads(row) for (row,) in ax.sql(f"SELECT json_object({pairs}) FROM {view}")]


if __name__ == "__main__":
    with duckdb.connect(f"{sys.argv[1]}/history.duckdb") as file:
        [(version, unfolded)] = file.sql(
            "SELECT version, (SELECT count(*) FROM axiom.journal) FROM axiom.format"
        ).fetchall()
    with axiom_nb.open(sys.argv[1], execute=False, clock=ManualClock("2026-01-05T00:00:00Z")) as ax:
        columns = dict(ax.sql(f"{COLUMNS} GROUP BY ALL"))
        views = {view: rows(ax, view, names) for view, names in columns.items()}
    print(json.dumps({"format": version, "unfolded": unfolded, "columns": columns, "views": views}))
