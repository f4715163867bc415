"""Rows that are about to become events, and where each came from."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from axiom_nb.model.errors import InvalidInput

# dict comes first because it is far quicker to test for.
_MAPPINGS = (dict, Mapping)


@dataclass
class EventFile:
    # The name as it was given, and the file's path.
    name: str
    path: Path
    content: bytes
    modified_us: int
    # Identifies the file. It stays the same across a rename, and differs in every other case.
    stamp: str | None


@dataclass
class Rows:
    origin: str
    columns: Sequence[Any]
    records: Sequence[Mapping[Any, Any]]
    # The line on which each record begins, if they came from lines.
    lines: Sequence[int] = ()
    # What messages call a record's place. The default is "line" if there are lines, and otherwise "row".
    unit: str | None = None
    is_table: bool = False
    is_event_log: bool = False
    file: EventFile | None = None
    warnings: Sequence[str] = ()
    # Delimited text or a workbook, whose text may stand for numbers and booleans.
    is_sheet: bool = False
    separator: str | None = None

    def __post_init__(self) -> None:
        for name, count in Counter(self.columns).items():
            if count > 1:
                raise InvalidInput(f"{self.origin} has {count} columns named {name!r}. Rename all but one.")

    def place(self, index: int) -> str:
        if not self.lines:
            return f"{self.origin}, {self.unit or 'row'} {index + 1}"
        return f"{self.origin}, {self.unit or 'line'} {self.lines[index]}"

    def refused(self, index: int, cause: str) -> InvalidInput:
        return InvalidInput(f"{self.place(index)}: {cause}")

    def column(self, name: str) -> Any:
        """The column with that name, ignoring letter case and padding, or None."""
        if name in self.columns:
            return name
        return next((column for column in self.columns if folded(column) == folded(name)), None)


def from_records(origin: str, records: Iterable[Any], lines: Sequence[int] = ()) -> Rows:
    # Copied one by one, since a generator may yield the same dict each time.
    rows = Rows(origin, [], [dict(r) if isinstance(r, _MAPPINGS) else r for r in records], lines)
    columns: dict[Any, Any] = {}
    for index, record in enumerate(rows.records):
        if not isinstance(record, dict):
            raise rows.refused(index, f"{shown(record)} is not an event. Give an object with a type.")
        columns.update(record)
    rows.columns = list(columns)
    return rows


def folded(name: object) -> str:
    return str(name).strip().casefold()


def shown(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 80 else text[:80] + "…"
