"""A notebook's cells as text and pictures. Nothing in it is ever run."""

import codecs
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import orjson

from axiom_nb.model.limits import MIB
from axiom_nb.model.values import JsonObject
from axiom_nb.widgets.text import VALUE_CHARS, ends, markdown_html, plain

_NOTEBOOK_BYTES = 64 * MIB
# What all of its cells and pictures may take.
_SHOWN_BYTES = 4 * MIB
_CELLS, _OUTPUTS = 300, 20
_UNREADABLE = (OSError, ValueError, LookupError, TypeError, AttributeError)
_PICTURES = ("image/png", "image/jpeg", "image/gif")


def notebook_preview(path: Path, running: int | None = None) -> JsonObject | None:
    """None unless it is a notebook that can be read. `running` is the number of a cell to mark."""
    if path.suffix.lower() != ".ipynb" or path.stat().st_size > _NOTEBOOK_BYTES:
        return None
    cells, room = [], _SHOWN_BYTES
    try:
        stored = _cells_of(path)
        for cell in stored[:_CELLS]:
            parts = list(_parts(cell))
            if (room := room - len(orjson.dumps(parts))) < 0:
                break
            count = cell.get("execution_count")
            cells.append({"count": count if isinstance(count, int) else None, "parts": parts})
            if running and cell.get("id") == f"cell-{running}":
                cells[-1]["running"] = True
    except _UNREADABLE:
        return None
    note = f"The first {len(cells):,} of {len(stored):,} cells. Download it for the rest."
    return {"cells": cells, "note": note if len(cells) < len(stored) else None}


def running_cell(path: Path, number: int) -> list[JsonObject]:
    """The source of one cell of an executed copy, and its newest picture. The log has what it prints."""
    with suppress(*_UNREADABLE):
        for cell in _cells_of(path) if path.stat().st_size <= _NOTEBOOK_BYTES else ():
            if cell.get("id") == f"cell-{number}":
                source, *outputs = _parts(cell)
                parts = [source, *[part for part in outputs if part["kind"] == "picture"][-1:]]
                return parts if len(orjson.dumps(parts)) <= _SHOWN_BYTES else parts[:1]
    return []


def _cells_of(path: Path) -> list[JsonObject]:
    cells: list[JsonObject] = orjson.loads(path.read_bytes().removeprefix(codecs.BOM_UTF8))["cells"]
    return cells


def _parts(cell: JsonObject) -> Iterator[JsonObject]:
    if cell["cell_type"] != "markdown":
        yield {"kind": "source", "text": _plain(cell["source"])}
    elif not any(tag.startswith("papermill-error") for tag in cell.get("metadata", {}).get("tags", ())):
        yield {"kind": "markdown", "html": markdown_html("".join(cell["source"]))}
    for output in list(_merged(cell.get("outputs", [])))[-_OUTPUTS:]:
        data = output.get("data", {})
        if media_type := next((each for each in _PICTURES if each in data), None):
            yield {"kind": "picture", "url": f"data:{media_type};base64,{''.join(data[media_type])}"}
        elif output["output_type"] == "error":
            lines = output["traceback"] or [f"{output['ename']}: {output['evalue']}"]
            yield {"kind": "error", "text": _plain("\n".join(lines))}
        elif text := output.get("text") or data.get("text/plain"):
            yield {"kind": "text", "text": _plain(text)}


def _merged(outputs: list[JsonObject]) -> Iterator[JsonObject]:
    """What a cell prints over time is one text, though each flush is an output."""
    for is_printed, group in groupby(outputs, lambda output: output["output_type"] == "stream"):
        if is_printed:
            yield {"output_type": "stream", "text": ["".join(output["text"]) for output in group]}
        else:
            yield from group


def _plain(lines: str | list[str]) -> str:
    return ends(plain("".join(lines)), VALUE_CHARS)
