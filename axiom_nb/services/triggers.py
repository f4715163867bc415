"""The `with ax.trigger(name)` block, which commits its events and its cursor together."""

import os
from typing import Any, Unpack

import orjson

from axiom_nb.model.data.plain import to_plain
from axiom_nb.model.data.records import Record
from axiom_nb.model.errors import Conflict, SourceError, require_text
from axiom_nb.model.events import NewEvent
from axiom_nb.model.times import SECOND_US
from axiom_nb.model.values import Json
from axiom_nb.protocol.commands import CommitTrigger, PollResult, SourceFailed
from axiom_nb.protocol.queries import GetCursor
from axiom_nb.protocol.work import JOB_VARIABLE
from axiom_nb.secrets.storage import mask_of
from axiom_nb.services.connection import Connection
from axiom_nb.services.events import Columns, Counts, EventOptions, Events, with_depth
from axiom_nb.sources.polling import PollNotes


class Firing(Record):
    name: str
    dueAt: str
    # In the schedule's time zone.
    date: str


class Trigger:
    # Any JSON value, and None at first. Set it to how far the trigger has got.
    cursor: Json

    def __init__(self, connection: Connection, events: Events, name: str) -> None:
        self._connection, self._events = connection, events
        self.name = require_text("A trigger's name", name)
        self._batch: list[NewEvent] | None = None
        job = orjson.loads(os.environ.get(JOB_VARIABLE, "{}"))
        # A source's notebook was given settings that are valid only for the cursor as it was at launch.
        self._moves_at_launch = job.get("moves") if job.get("name") == name else None
        # The firing that runs this notebook, if a schedule runs it.
        self.schedule = Firing(job["schedule"]) if "schedule" in job else None
        # Set when the block has committed.
        self.counts: Counts | None = None

    def __enter__(self) -> "Trigger":
        stored = self._connection.send(GetCursor(self.name))
        self._moves = stored.moves if self._moves_at_launch is None else self._moves_at_launch
        self.cursor, self._batch, self._notes = stored.value, [], PollNotes()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        batch, self._batch, connection = self._batch or [], None, self._connection
        if error is None:
            value = to_plain(self.cursor, "The cursor", connection.home.limits)
            notes, events = self._notes, with_depth(connection, batch)
            poll = PollResult(notes.error is None, notes.skipped, round(notes.pause_s * SECOND_US))
            reply = connection.send(CommitTrigger(self.name, self._moves, value, events, poll))
            self.counts = Counts(accepted=reply.accepted, duplicates=reply.duplicates)
            if notes.error:
                self._report(notes.error)
                raise notes.error
        elif isinstance(error, SourceError):
            self._report(error)

    def emit(self, type: str, payload: object = None, **options: Unpack[EventOptions]) -> None:
        """Like `ax.emit`, with the trigger's name as the default source."""
        self._open_batch().append(self._events.new_event(type, payload, options, self.name))

    def emit_many(self, events: Any, **columns: Unpack[Columns]) -> None:
        """Like `ax.emit_many`, with the trigger's name as the default source."""
        self._open_batch().extend(self._events.read_new(events, {"source": self.name, **columns}))

    # The next three are for the sources in this package. See `sources.polling.Trigger`.

    def _stored(self, ids: list[str]) -> dict[str, int | None]:
        return stored_times(self._connection, self.name, ids)

    def _other_cursor(self, name: str) -> Json:
        return self._connection.send(GetCursor(name)).value

    def _note(self, notes: PollNotes) -> None:
        self._notes = notes

    def _report(self, error: SourceError) -> None:
        wait_us = None if error.wait is None else round(error.wait * SECOND_US)
        message = mask_of(self._connection.home).text(str(error))
        self._connection.send(SourceFailed(self.name, message, wait_us))

    def _open_batch(self) -> list[NewEvent]:
        if self._batch is None:
            raise Conflict(f"A trigger emits only inside its block: `with ax.trigger({self.name!r}) as t:`.")
        return self._batch


def stored_times(connection: Connection, source: str, ids: list[str]) -> dict[str, int | None]:
    """The time of each event that the source has under one of these ids, or None for one that was pruned."""
    return dict(connection.read("event_times", source=source, ids=ids))
