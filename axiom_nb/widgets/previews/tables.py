"""The first rows of a Parquet file, under the labels that its table had."""

from pathlib import Path
from typing import Any, NotRequired, TypedDict

import orjson

from axiom_nb.widgets.text import clipped

_ROWS, _COLUMNS, _CELL_CHARS = 50, 30, 100
_METADATA_BYTES = 2**28
_UNNAMED_SERIES = "__series__"


class PreviewTable(TypedDict):
    columns: list[str]
    rows: list[list[str]]
    # How many of the first columns are the table's index.
    index: NotRequired[int]


def table_preview(path: Path) -> tuple[PreviewTable, str] | None:
    """The first rows, and a note that says what is left out. None if the file cannot be read."""
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path, thrift_string_size_limit=_METADATA_BYTES) as parquet:
            schema, total = parquet.schema_arrow, parquet.metadata.num_rows
            stored_index = (schema.pandas_metadata or {}).get("index_columns", [])
            index_names = [name for name in stored_index if isinstance(name, str)]
            names = [name for name in schema.names if name not in index_names]
            first = next(parquet.iter_batches(_ROWS, columns=names[:_COLUMNS] + index_names), None)
            head = pyarrow.Table.from_batches([first]) if first else schema.empty_table()
        if schema.pandas_metadata:
            table, heading = _of_pandas(head.replace_schema_metadata(schema.metadata), stored_index)
        else:
            table, heading = _table(head.column_names, [each.to_pylist() for each in head.columns]), ""
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError, LookupError, TypeError, ImportError):
        return None
    note = f"{len(table['rows']):,} of {total:,} rows"
    if len(names) > _COLUMNS:
        note += f", and {_COLUMNS} of {len(names):,} columns"
    return table, f"{note}. The columns are by {heading}." if heading else note


def _of_pandas(head: Any, stored_index: list[Any]) -> tuple[PreviewTable, str]:
    """Also gives the name of the columns, which a crosstab has."""
    import pandas

    from axiom_nb.values.labels import read_index

    frame = head.to_pandas().iloc[:, :_COLUMNS]
    notes = orjson.loads(head.schema.metadata.get(b"axiom_nb", b"{}"))
    labels = read_index(notes["columns"])[:_COLUMNS] if "columns" in notes else frame.columns
    match stored_index:
        case _ if "index" in notes:
            index = read_index(notes["index"])[: len(frame)]
        case [{"kind": "range", "start": start, "stop": stop, "step": step, "name": name}]:
            index = pandas.RangeIndex(start, stop, step, name=name)[: len(frame)]
        case _:
            index = frame.index
    is_row_numbers = index.names == [None] and index.equals(pandas.RangeIndex(len(index)))
    levels = [] if is_row_numbers else [index.get_level_values(n) for n in range(index.nlevels)]
    columns = [pandas.Series(each) for each in levels] + [frame.iloc[:, n] for n in range(frame.shape[1])]
    table = _table(
        [level.name for level in levels] + [_label(label, labels.nlevels) for label in labels],
        [_items(column) for column in columns],
    )
    heading = _cell(" and ".join(str(name) for name in labels.names if name is not None))
    if levels:
        table["index"] = len(levels)
    return table, heading


def _items(column: Any) -> list[object]:
    # pandas writes a column of times in one format, which has no midnights if all are dates.
    items = column.astype(str) if column.dtype.kind in "mM" else column
    return [None if is_missing else item for item, is_missing in zip(items, column.isna(), strict=True)]


def _label(label: Any, levels: int) -> object:
    if levels > 1:
        return " / ".join(text for part in label if (text := str(part)))
    return "value" if isinstance(label, str) and label == _UNNAMED_SERIES else label


def _table(labels: list[object], columns: list[list[object]]) -> PreviewTable:
    rows = [[_cell(value) for value in row] for row in zip(*columns, strict=True)]
    return {"columns": [_cell(label) for label in labels], "rows": rows}


def _cell(value: object) -> str:
    return clipped("" if value is None else str(value), _CELL_CHARS)
