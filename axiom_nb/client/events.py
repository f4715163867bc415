"""The part of the facade that emits events: one, many, or a trigger's together with its cursor."""

import os
from collections.abc import Callable
from typing import Any, TypedDict, Unpack

import orjson

from axiom_nb.client import origins
from axiom_nb.client.base import Base
from axiom_nb.client.call_guards import refuse_in_workflow
from axiom_nb.client.chains import chain_depth
from axiom_nb.model.data.plain import to_plain
from axiom_nb.model.data.records import Record
from axiom_nb.model.errors import Conflict, InvalidInput, SourceError, require_options, require_text
from axiom_nb.model.events import NewEvent
from axiom_nb.model.limits import MIB
from axiom_nb.model.times import SECOND_US, Moment, instant_us
from axiom_nb.model.values import Json
from axiom_nb.protocol.work import JOB_VARIABLE
from axiom_nb.secrets.storage import mask_of
from axiom_nb.values import encode_output

# Many events go in several commits, so that other callers get a turn in between.
_CHUNK_EVENTS, _CHUNK_BYTES = 5000, 32 * MIB


class Emitted(Record):
    id: str
    source: str
    # It had been stored before, so nothing happened.
    duplicate: bool


class Counts(Record):
    accepted: int
    duplicates: int


class Firing(Record):
    name: str
    dueAt: str
    # In the schedule's time zone.
    date: str


class EventOptions(TypedDict, total=False):
    ref: str | int | None
    id: str | int | None
    source: str | None
    time: Moment | None
    actor: str | None
    repository: str | None


class Columns(TypedDict, total=False):
    """The names of columns, where None means that there is none; the events' source; a workbook's sheet."""

    type: str
    ref: str | None
    id: str | None
    time: str | None
    source: str | None
    sheet: str | None


class Emitting(Base):
    def emit(self, type: str, payload: object = None, **options: Unpack[EventOptions]) -> Emitted:
        """One event, stored and routed on return. One with the same `source` and `id` is stored once."""
        if options.get("id") is None:
            refuse_in_workflow("ax.emit()", "Use ctx.publish(), which happens once.")
        event = _new_event(self, type, payload, options, "emit")
        self._pace(1)
        reply = self._call("emit", events=_in_chain(self, [event]))
        return Emitted(id=reply["last_id"], source=event["source"], duplicate=not reply["accepted"])

    def emit_many(self, events: Any, **columns: Unpack[Columns]) -> Counts:
        """Dicts, a table, or a CSV, Excel, JSON Lines, Parquet or XES file. One bad row refuses them all."""
        refuse_in_workflow("ax.emit_many()", "Call it in an action.")
        return self._emit_all(read_new_events(self, events, columns))

    def trigger(self, name: str) -> "Trigger":
        """A `with` block whose events and cursor are committed together at its end."""
        return Trigger(self, require_text("A trigger's name", name))

    def _emit_all(self, events: list[NewEvent], progress: Callable[[int], None] | None = None) -> Counts:
        accepted = done = 0
        while done < len(events):
            chunk = events[done : done + _CHUNK_EVENTS]
            while len(chunk) > 1 and len(orjson.dumps(chunk)) > _CHUNK_BYTES:
                del chunk[len(chunk) // 2 :]
            self._pace(len(chunk))
            accepted += self._call("emit", events=_in_chain(self, chunk))["accepted"]
            done += len(chunk)
            if progress:
                progress(done)
        return Counts(accepted=accepted, duplicates=done - accepted)


class Trigger:
    # Any JSON value, None at first. Set it to how far the trigger has got.
    cursor: Json

    def __init__(self, ax: Base, name: str) -> None:
        self._ax, self.name = ax, name
        self._events: list[NewEvent] | None = None
        job = orjson.loads(os.environ.get(JOB_VARIABLE, "{}"))
        # A source's settings hold only for the cursor that it had when they were handed to its notebook.
        self._moves_at_launch = job.get("moves") if job.get("name") == name else None
        # The firing that runs this notebook, if a schedule does.
        self.schedule = Firing(job["schedule"]) if "schedule" in job else None
        # Set when the block has committed.
        self.counts: Counts | None = None

    def __enter__(self) -> "Trigger":
        stored = self._ax._ask("cursor", name=self.name)
        self.cursor, self._moves, self._events = stored["value"], stored["moves"], []
        if self._moves_at_launch is not None:
            self._moves = self._moves_at_launch
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        events, self._events = self._events, None
        if error is None:
            value = to_plain(self.cursor, "The cursor", self._ax._home.limits)
            events = _in_chain(self._ax, events or [])
            reply = self._ax._call(
                "commit_trigger", name=self.name, moves=self._moves, value=value, events=events
            )
            self.counts = Counts(accepted=reply["accepted"], duplicates=reply["duplicates"])
        elif isinstance(error, SourceError):
            wait_us = None if error.wait is None else round(error.wait * SECOND_US)
            message = mask_of(self._ax._home).text(str(error))
            self._ax._call("source_failed", name=self.name, error=message, wait_us=wait_us)

    def emit(self, type: str, payload: object = None, **options: Unpack[EventOptions]) -> None:
        """As `ax.emit`, with the trigger's name as the default source."""
        self._pending().append(_new_event(self._ax, type, payload, options, self.name))

    def emit_many(self, events: Any, **columns: Unpack[Columns]) -> None:
        """As `ax.emit_many`, with the trigger's name as the default source."""
        self._pending().extend(read_new_events(self._ax, events, {"source": self.name, **columns}))

    def _stored(self, ids: list[str]) -> set[str]:
        """Those of the ids that this trigger's source already has events for."""
        return {id for source, id in self._ax._read("seen_events", ids=ids) if source == self.name}

    def _pending(self) -> list[NewEvent]:
        if self._events is None:
            raise Conflict(f"A trigger emits only inside its block: `with ax.trigger({self.name!r}) as t:`.")
        return self._events


def read_new_events(
    ax: Base, events: Any, columns: Columns, progress: Callable[[int], None] | None = None
) -> list[NewEvent]:
    from axiom_nb.sources.event_files.file_ids import IngestedFiles
    from axiom_nb.sources.event_files.reading import read_events

    require_options("emit_many", columns, Columns)
    ingested = IngestedFiles(
        project=ax.home.parent,
        read=ax._read,
        record=lambda state: ax._call("record_event_file", state=state),
        warn=lambda message: origins.warn([message]),
    )
    return read_events(
        events, limits=ax._home.limits, ingested=ingested, progress=progress, warn=ingested.warn, **columns
    )


def _in_chain(ax: Base, events: list[NewEvent]) -> list[NewEvent]:
    depth = chain_depth(ax)
    return [{**event, "depth": depth} for event in events] if depth else events


def _new_event(ax: Base, kind: str, payload: object, options: EventOptions, source: str) -> NewEvent:
    event: Any = {
        "type": require_text("An event's type", kind),
        "source": source,
        "payload": {} if payload is None else _stored_payload(ax, payload),
    }
    require_options("emit", options, EventOptions)
    given: Any
    for option, given in options.items():
        if given is not None:
            event[option] = (
                instant_us(given) if option == "time" else as_name(f"An event's {option}", given, ax)
            )
    new: NewEvent = event
    return new


def _stored_payload(ax: Base, payload: object) -> Json:
    stored = ax._encode(payload, "The payload")
    if ax._values == "exact" and (change := encode_output(payload, "The payload", ax._home, exact=False)[1]):
        origins.warn([f"The payload {change}, since events hold only JSON, tables and files."])
    return stored


def as_name(what: str, given: object, ax: Base) -> str:
    """Ids and refs are text, which a whole number, a UUID or a path stands for well enough."""
    if isinstance(plain := to_plain(given, what, ax._home.limits), bool | float):
        raise InvalidInput(f"{what} must be text or a whole number, not {given!r}.")
    return require_text(what, str(plain) if isinstance(plain, int) else plain)
