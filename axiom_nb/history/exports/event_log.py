"""An event log for process mining: each run is a case, and each step that happened an activity."""

import csv
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

from axiom_nb.model.errors import InvalidInput, require_choice
from axiom_nb.services.results import Result

_CASE = "case:"
# A spreadsheet treats a cell that begins with one of these as a formula.
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_XES_HEAD = """<?xml version="1.0" encoding="UTF-8"?>
<log xes.version="1849-2016" xmlns="http://www.xes-standard.org/">
<extension name="Concept" prefix="concept" uri="http://www.xes-standard.org/concept.xesext"/>
<extension name="Time" prefix="time" uri="http://www.xes-standard.org/time.xesext"/>
<extension name="Organizational" prefix="org" uri="http://www.xes-standard.org/org.xesext"/>
<classifier name="Activity" keys="concept:name"/>
"""


def write_event_log(path: Path, pages: Iterator[Result]) -> None:
    """Writes the whole file or nothing. `pages` has at least one page, which gives the columns."""
    require_choice("An event log's extension", path.suffix.lower(), _WRITERS)
    try:
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as folder:
            _WRITERS[path.suffix.lower()](draft := Path(folder, path.name), next(pages), pages)
            draft.replace(path)
    except OSError as error:
        raise InvalidInput(f"{path} cannot be written: {error.strerror}.") from None


def _parquet(path: Path, first: Result, rest: Iterator[Result]) -> None:
    from pyarrow.parquet import ParquetWriter

    with ParquetWriter(path, first.arrow().schema) as writer:
        writer.write_table(first.arrow())
        for page in rest:
            writer.write_table(page.arrow())


def _csv(path: Path, first: Result, rest: Iterator[Result]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(first.columns)
        writer.writerows(map(_cell, row) for row in _rows(first, rest))


def _xes(path: Path, first: Result, rest: Iterator[Result]) -> None:
    of_case = [name.removeprefix(_CASE) for name in first.columns if name.startswith(_CASE)]
    of_event = first.columns[len(of_case) :]
    with path.open("w", encoding="utf-8") as file:
        file.write(_XES_HEAD)
        for case, rows in groupby(_rows(first, rest), itemgetter(slice(len(of_case)))):
            file.write(f"<trace>{_attributes(of_case, case)}\n")
            file.writelines(f"<event>{_attributes(of_event, row[len(case) :])}</event>\n" for row in rows)
            file.write("</trace>\n")
        file.write("</log>\n")


def _rows(first: Result, rest: Iterator[Result]) -> Iterator[tuple[Any, ...]]:
    yield from first
    for page in rest:
        yield from page


def _cell(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat(timespec="microseconds")
    return f"'{value}" if value and _FORMULA.match(value) else value


def _attributes(keys: list[str], values: Iterable[Any]) -> str:
    return "".join(
        f'<date key="{key}" value="{_cell(value)}"/>'
        if isinstance(value, datetime)
        else f'<string key="{key}" value={quoteattr(_NOT_XML.sub(" ", value))}/>'
        for key, value in zip(keys, values, strict=True)
        if value is not None
    )


_WRITERS: dict[str, Callable[[Path, Result, Iterator[Result]], None]] = {
    ".csv": _csv,
    ".xes": _xes,
    ".parquet": _parquet,
}
