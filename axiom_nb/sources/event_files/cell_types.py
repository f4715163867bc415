"""Gives the text in a sheet its numbers and booleans, where a whole column plainly is one."""

import re
from collections.abc import Collection, Iterator, Mapping
from decimal import Decimal

from axiom_nb.model.values import Json
from axiom_nb.sources.event_files.rows import Rows, shown

# What each cell of a column stands for.
Reading = Mapping[str, Json]

_BOOLEANS = {"true": True, "false": False}
_MISSING = dict.fromkeys(["NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "\\N"])
_GROUPING = {".": ", '\u2019\u00a0\u202f", ",": ". '\u2019\u00a0\u202f"}
# No leading zero or plus sign, as codes and telephone numbers have; and `12E3` is more likely a code.
_NUMBER = {
    mark: re.compile(
        rf"[-\u2212]?(0|[1-9][0-9]{{0,19}}|[1-9][0-9]{{0,2}}([{grouping}][0-9]{{3}}){{1,6}}|(?=[{mark}][0-9]))"
        rf"([{mark}][0-9]{{1,30}}([eE][-+]?[0-9]{{1,3}})?|[eE][-+][0-9]{{1,3}})?"
    )
    for mark, grouping in _GROUPING.items()
}
# What people and spreadsheets put in a column of amounts: `$5`, `(3.25)`, `3.25-`, `12%`, `#DIV/0!`, `inf`.
_AMOUNT = re.compile(
    r"[-(]?[$€£¥]? ?-?\d[\d.,\uff0e\s]*[$€£¥%]?[-)]?|#[A-Z/0]+[!?]|-?inf(inity)?", re.IGNORECASE
)
_CODE = re.compile(r"[0-9 ]+|[0-9.]+\.[0-9]+\.[0-9]+")
_TO_PYTHON = {
    mark: str.maketrans({**dict.fromkeys(grouping), mark: ".", "\u2212": "-"})
    for mark, grouping in _GROUPING.items()
}


def column_readings(rows: Rows, columns: Collection[str]) -> dict[str, Reading]:
    """A reading for each of the columns that is not text."""
    readings: dict[str, Reading] = {}
    numbers: dict[str, dict[str, Reading]] = {}
    for column in columns:
        cells, kinds = _text_cells(rows, column)
        if (cells or kinds) and kinds <= {bool} and all(cell.lower() in _BOOLEANS for cell in cells):
            readings[column] = {cell: _BOOLEANS[cell.lower()] for cell in cells}
        elif kinds and kinds <= {int, float} and not cells:
            readings[column] = {}
        elif (
            cells
            and kinds <= {int, float}
            and (by_mark := {mark: read for mark in _NUMBER if (read := _numbers(cells, mark))})
        ):
            numbers[column] = by_mark
    # The decimal marks that some column proves to be in use.
    proved = {
        mark
        for by_mark in numbers.values()
        for mark, reading in by_mark.items()
        if len(by_mark) == 1 and any(mark in cell for cell in reading)
    }
    if rows.separator == "," and "." in proved:
        proved = {"."}
    for column, by_mark in numbers.items():
        if len(by_mark) > 1:
            readings[column] = _settled(rows, column, by_mark, proved)
        # Otherwise it is something like `1,2` or `10.100.200.250`.
        elif "." in by_mark or "," in proved:
            [readings[column]] = by_mark.values()
    return {column: {**reading, **_MISSING} for column, reading in readings.items()}


def spoiled_columns(rows: Rows, columns: Collection[str]) -> Iterator[str]:
    """A warning for each of these text columns that was probably meant to hold numbers."""
    for column in columns:
        cells, kinds = _text_cells(rows, column)
        odd = {cell for cell in cells if not any(number.fullmatch(cell) for number in _NUMBER.values())}
        amounts = all(_AMOUNT.fullmatch(cell) for cell in odd) and not any(map(_CODE.fullmatch, odd))
        fractions = len(odd) * 2 <= len(cells) and any("." in cell for cell in cells - odd)
        if odd and (amounts or fractions or kinds & {int, float}):
            index, cell = next((n, r[column]) for n, r in enumerate(rows.records) if r[column] in odd)
            yield (
                f"{rows.place(index)}: {shown(cell)} is not a plain number, so the text in the column "
                f"{column!r} stays text. If it should hold numbers, write each as 1250.5 or -3."
            )


def _text_cells(rows: Rows, column: str) -> tuple[set[str], set[type]]:
    """The column's text, and the types of its other cells, which only a workbook has."""
    cells = {record[column] for record in rows.records} - {None, *_MISSING}
    text = {cell for cell in cells if isinstance(cell, str)}
    return text, {type(cell) for cell in cells - text}


def _numbers(cells: Collection[str], mark: str) -> Reading | None:
    """The cells as numbers with that decimal mark, if they all are numbers and none would lose a digit."""
    # Digits in groups of three, with no fraction anywhere, may be telephone numbers.
    if any(" " in cell for cell in cells) and not any(mark in cell for cell in cells):
        return None
    reading: dict[str, float] = {}
    for cell in cells:
        if not _NUMBER[mark].fullmatch(cell):
            return None
        text = cell.translate(_TO_PYTHON[mark])
        whole = text.lstrip("-").isdigit()
        reading[cell] = number = int(text) if whole else float(text)
        if abs(number) >= 2**63 if whole else Decimal(repr(number)) != Decimal(text):
            return None
    return reading


def _settled(rows: Rows, column: str, by_mark: dict[str, Reading], proved: set[str]) -> Reading:
    """Chooses the decimal mark of a column that reads with either."""
    point, comma = by_mark["."], by_mark[","]
    if len(proved) == 1:
        return by_mark[min(proved)]
    if point == comma or (rows.separator != ";" and not any("," in cell for cell in point)):
        return point
    cells = enumerate(record[column] for record in rows.records)
    index, cell = next((n, cell) for n, cell in cells if point.get(cell) != comma.get(cell))
    low, high = sorted([point[cell], comma[cell]], key=abs)
    raise rows.refused(
        index,
        f"{cell!r} in the column {column!r} could be {low} or {high}, and no other cell settles it. "
        f"Write it as {high} or as {low:.4f}.",
    )
