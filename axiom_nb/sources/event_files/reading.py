"""Events in bulk, from dicts, tables and files. One bad row refuses them all."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import orjson

from axiom_nb.model.data.plain import to_plain
from axiom_nb.model.errors import AxiomWarning, InvalidInput, plain_text, require_text, unknown
from axiom_nb.model.events import NewEvent
from axiom_nb.model.limits import Limits
from axiom_nb.model.values import Json
from axiom_nb.sources.event_files.cell_types import column_readings, spoiled_columns
from axiom_nb.sources.event_files.file_ids import (
    FileRows,
    IngestedFiles,
    cells_as_content,
    content_id,
    digest,
)
from axiom_nb.sources.event_files.formats import read_rows
from axiom_nb.sources.event_files.rows import EventFile, Rows, folded, shown
from axiom_nb.sources.event_files.time_column import read_times
from axiom_nb.sources.event_files.xes import XES_COLUMNS

_DEFAULT_SOURCE = "emit"
_ROWS_PER_REPORT = 10_000
# Stands for a column that is absent; no record has it as a key.
_ABSENT = object()


def read_events(
    events: Any,
    *,
    type: str = "type",
    ref: str | None = "ref",
    id: str | None = "id",
    time: str | None = "time",
    source: str | None = None,
    sheet: str | None = None,
    limits: Limits,
    ingested: IngestedFiles | None = None,
    progress: Callable[[int], None] | None = None,
    warn: Callable[[str], object] = lambda message: warnings.warn(message, AxiomWarning, stacklevel=2),
) -> list[NewEvent]:
    """The keywords name columns, and None means that there is none. `progress` gets the count read so far.

    Without `ingested`, the ids that a file's rows get tell them only from that file's other rows.
    """
    source = _DEFAULT_SOURCE if source is None else plain_text("source", source)
    names = {"type": require_text("type", type), "ref": ref, "id": id, "time": time}
    named = {part: name for part, name in names.items() if name is not None}
    sheet = None if sheet is None else require_text("sheet", sheet)
    rows = read_rows(events, [*named.values(), *XES_COLUMNS.values()], sheet)
    if not rows.columns and not rows.records:
        return []
    reader = _Reader(rows, named, source, limits)
    read = []
    for index, (record, instant) in enumerate(zip(rows.records, reader.times(), strict=True)):
        try:
            read.append(reader.event(index, record, instant))
        except InvalidInput as error:
            raise error.__class__(f"{rows.place(index)}: {error}") from None
        if progress and (len(read) % _ROWS_PER_REPORT == 0 or len(read) == len(rows.records)):
            progress(len(read))
    for message in (*rows.warnings, *reader.warnings()):
        warn(message)
    if rows.file and ingested:
        ingested.identify(reader.file_rows(rows.file, read, sheet))
    return read


class _Reader:
    def __init__(self, rows: Rows, named: dict[str, str], source: str, limits: Limits) -> None:
        self._rows, self._source, self._limits = rows, source, limits
        self._columns = _find_columns(rows, named)
        self._taken = set(self._columns.values())
        self._others = [column for column in rows.columns if column not in self._taken]
        self._readings = column_readings(rows, self._others) if rows.is_sheet else {}
        self._without_id: list[int] = []

    def warnings(self) -> Iterable[str]:
        as_text = [column for column in self._others if column not in self._readings]
        return spoiled_columns(self._rows, as_text) if self._rows.is_sheet else ()

    def file_rows(self, file: EventFile, events: list[NewEvent], sheet: str | None) -> FileRows:
        def id_if_moved(index: int, position: int) -> str:
            return self._content_id(position, self._rows.records[index], events[index])

        chosen = (self._columns[part] for part in ("type", "ref", "id", "time"))
        names = [None if column is _ABSENT else folded(column) for column in chosen]
        return FileRows(file, digest([self._source, sheet, names]), events, self._without_id, id_if_moved)

    def times(self) -> list[int | None]:
        time, fallback = self._columns["time"], self._columns["received_at"]
        values = [r.get(fallback) if (value := r.get(time)) is None else value for r in self._rows.records]
        return read_times(self._rows, values)

    def event(self, index: int, record: Mapping[Any, Any], instant: int | None) -> NewEvent:
        columns, text = self._columns, self._text
        if (kind := text("type", record.get(columns["type"]))) is None:
            raise InvalidInput(f"The type is blank. Give every event a value for {columns['type']!r}.")
        event: NewEvent = {
            "type": kind,
            "source": text("source", record.get(columns["source"])) or self._source,
            "payload": to_plain(self._payload(record), "The payload", self._limits),
            "id": text("id", record.get(columns["id"])),
            "ref": text("ref", record.get(columns["ref"])),
            "time": instant,
            "actor": text("actor", record.get(columns["actor"])),
            "repository": text("repository", record.get(columns["repository"])),
        }
        if event["id"] is None and self._rows.file:
            event["id"] = self._content_id(index, record, event)
            self._without_id.append(index)
        return event

    def _text(self, part: str, value: Any) -> str | None:
        if value is None:
            return None
        if type(value) is not str or not value.isascii() or len(value) > self._limits.value_bytes:
            value = self._coerced(part, value)
        return value if value.strip() else None

    def _coerced(self, part: str, value: Any) -> str:
        if type(value) is int and value.bit_length() < 1000:
            return str(value)
        plain = to_plain(value, f"The {part}", self._limits)
        if isinstance(plain, bool | list | dict):
            raise InvalidInput(f"The {part} must be text or a number, not {shown(plain)}.")
        if isinstance(plain, float) and abs(plain) >= 2**53:
            raise InvalidInput(f"The {part} {plain!r} is a float that has lost digits. Keep it as text.")
        if isinstance(plain, float) and plain.is_integer():
            return str(int(plain))
        return "" if plain is None else str(plain)

    def _payload(self, record: Mapping[Any, Any]) -> Json:
        others = {key: value for key, value in record.items() if key not in self._taken}
        for column, reading in self._readings.items():
            if isinstance(cell := others[column], str):
                others[column] = reading[cell]
        payload = record.get(self._columns["payload"])
        if self._rows.is_table and isinstance(payload, str):
            payload = _from_json_text(payload)
        if payload is None:
            return others
        if not others:
            return payload
        if not isinstance(payload, Mapping):
            return {"payload": payload, **others}
        for key in payload.keys() & others.keys():
            inside, beside = to_plain([payload[key], others[key]], "The payload", self._limits)
            if beside is not None and beside != inside:
                raise InvalidInput(f"{key!r} has one value in the payload and another beside it. Rename one.")
        return {**others, **payload}

    def _content_id(self, position: int, record: Mapping[Any, Any], event: NewEvent) -> str:
        if not self._rows.is_sheet:
            return content_id(position, event, event["payload"])
        cells = {column: record.get(column) for column in [*self._others, self._columns["payload"]]}
        return content_id(position, event, cells_as_content(cells))


def _find_columns(rows: Rows, named: dict[str, str]) -> dict[str, Any]:
    """The column for each part of an event."""
    found = {part: rows.column(name) for part, name in named.items()}
    if found["type"] is None or rows.is_event_log:
        defaulted = (part for part in XES_COLUMNS if named.get(part) == part)
        found |= {part: rows.column(XES_COLUMNS[part]) or found[part] for part in defaulted}
    for part, name in named.items():
        if found[part] is None and (part == "type" or name != part):
            known = [str(column) for column in rows.columns]
            missing = unknown("column", name, known, f"The columns are {shown(known)}.")
            raise InvalidInput(
                f"{rows.origin}: {missing} Name the column that holds each event's {part} with {part}= "
                f"or --{part}."
            )
    found["payload"] = rows.column("payload")
    # A table with a payload column holds whole events, as the `events` view does. In any other table,
    # a column named `source` is more likely the user's own data.
    extras = ["source", "actor", "repository"]
    if not rows.is_table:
        found |= {part: rows.column(part) for part in extras}
    elif found["payload"] is not None:
        bookkeeping = ["received_at", "n"] if "received_at" in rows.columns else []
        found |= {part: rows.column(part) for part in [*extras, *bookkeeping]}
    parts = ["type", "ref", "id", "time", "payload", "received_at", "n", *extras]
    return {part: _ABSENT if found.get(part) is None else found[part] for part in parts}


def _from_json_text(text: str) -> Json:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        if text.lstrip().startswith(("{", "[")):
            raise InvalidInput(f"The payload {shown(text)} is not valid JSON ({error}).") from None
        return text or None
