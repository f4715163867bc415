"""A view's table as plain text."""

import re
from html.parser import HTMLParser

from axiom_nb.widgets.text import clipped

_CELL_CHARS = 60
# A terminal would obey control characters.
_GAPS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


class _Rows(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        # Whether each is a table's, and its cells. A paragraph has one.
        self.rows: list[tuple[bool, list[str]]] = [(False, [""])]

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in ("tr", "p"):
            self.rows.append((True, []) if tag == "tr" else (False, [""]))
        elif tag in ("th", "td"):
            self.rows[-1][1].append("")

    def handle_data(self, data: str) -> None:
        if cells := self.rows[-1][1]:
            cells[-1] = _GAPS.sub(" ", cells[-1] + data)


def plain_text(html: str) -> str:
    parser = _Rows()
    parser.feed(html)
    widths: dict[int, int] = {}
    for cells in (cells for in_table, cells in parser.rows if in_table):
        for column, cell in enumerate(cells):
            cells[column] = clipped(cell, _CELL_CHARS)
            widths[column] = max(widths.get(column, 0), len(cells[column]))
    lines = (
        "  ".join(cell.ljust(widths.get(column, 0)) for column, cell in enumerate(cells)).rstrip()
        for _, cells in parser.rows
    )
    return "\n".join(filter(None, lines))
