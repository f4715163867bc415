"""Reads rows from each kind of thing that can hold events."""

import json
import os
import re
import sys
from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

from axiom_nb.model.errors import InvalidInput, require_path
from axiom_nb.sources.delimited import from_delimited
from axiom_nb.sources.rows import Rows, from_records, shown

_JSON_START = re.compile(r"\s*(\{|\[\s*[{\]])")
_NOT_BLANK = re.compile(r"\S")


def read_rows(events: Any, expected: Collection[str]) -> Rows:
    """`expected` holds the names that mark a header."""
    if isinstance(events, str | os.PathLike):
        rows = _from_file(require_path(events), expected)
        rows.is_file = True
        return rows
    if "pandas" in sys.modules and isinstance(events, sys.modules["pandas"].DataFrame):
        return _from_frame(events)
    if hasattr(events, "arrow"):
        return _from_arrow("The query result", events.arrow())
    if hasattr(events, "__arrow_c_stream__"):
        return _from_arrow("The table", events)
    if isinstance(events, Mapping | bytes) or not isinstance(events, Iterable):
        raise InvalidInput(
            "Events are a list of dicts, a DataFrame, a query result, or the path of a CSV, JSON Lines or "
            f"Parquet file, not {shown(events)}."
        )
    return from_records("The events", events)


def _from_file(path: Path, expected: Collection[str]) -> Rows:
    try:
        content = path.read_bytes()
    except (OSError, ValueError) as error:
        raise InvalidInput(f"{path} cannot be read: {getattr(error, 'strerror', error)}.") from None
    if content.startswith(b"PAR1") or path.suffix.lower() == ".parquet":
        return _from_parquet(str(path), content)
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InvalidInput(
            f"{path}, line {line}: this is not UTF-8 text. Save it as CSV UTF-8, JSON Lines or Parquet."
        ) from None
    if _JSON_START.match(text) or path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        return _from_json(str(path), text)
    return from_delimited(str(path), text, expected)


def _from_json(origin: str, text: str) -> Rows:
    """One value after another, or one array. The standard decoder keeps long integers and takes NaN."""
    decoder = json.JSONDecoder()
    records, lines = [], []
    line, start, end = 1, 0, 0
    while found := _NOT_BLANK.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            record, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            cause = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
            raise InvalidInput(f"{origin}, line {line}: this is not valid JSON ({cause}).") from None
        except (RecursionError, ValueError):
            cause = "this JSON is nested too deeply, or has a number of thousands of digits"
            raise InvalidInput(f"{origin}, line {line}: {cause}.") from None
        records.append(record)
        lines.append(line)
    if len(records) == 1 and isinstance(records[0], list):
        return from_records(origin, records[0])
    return from_records(origin, records, lines)


def _from_frame(frame: Any) -> Rows:
    if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(named)
    columns = list(frame.columns)
    cells = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return Rows("The DataFrame", columns, [dict(zip(columns, r, strict=True)) for r in cells], is_table=True)


def _from_parquet(origin: str, content: bytes) -> Rows:
    import pyarrow
    from pyarrow import parquet

    try:
        table = parquet.ParquetFile(pyarrow.BufferReader(content)).read()
    except (pyarrow.ArrowException, OSError) as error:
        raise InvalidInput(f"{origin} is not a readable Parquet file: {error}") from None
    # pandas saves an unnamed index under this name.
    unnamed = [name for name in table.column_names if name.startswith("__index_level_")]
    return _from_arrow(origin, table.drop_columns(unnamed))


def _from_arrow(origin: str, source: Any) -> Rows:
    import pyarrow

    try:
        table = pyarrow.table(source)
        records = table.to_pylist(maps_as_pydicts="strict")
    except (pyarrow.ArrowException, ValueError, TypeError, OverflowError, KeyError) as error:
        raise InvalidInput(f"{origin} cannot be read as rows: {error}") from None
    rows = Rows(origin, table.column_names, records, is_table=True)
    for name in (field.name for field in table.schema if pyarrow.types.is_decimal(field.type)):
        for record in records:
            record[name] = _as_number(record[name])
    return rows


def _as_number(value: Decimal | None) -> Decimal | float | None:
    """SQL's decimals are numbers, unless that would lose digits."""
    if value is None or Decimal(repr(float(value))) != value:
        return value
    return int(value) if value == int(value) and abs(value) < 2**63 else float(value)
