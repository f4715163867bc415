"""A notebook's cells as text and pictures. Nothing in it is ever run."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import TypedDict

import msgspec
import orjson

from axiom_nb.model.limits import MIB
from axiom_nb.model.values import JsonObject
from axiom_nb.services.read_models import ReadModel
from axiom_nb.widgets.text import VALUE_CHARS, ends, markdown_html, plain

_NOTEBOOK_BYTES = 64 * MIB
# The most that all of a notebook's cells and pictures may take, and the most for one output in HTML.
SHOWN_BYTES, _HTML_CHARS = 4 * MIB, 500_000
_CELLS, _OUTPUTS = 300, 20
_UNREADABLE = (OSError, ValueError, LookupError, TypeError, AttributeError)
_PICTURES = ("image/png", "image/jpeg", "image/gif")
# The text of an object that has only HTML to show, such as a styled table.
_BARE_REPR = re.compile(r"<[\w.]+( object)?( at 0x[0-9a-fA-F]+)?>|")


class _Part(msgspec.Struct, tag_field="kind"):
    pass


class SourcePart(_Part, tag="source"):
    text: str


class TextPart(_Part, tag="text"):
    text: str


class ErrorPart(_Part, tag="error"):
    text: str


class MarkdownPart(_Part, tag="markdown"):
    html: str


class PicturePart(_Part, tag="picture"):
    url: str


class HtmlPart(_Part, tag="html"):
    """A user's own HTML. The front end shows it in a frame that runs no script and loads nothing."""

    html: str


CellPart = SourcePart | TextPart | ErrorPart | MarkdownPart | PicturePart | HtmlPart


class ShownCell(ReadModel):
    count: int | None
    parts: list[CellPart]
    running: bool = False


class NotebookPreview(TypedDict):
    cells: list[ShownCell]
    # It says how many cells were left out.
    note: str | None


def notebook_preview(path: Path, running: int | None = None) -> NotebookPreview | None:
    """None unless it is a notebook that can be read. `running` is the number of a cell to mark."""
    if path.suffix.lower() != ".ipynb" or (stored := read_cells(path)) is None:
        return None
    cells, room = [], SHOWN_BYTES
    try:
        for cell in stored[:_CELLS]:
            if (room := room - _size(parts := list(_parts(cell)))) < 0:
                break
            count = cell.get("execution_count")
            is_running = bool(running) and cell.get("id") == f"cell-{running}"
            cells.append(ShownCell(count if isinstance(count, int) else None, parts, is_running))
    except _UNREADABLE:
        return None
    note = f"The first {len(cells):,} of {len(stored):,} cells. Download it for the rest."
    return NotebookPreview(cells=cells, note=note if len(cells) < len(stored) else None)


def running_cell(path: Path, number: int) -> list[CellPart]:
    """The source of one cell of an executed copy, and its newest picture. The log has what it prints."""
    cell = next((each for each in read_cells(path) or () if each.get("id") == f"cell-{number}"), None)
    parts = parts_of(cell) if cell else []
    return [*parts[:1], *[part for part in parts if isinstance(part, PicturePart)][-1:]]


def parts_of(cell: JsonObject) -> list[CellPart]:
    """A cell's source, and as many of its last outputs as there is room for."""
    with suppress(*_UNREADABLE):
        source, *outputs = _parts(cell)
        while _size(outputs) > SHOWN_BYTES:
            del outputs[0]
        return [source, *outputs]
    return []


def read_cells(path: Path) -> list[JsonObject] | None:
    """None if the file is too large, or is no notebook."""
    with suppress(*_UNREADABLE):
        if path.stat().st_size <= _NOTEBOOK_BYTES:
            return list(orjson.loads(path.read_bytes().removeprefix(codecs.BOM_UTF8))["cells"])
    return None


def _size(parts: list[CellPart]) -> int:
    return len(msgspec.json.encode(parts))


def _parts(cell: JsonObject) -> Iterator[CellPart]:
    if cell["cell_type"] != "markdown":
        yield SourcePart(_plain(cell["source"]))
    elif not any(tag.startswith("papermill-error") for tag in cell.get("metadata", {}).get("tags", ())):
        yield MarkdownPart(markdown_html("".join(cell["source"])))
    for output in list(_merged(cell.get("outputs", [])))[-_OUTPUTS:]:
        if part := _output_part(output):
            yield part


def _output_part(output: JsonObject) -> CellPart | None:
    data = output.get("data", {})
    if media_type := next((each for each in _PICTURES if each in data), None):
        return PicturePart(f"data:{media_type};base64,{''.join(data[media_type])}")
    if output["output_type"] == "error":
        return ErrorPart(_plain("\n".join(output["traceback"] or [f"{output['ename']}: {output['evalue']}"])))
    text = "".join(output.get("text") or data.get("text/plain") or "")
    if _BARE_REPR.fullmatch(text):
        if "text/markdown" in data:
            return MarkdownPart(markdown_html("".join(data["text/markdown"])))
        if html := "".join(data.get("text/html") or data.get("image/svg+xml") or ""):
            too_large = "This output is too large to show here. Download the notebook to see it."
            return HtmlPart(html) if len(html) <= _HTML_CHARS else TextPart(too_large)
    return TextPart(_plain(text)) if text else None


def _merged(outputs: list[JsonObject]) -> Iterator[JsonObject]:
    """Joins what a cell has printed into one text. The kernel sends an output for each flush."""
    for is_printed, group in groupby(outputs, lambda output: output["output_type"] == "stream"):
        if is_printed:
            yield {"output_type": "stream", "text": ["".join(output["text"]) for output in group]}
        else:
            yield from group


def _plain(lines: str | list[str]) -> str:
    return ends(plain("".join(lines)), VALUE_CHARS)
