"""Finds the table among a sheet's cells or a text's lines, as spreadsheets save it and people type it."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from axiom_nb.model.errors import InvalidInput
from axiom_nb.sources.event_files.rows import Rows, folded

HEADER_WITHIN_LINES = 50


def header_score(cells: Iterable[Any], expected: Collection[str]) -> tuple[int, int]:
    """The header is the first line with the highest score."""
    names = {folded(cell) for cell in cells} - {""}
    return len(names & {folded(name) for name in expected}), min(len(names), 3)


def from_cells(
    origin: str, header: Sequence[Any], body: Iterable[tuple[int, list[Any]]], unit: str = "line"
) -> Rows:
    """`body` has each row that is not empty, after its number. An empty cell is empty text."""
    numbers, table = [], []
    for number, cells in body:
        # Files that were joined end to end repeat their header.
        if cells != header:
            numbers.append(number)
            table.append(cells + [""] * (len(header) - len(cells)))
    if table and _is_total(table):
        raise InvalidInput(
            f"{origin}, {unit} {numbers[-1]}: this is a row of totals, not an event. Remove it."
        )
    kept = [
        (str(name) or f"column {n + 1}", n)
        for n, name in enumerate(header)
        if name != "" or _holds_data(table, n)
    ]
    records = [{name: None if cells[n] == "" else cells[n] for name, n in kept} for cells in table]
    return Rows(origin, [name for name, _ in kept], records, numbers, unit, is_table=True, is_sheet=True)


def _is_total(table: list[list[Any]]) -> bool:
    """Whether the last row is a spreadsheet's sum: labelled so, unlike any other, and with gaps."""
    *others, last = table
    first = next(n for n in range(len(last)) if any(row[n] != "" for row in table))
    labelled = folded(last[first]).rstrip(":") in ("total", "totals", "grand total", "sum")
    return (
        labelled and bool(others) and "" in last[first:] and all(row[first] != last[first] for row in others)
    )


def _holds_data(table: list[list[Any]], column: int) -> bool:
    """Whether a column with no name is more than a margin or the row numbers that pandas writes."""
    cells = [str(row[column]) for row in table]
    return any(cells) and cells != [str(n) for n in range(len(cells))]
