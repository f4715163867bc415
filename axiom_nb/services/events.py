"""Checks and stores new events."""

from collections.abc import Callable
from typing import Any, TypedDict

import orjson

from axiom_nb.model.data.records import Record
from axiom_nb.model.errors import plain_text, require_options
from axiom_nb.model.events import NewEvent
from axiom_nb.model.limits import MIB
from axiom_nb.model.times import Moment, instant_us
from axiom_nb.model.values import Json
from axiom_nb.protocol.commands import Emit, RecordEventFile
from axiom_nb.services import origins
from axiom_nb.services.connection import Connection
from axiom_nb.services.process.call_guards import refuse_in_workflow
from axiom_nb.services.process.chains import chain_depth
from axiom_nb.services.stored_values import StoredValues, as_name
from axiom_nb.values import encode_output

# A large batch is split into several commits, so that other callers are served in between.
_CHUNK_EVENTS, _CHUNK_BYTES = 5000, 32 * MIB


class Emitted(Record):
    id: str
    source: str
    # Whether the event had been stored before, so that nothing happened.
    duplicate: bool


class Counts(Record):
    accepted: int
    duplicates: int


class EventOptions(TypedDict, total=False):
    ref: str | int | None
    id: str | int | None
    source: str | None
    time: Moment | None
    actor: str | None
    repository: str | None


class Columns(TypedDict, total=False):
    """The first four name columns, and None says that the table has no such column."""

    type: str
    ref: str | None
    id: str | None
    time: str | None
    source: str | None
    sheet: str | None


# Is called with the number of events that have been handled so far.
Progress = Callable[[int], None] | None


class Events:
    def __init__(self, connection: Connection, values: StoredValues) -> None:
        self._connection, self._values, self._home = connection, values, connection.home

    def emit(self, type: str, payload: object, options: EventOptions) -> Emitted:
        if options.get("id") is None:
            refuse_in_workflow("ax.emit()", "Use ctx.publish(), which happens once.")
        event = self.new_event(type, payload, options, "emit")
        self._connection.wait_for_room(1)
        reply = self._connection.send(Emit(with_depth(self._connection, [event])))
        return Emitted(id=reply.last_id, source=event["source"], duplicate=not reply.accepted)

    def emit_many(self, events: Any, columns: Columns) -> Counts:
        refuse_in_workflow("ax.emit_many()", "Call it in an action.")
        return self.store_in_chunks(self.read_new(events, columns))

    def store(self, events: list[NewEvent]) -> Counts:
        """Stores all the events in one commit."""
        self._connection.wait_for_room(len(events))
        reply = self._connection.send(Emit(with_depth(self._connection, events)))
        return Counts(accepted=reply.accepted, duplicates=reply.duplicates)

    def store_in_chunks(self, events: list[NewEvent], progress: Progress = None) -> Counts:
        accepted = done = 0
        while done < len(events):
            chunk = events[done : done + _CHUNK_EVENTS]
            while len(chunk) > 1 and len(orjson.dumps(chunk)) > _CHUNK_BYTES:
                del chunk[len(chunk) // 2 :]
            accepted += self.store(chunk).accepted
            done += len(chunk)
            if progress:
                progress(done)
        return Counts(accepted=accepted, duplicates=done - accepted)

    def read_new(self, events: Any, columns: Columns, progress: Progress = None) -> list[NewEvent]:
        """Reads and checks dicts, a table or a file. The events are not stored yet."""
        from axiom_nb.sources.event_files.file_ids import IngestedFiles
        from axiom_nb.sources.event_files.reading import read_events

        require_options("emit_many", columns, Columns)
        ingested = IngestedFiles(
            project=self._home.folder.parent,
            read=self._connection.read,
            record=lambda state: self._connection.send(RecordEventFile(dict(state))),
            warn=lambda message: origins.warn([message]),
        )
        return read_events(
            events,
            limits=self._home.limits,
            ingested=ingested,
            progress=progress,
            warn=ingested.warn,
            **columns,
        )

    def new_event(self, type: str, payload: object, options: EventOptions, default_source: str) -> NewEvent:
        event: Any = {
            "type": plain_text("An event's type", type),
            "source": default_source,
            "payload": {} if payload is None else self._encode_payload(payload),
        }
        require_options("emit", options, EventOptions)
        given: Any
        for option, given in options.items():
            if given is not None and option == "time":
                event["time"] = instant_us(given)
            elif given is not None:
                event[option] = as_name(f"An event's {option}", given, self._home.limits)
        new: NewEvent = event
        return new

    def _encode_payload(self, payload: object) -> Json:
        stored = self._values.encode(payload, "The payload")
        is_exact = self._values.mode == "exact"
        if is_exact and (change := encode_output(payload, "The payload", self._home, exact=False)[1]):
            origins.warn([f"The payload {change}, since events hold only JSON, tables and files."])
        return stored


def with_depth(connection: Connection, events: list[NewEvent]) -> list[NewEvent]:
    """Marks the events that the engine's own work emits with the length of the chain that led to them."""
    depth = chain_depth(connection)
    return [{**event, "depth": depth} for event in events] if depth else events
