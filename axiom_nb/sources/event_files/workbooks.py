"""Excel workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from axiom_nb.model import remedies
from axiom_nb.model.errors import InvalidInput, unknown
from axiom_nb.model.limits import MIB
from axiom_nb.sources.event_files.rows import Rows, shown
from axiom_nb.sources.event_files.tables import HEADER_WITHIN_LINES, from_cells, header_score

_SEARCHED_BYTES = 256 * MIB
# A formula with no saved result, as openpyxl writes it. One whose result is empty text has the type `str`.
_UNCALCULATED = re.compile(rb'<c r="(\w+)"(?![^<>]* t="str")[^<>]*><f[^<>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


def from_workbook(origin: str, content: bytes, expected: Collection[str], sheet: str | None) -> Rows:
    """Without `sheet`, it is the one visible sheet that has the expected columns."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet is not None and sheet not in book.sheet_names:
            missing = unknown("sheet", sheet, book.sheet_names, f"The sheets are {shown(book.sheet_names)}.")
            raise InvalidInput(f"{origin}: {missing}")
        visible = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        tables = {name: _cells(book.get_sheet_by_name(name)) for name in ([sheet] if sheet else visible)}
    except CalamineError as error:
        raise InvalidInput(f"{origin} is not a readable Excel workbook: {error}") from None
    headers = {name: _find_header(table, expected) for name, table in tables.items() if table}
    if not headers:
        return Rows(origin, [], [])
    name = max(headers, key=lambda name: headers[name][0])
    (matched, _), above = headers[name]
    # One name alone, such as `id`, may well head a column of some other table.
    rivals = [other for other, (score, _) in headers.items() if score[0] >= min(matched, 2)]
    if matched and len(rivals) > 1:
        raise InvalidInput(f"{origin} has events in the sheets {shown(rivals)}. {remedies.CHOOSE_SHEET}")
    header, *body = tables[name][above:]
    filled = ((n, cells) for n, cells in enumerate(body, above + 2) if any(cell != "" for cell in cells))
    rows = from_cells(f"{origin}, sheet {name!r}", header, filled, "row")
    if cell := _uncalculated_cell(content):
        rows.warnings = [
            f"{origin} has formulas that were never calculated, as in the cell {cell}, and they are read as "
            "empty. Open it in a spreadsheet program, and save it."
        ]
    return rows


def _uncalculated_cell(content: bytes) -> str | None:
    # Another kind of workbook is no zip file, and a sheet that was not read may be damaged.
    with suppress(zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError):
        book = zipfile.ZipFile(io.BytesIO(content))
        for part in book.infolist():
            is_sheet = part.filename.startswith("xl/worksheets/") and part.file_size < _SEARCHED_BYTES
            if is_sheet and (found := _UNCALCULATED.search(book.read(part))):
                return found[1].decode()
    return None


def _find_header(table: list[list[Any]], expected: Collection[str]) -> tuple[tuple[int, int], int]:
    """Returns the header's score, and how many rows are above it."""
    # A title that is merged across the table counts once, since names are counted as a set.
    scores = [header_score(cells, expected) for cells in table[:HEADER_WITHIN_LINES]]
    return max(scores), scores.index(max(scores))


def _cells(sheet: CalamineSheet) -> list[list[Any]]:
    table = [[_value(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    # A cell that is merged down stands for the same value in each of its rows.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in table[top + 1 : bottom + 1]:
            row[left : left + 1] = table[top][left : left + 1]
    return table


def _value(cell: Any) -> Any:
    if isinstance(cell, str):
        return cell if "\n" in cell and cell.strip() else cell.strip()
    # Excel keeps every number as a float.
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53 else cell
