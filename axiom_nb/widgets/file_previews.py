"""The beginning of a file, as text, a picture, a table or a notebook's cells. Nothing in it is ever run."""

import codecs
import re
from base64 import b64encode
from collections.abc import Iterator
from pathlib import Path

import orjson

from axiom_nb.model.limits import MIB
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.widgets.text import VALUE_CHARS, clipped, markdown_html

_NOTEBOOK_BYTES = 64 * MIB
_PICTURE_BYTES = 2 * MIB
# What all of a notebook's cells and pictures may take.
_NOTEBOOK_CHARS = 4 * MIB
_CELLS, _OUTPUTS, _ROWS, _COLUMNS = 300, 20, 20, 50
_PICTURES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".gif": "image/gif"}
_COLOUR_CODES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_MARKS = {codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}


def preview(path: Path) -> JsonObject | None:
    """None for a file that can only be downloaded. One that is not what its name says is tried as text."""
    ending, size = path.suffix.lower(), path.stat().st_size
    if ending in _PICTURES and 0 < size <= _PICTURE_BYTES:
        return _picture(_PICTURES[ending], b64encode(path.read_bytes()).decode())
    if ending == ".ipynb" and size <= _NOTEBOOK_BYTES:
        return _notebook(path) or _text(path)
    return (_table(path) if ending == ".parquet" else None) or _text(path)


def _picture(media_type: str, base64: str) -> JsonObject:
    return {"kind": "picture", "url": f"data:{media_type};base64,{base64}"}


def _text(path: Path) -> JsonObject | None:
    with path.open("rb") as file:
        head = file.read(4 * (VALUE_CHARS + 2))
    text = head.decode(_MARKS.get(head[:2], "utf-8-sig"), errors="replace")
    return None if "\0" in text else {"kind": "text", "text": clipped(text, VALUE_CHARS)}


def _table(path: Path) -> JsonObject | None:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path) as parquet:
            names, total = parquet.schema_arrow.names[:_COLUMNS], parquet.metadata.num_rows
            first = next(parquet.iter_batches(_ROWS, columns=names), None)
        columns = [[_cell(value) for value in column] for column in first.columns] if first else []
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError):
        return None
    rows = [list(row) for row in zip(*columns, strict=True)]
    return {"kind": "table", "columns": [clipped(name) for name in names], "rows": rows, "total": total}


def _cell(value: Json) -> str:
    return clipped(str(value)) if value.is_valid else ""


def _notebook(path: Path) -> JsonObject | None:
    cells, room = [], _NOTEBOOK_CHARS
    try:
        stored = orjson.loads(path.read_bytes().removeprefix(codecs.BOM_UTF8))["cells"]
        for cell in stored[:_CELLS]:
            parts = list(_parts(cell))
            if (room := room - len(orjson.dumps(parts))) < 0:
                break
            count = cell.get("execution_count")
            cells.append({"count": count if isinstance(count, int) else None, "parts": parts})
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    return {"kind": "notebook", "cells": cells, "total": len(stored)}


def _parts(cell: JsonObject) -> Iterator[JsonObject]:
    if cell["cell_type"] != "markdown":
        yield {"kind": "source", "text": _plain(cell["source"])}
    elif not any(tag.startswith("papermill-error") for tag in cell.get("metadata", {}).get("tags", ())):
        yield {"kind": "markdown", "html": markdown_html("".join(cell["source"]))}
    for output in cell.get("outputs", [])[-_OUTPUTS:]:
        data = output.get("data", {})
        if media_type := next((each for each in _PICTURES.values() if each in data), None):
            yield _picture(media_type, "".join(data[media_type]))
        elif output["output_type"] == "error":
            lines = output["traceback"] or [f"{output['ename']}: {output['evalue']}"]
            yield {"kind": "error", "text": _plain("\n".join(lines))}
        elif text := output.get("text") or data.get("text/plain"):
            yield {"kind": "text", "text": _plain(text)}


def _plain(lines: str | list[str]) -> str:
    return clipped(_COLOUR_CODES.sub("", "".join(lines)), VALUE_CHARS)
