"""Gives each cell one number, its place in the author's notebook, wherever the cell is named."""

import re
from typing import Any

_FRAME = re.compile(r"((?:Cell|Input)(?: |\x1b\[[0-9;]*m)+In ?\[)(\d+)(\])")


def number_of(cell: Any) -> int | None:
    """None for a cell that was added to set the parameters."""
    return int(cell["id"].removeprefix("cell-")) if cell["id"].startswith("cell-") else None


class Numbering:
    """A kernel counts the cells that it runs, which leaves out Markdown and takes in the parameters."""

    def __init__(self) -> None:
        self._numbers: dict[int, int | None] = {}
        self._last: Any = None

    def add_finished(self, cells: list[Any]) -> None:
        """For the cells that an earlier kernel ran, from whose count this kernel goes on."""
        self._numbers |= {count: number_of(cell) for count, cell in enumerate(cells, 1)}

    def apply(self, cell: Any) -> None:
        """Renumbers a cell that has just run, and its outputs."""
        if cell is self._last or cell.get("execution_count") is None:
            return
        self._last, self._numbers[cell["execution_count"]] = cell, number_of(cell)
        cell["execution_count"] = number_of(cell)
        for output in cell["outputs"]:
            if "execution_count" in output:
                output["execution_count"] = number_of(cell)
            if "traceback" in output:
                output["traceback"] = [_FRAME.sub(self._renumbered, line) for line in output["traceback"]]

    def _renumbered(self, frame: re.Match[str]) -> str:
        return f"{frame[1]}{self._numbers.get(int(frame[2]), frame[2]) or 'parameters'}{frame[3]}"
