"""Reads rows from each kind of thing that can hold events."""

import gzip
import io
import json
import os
import re
import sys
import zlib
from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal
from pathlib import PurePath
from typing import Any

from axiom_nb.model.errors import InvalidInput, LimitExceeded, require_path
from axiom_nb.model.limits import MIB
from axiom_nb.sources.event_files.delimited import from_delimited
from axiom_nb.sources.event_files.rows import EventFile, Rows, from_records, shown
from axiom_nb.sources.event_files.xes import from_xes

_JSON_START = re.compile(r"\s*(\{|\[\s*[{\]])")
_XML_START = re.compile(rb"(\xef\xbb\xbf)?\s*<(\?xml|!--|log\b)")
_NOT_BLANK = re.compile(r"\S")
# Of .xlsx and .ods, and of .xls.
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_GZIP_START = b"\x1f\x8b"
_UNPACKED_BYTES = 1024 * MIB


def read_rows(events: Any, expected: Collection[str], sheet: str | None = None) -> Rows:
    """`expected` holds the names that mark a header."""
    file = _opened(events) if isinstance(events, str | os.PathLike) else None
    if file and file.content.startswith(_WORKBOOK_STARTS):
        from axiom_nb.sources.event_files.workbooks import from_workbook

        rows = from_workbook(file.name, file.content, expected, sheet)
    elif sheet is not None:
        raise InvalidInput(f"Only an Excel workbook has sheets. Leave out the sheet {sheet!r}.")
    else:
        rows = _from_file(file.name, file.content, expected) if file else _from_memory(events)
    rows.file = file
    return rows


def _from_memory(events: Any) -> Rows:
    if "pandas" in sys.modules and isinstance(events, sys.modules["pandas"].DataFrame):
        return _from_frame(events)
    if hasattr(events, "arrow"):
        return _from_arrow("The query result", events.arrow())
    if hasattr(events, "__arrow_c_stream__"):
        return _from_arrow("The table", events)
    if isinstance(events, Mapping | bytes) or not isinstance(events, Iterable):
        raise InvalidInput(
            "Events are a list of dicts, a DataFrame, a query result, or the path of a CSV, Excel, "
            f"JSON Lines, Parquet or XES file, not {shown(events)}."
        )
    return from_records("The events", events)


def _opened(given: str | os.PathLike[str]) -> EventFile:
    path = require_path(given)
    try:
        with path.open("rb") as opened:
            content, status = opened.read(), os.fstat(opened.fileno())
    except (OSError, ValueError) as error:
        raise InvalidInput(f"{path} cannot be read: {getattr(error, 'strerror', error)}.") from None
    if content.startswith(_GZIP_START):
        content = _unpacked(str(path), content)
    modified_us = status.st_mtime_ns // 1000
    # Stored files with the same content share one copy, and differ in their names.
    if isinstance(name := getattr(given, "name", None), str) and name != path.name:
        return EventFile(name, path.resolve() / name, content, modified_us, None)
    return EventFile(str(path), path.resolve(), content, modified_us, f"{status.st_ino}:{status.st_mtime_ns}")


def _unpacked(origin: str, content: bytes) -> bytes:
    parts, size = [], 0
    try:
        with gzip.open(io.BytesIO(content)) as packed:
            while part := packed.read(MIB):
                parts.append(part)
                if (size := size + len(part)) > _UNPACKED_BYTES:
                    raise LimitExceeded(f"{origin} unpacks to more than {_UNPACKED_BYTES:,} bytes. Split it.")
    except (OSError, EOFError, zlib.error) as error:
        raise InvalidInput(f"{origin} is not a readable gzip file: {error}.") from None
    return b"".join(parts)


def _from_file(origin: str, content: bytes, expected: Collection[str]) -> Rows:
    suffix = PurePath(origin.lower().removesuffix(".gz")).suffix
    if content.startswith(b"PAR1") or suffix == ".parquet":
        return _from_parquet(origin, content)
    if _XML_START.match(content) or suffix == ".xes":
        return from_xes(origin, content)
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InvalidInput(
            f"{origin}, line {line}: this is not UTF-8 text. Save it as CSV UTF-8, Excel or Parquet."
        ) from None
    if _JSON_START.match(text) or suffix in (".json", ".jsonl", ".ndjson"):
        return _from_json(origin, text)
    return from_delimited(origin, text, expected)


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
