"""CSV and its relatives, as spreadsheets save them and people type them."""

import csv
import io
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice

from axiom_nb.model.errors import InvalidInput
from axiom_nb.sources.rows import Rows, folded

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 50


def from_delimited(origin: str, text: str, expected: Collection[str]) -> Rows:
    # The module's own limit on a cell is far below the limit on a payload.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = io.StringIO(text, newline="").readlines()
    separator, skipped = _find_header(lines, {folded(name) for name in expected})
    found = _filled_rows(origin, lines, skipped, separator)
    _, header = next(found, (0, []))
    width = max((n + 1 for n, name in enumerate(header) if name), default=0)
    numbers, table = [], []
    for line, cells in found:
        if len(cells) < width or any(cells[len(header) :]):
            raise InvalidInput(
                f"{origin}, line {line}: the row has {len(cells)} cells and the header has {width}. "
                f"Give each column one cell, and put quotes around any that holds {separator!r}."
            )
        # Files that were joined end to end repeat their header.
        if cells != header:
            numbers.append(line)
            table.append(cells + [""] * (len(header) - len(cells)))
    if table and _is_total(table):
        raise InvalidInput(f"{origin}, line {numbers[-1]}: this is a row of totals, not an event. Remove it.")
    kept = [(name or f"column {n + 1}", n) for n, name in enumerate(header) if name or _holds_data(table, n)]
    records = [{name: cells[n] or None for name, n in kept} for cells in table]
    return Rows(origin, [name for name, _ in kept], records, numbers, is_table=True, separator=separator)


def _find_header(lines: list[str], expected: set[str]) -> tuple[str, int]:
    """The separator, and the lines above the header: the first with the most expected names."""
    best, best_score = (_SEPARATORS[0], 0), (0, 0)
    for index, line in enumerate(lines[:_HEADER_WITHIN_LINES]):
        for separator in _SEPARATORS:
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                names = {folded(cell) for cell in cells} - {""}
                if (score := (len(names & expected), min(len(names), 3))) > best_score:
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


def _is_total(table: list[list[str]]) -> bool:
    """Whether the last row is a spreadsheet's sum: labelled so, unlike any other, and with gaps."""
    *others, last = table
    labelled = last[0].lower().rstrip(":") in ("total", "totals", "grand total", "sum")
    return labelled and bool(others) and "" in last and all(row[0] != last[0] for row in others)


def _holds_data(table: list[list[str]], column: int) -> bool:
    """Whether a column with no name is more than a margin or the row numbers that pandas writes."""
    cells = [row[column] for row in table]
    return any(cells) and cells != [str(n) for n in range(len(cells))]
