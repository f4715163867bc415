"""CSV and its relatives, as spreadsheets save them and people type them."""

import csv
import io
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice

from axiom_nb.model.errors import InvalidInput
from axiom_nb.sources.event_files.rows import Rows
from axiom_nb.sources.event_files.tables import HEADER_WITHIN_LINES, from_cells, header_score

_SEPARATORS = ",;\t|"


def from_delimited(origin: str, text: str, expected: Collection[str]) -> Rows:
    # The module's own limit on a cell is far below the limit on a payload.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = io.StringIO(text, newline="").readlines()
    separator, skipped = _find_header(lines, expected)
    found = _filled_rows(origin, lines, skipped, separator)
    _, header = next(found, (0, []))
    rows = from_cells(origin, header, _of_full_width(origin, header, found, separator))
    rows.separator = separator
    return rows


def _of_full_width(
    origin: str, header: list[str], found: Iterator[tuple[int, list[str]]], separator: str
) -> Iterator[tuple[int, list[str]]]:
    width = max((n + 1 for n, name in enumerate(header) if name), default=0)
    for line, cells in found:
        if len(cells) < width or any(cells[len(header) :]):
            raise InvalidInput(
                f"{origin}, line {line}: the row has {len(cells)} cells and the header has {width}. "
                f"Give each column one cell, and put quotes around any that holds {separator!r}."
            )
        yield line, cells


def _find_header(lines: list[str], expected: Collection[str]) -> tuple[str, int]:
    """The separator, and the lines above the header: the first with the most expected names."""
    best, best_score = (_SEPARATORS[0], 0), (0, 0)
    for index, line in enumerate(lines[:HEADER_WITHIN_LINES]):
        for separator in _SEPARATORS:
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                if (score := header_score(cells, expected)) > best_score:
                    best, best_score = (separator, index), score
    return best


def _filled_rows(
    origin: str, lines: list[str], skipped: int, separator: str
) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with the line on which it begins."""
    reader = csv.reader(islice(lines, skipped, None), delimiter=separator, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for row in reader:
            if any(cells := [cell if "\n" in cell and cell.strip() else cell.strip() for cell in row]):
                yield line, cells
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InvalidInput(
            f"{origin}, line {line}: the quotes are not balanced ({error}). "
            'Put quotes around the whole cell, and write a quote inside it as "".'
        ) from None
