"""Reads stored events and their ledger, and tries filters on them."""

from collections.abc import Iterator
from datetime import datetime

from axiom_nb.expressions import compile_expression
from axiom_nb.model import events
from axiom_nb.model.data.records import Record
from axiom_nb.model.errors import AxiomError, InvalidInput
from axiom_nb.model.times import to_datetime
from axiom_nb.model.values import Json
from axiom_nb.services.connection import Connection
from axiom_nb.services.definitions import entries
from axiom_nb.services.read_models import Page, Window
from axiom_nb.services.read_models.events import Event, LedgerEntry
from axiom_nb.services.results import Table

_PAGE = 250


class PreviewedEvent(Record):
    id: str
    source: str
    type: str
    ref: str | None
    received_at: datetime
    payload: Json
    # Why the filter could not be evaluated. Only the rows of `errors` have it.
    error: str | None


class Preview(Record):
    # How many events the filter was tried on.
    examined: int
    # Both are newest first.
    matches: Table[PreviewedEvent]
    errors: Table[PreviewedEvent]


class PastEvents:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._limits = connection, connection.home.limits

    def page(
        self,
        window: Window,
        *,
        id: str | None = None,
        source: str | None = None,
        type: str | None = None,
        ref: str | None = None,
    ) -> Page[Event]:
        """The events that match, newest first."""
        filters = {"id": id, "source": source, "type": type, "ref": ref}
        return self._connection.read_page(Event.from_row, "api_events", window, **filters)

    def ledger(self, event: Event, window: Window) -> Page[LedgerEntry]:
        """What the event did, oldest first."""
        which = {"id": event.id, "source": event.source}
        return self._connection.read_page(LedgerEntry.from_row, "api_ledger", window, **which)

    def preview_filter(self, filter: str | None, on: entries.Names, limit: int) -> Preview:
        if type(limit) is not int or limit < 1:
            raise InvalidInput(f"limit must be a whole number above zero, not {limit!r}.")
        preview = Preview(examined=0, matches=Table(), errors=Table())
        for event, verdict in self.try_filter(filter, on, limit):
            preview["examined"] += 1
            if isinstance(verdict, AxiomError):
                preview.errors.append(_previewed(event, error=str(verdict)))
            elif verdict:
                preview.matches.append(_previewed(event))
        return preview

    def try_filter(
        self, filter: str | None, on: entries.Names, limit: int
    ) -> Iterator[tuple[events.Event, bool | AxiomError]]:
        """The newest events of those types, each with whether it passes the filter, or why that fails."""
        checked = entries.subscription(on, filter, None, True, "skip", self._limits)
        types, text = checked["on"], checked["filter"] or ""
        expression = compile_expression(text, self._limits)
        for event in self._newest_events(types, limit):
            # The engine's own events reach only the subscriptions that name their type.
            own = event.source == events.ENGINE_SOURCE and event.type.startswith("axiom.")
            if own and not types and f"'{event.type}'" not in text.replace('"', "'"):
                continue
            try:
                yield event, expression.holds({"event": event.view()})
            except AxiomError as error:
                yield event, error

    def _newest_events(self, types: list[str], count: int) -> Iterator[events.Event]:
        before = None
        while count and (
            rows := self._connection.read(
                "api_newest_events", types=types or None, before=before, size=min(count, _PAGE)
            )
        ):
            yield from (events.Event(**row) for row in rows)
            before, count = rows[-1]["n"], count - len(rows)


def _previewed(event: events.Event, **more: str) -> PreviewedEvent:
    return PreviewedEvent(
        id=event.id,
        source=event.source,
        type=event.type,
        ref=event.ref,
        received_at=to_datetime(event.received_at),
        payload=event.payload,
        **more,
    )
