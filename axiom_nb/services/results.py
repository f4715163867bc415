"""The two kinds of table that users get back: the result of a query, and a list of records."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from html import escape
from typing import Any, TypeVar

from axiom_nb.model.errors import AxiomError
from axiom_nb.platform import forks, posix

_Row = TypeVar("_Row", bound=Mapping[str, Any])
_ROWS_SHOWN, _RECORDS_SHOWN = 20, 200
_local = threading.local()
# Our in-memory connection, of which each thread takes a cursor, and DuckDB's default connection.
_shared: list[Any] = []


class Result:
    def __init__(self, stream: bytes) -> None:
        import pyarrow

        self._table = pyarrow.ipc.open_stream(stream).read_all()

    @property
    def columns(self) -> list[str]:
        return list(self._table.column_names)

    def fetchall(self) -> list[tuple[Any, ...]]:
        """Nested values are JSON text, and times are in UTC."""
        return list(self._rows)

    def fetchone(self) -> tuple[Any, ...] | None:
        """The first row."""
        return self._rows[0] if self._rows else None

    def records(self) -> list[dict[str, Any]]:
        """Each row as a dict."""
        columns = self.columns
        return [dict(zip(columns, row, strict=True)) for row in self._rows]

    def df(self) -> Any:
        """A pandas DataFrame."""
        return _as_relation(self._table).df()

    def pl(self) -> Any:
        """A Polars DataFrame."""
        try:
            return _as_relation(self._table).pl()
        except ImportError:
            raise AxiomError("Polars is not installed. Run `pip install polars`, or use df().") from None

    def arrow(self) -> Any:
        """A pyarrow Table."""
        return self._table

    def __len__(self) -> int:
        return len(self._table)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return iter(self._rows)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._table.__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        return str(_as_relation(self._table))

    def _repr_html_(self) -> str:
        shown = _as_relation(self._table.slice(0, _ROWS_SHOWN)).df().to_html(index=False, border=0)
        return str(shown) + (
            f"<p>The first {_ROWS_SHOWN} of {len(self):,} rows.</p>" if len(self) > _ROWS_SHOWN else ""
        )

    @cached_property
    def _rows(self) -> list[tuple[Any, ...]]:
        rows: list[tuple[Any, ...]] = _as_relation(self._table).fetchall()
        return rows


class Table(list[_Row]):
    """A list of records that displays as a table."""

    def df(self) -> Any:
        import pandas

        return pandas.DataFrame([dict(row) for row in self])

    def _repr_html_(self) -> str | None:
        if not self:
            return None
        rows = [_html_row("th", self[0]), *(_html_row("td", row.values()) for row in self[:_RECORDS_SHOWN])]
        more = f"<p>The first {_RECORDS_SHOWN} of {len(self):,}.</p>" if len(self) > _RECORDS_SHOWN else ""
        return f"<table>{''.join(rows)}</table>{more}"


def _html_row(tag: str, cells: Any) -> str:
    return (
        "<tr>"
        + "".join(f"<{tag}>{escape('' if cell is None else str(cell))}</{tag}>" for cell in cells)
        + "</tr>"
    )


def _as_relation(table: Any) -> Any:
    """Reads the table through DuckDB, so that values have the Python types that DuckDB's users know."""
    import pyarrow

    if not hasattr(_local, "connection"):
        _local.connection = _connect()
    for index, column in enumerate(table.schema):
        if column.type == pyarrow.decimal128(38, 0):  # Arrow has no type for the sum of integers.
            with suppress(pyarrow.ArrowInvalid):
                table = table.set_column(index, column.name, table.column(index).cast("int64"))
    return _local.connection.from_arrow(table)


def _connect() -> Any:
    import duckdb

    if not _shared:
        _shared.extend([duckdb.connect(config={"threads": 1}), duckdb.default_connection()])
    return _shared[0].cursor().execute("SET TimeZone = 'UTC'")


def _after_fork() -> None:
    if _shared:
        forks.never_free([*_shared, vars(_local).pop("connection", None)])
        _shared.clear()


posix.after_fork(_after_fork)
