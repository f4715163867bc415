"""What a subscription's filter would have made of past events."""

from collections.abc import Iterator
from datetime import datetime

from axiom_nb.client import entries
from axiom_nb.client.base import Base
from axiom_nb.client.display import Table
from axiom_nb.expressions import compile_expression
from axiom_nb.model.data.records import Record
from axiom_nb.model.errors import AxiomError, InvalidInput
from axiom_nb.model.events import ENGINE_SOURCE, Event
from axiom_nb.model.times import to_datetime
from axiom_nb.model.values import Json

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


class Previewing(Base):
    def preview_filter(self, filter: str | None, on: entries.Names = None, limit: int = 1000) -> Preview:
        """Tries a filter on the newest `limit` events of the types `on`. It changes nothing."""
        if type(limit) is not int or limit < 1:
            raise InvalidInput(f"limit must be a whole number above zero, not {limit!r}.")
        checked = entries.subscription(on, filter, None, True, "skip", self._home.limits)
        types, text = checked["on"], checked["filter"] or ""
        expression = compile_expression(text, self._home.limits)
        preview = Preview(examined=0, matches=Table(), errors=Table())
        for event in self._newest_events(types, limit):
            # The engine's own events reach only the subscriptions that name their type.
            own = event.source == ENGINE_SOURCE and event.type.startswith("axiom.")
            if own and not types and f"'{event.type}'" not in text.replace('"', "'"):
                continue
            preview["examined"] += 1
            try:
                if expression.holds({"event": event.view()}):
                    preview.matches.append(_previewed(event))
            except AxiomError as error:
                preview.errors.append(_previewed(event, error=str(error)))
        return preview

    def _newest_events(self, types: list[str], count: int) -> Iterator[Event]:
        before = None
        while count and (
            rows := self._read(
                "api_newest_events", types=types or None, before=before, size=min(count, _PAGE)
            )
        ):
            yield from (Event(**row) for row in rows)
            before, count = rows[-1]["n"], count - len(rows)


def _previewed(event: Event, **more: str) -> PreviewedEvent:
    return PreviewedEvent(
        id=event.id,
        source=event.source,
        type=event.type,
        ref=event.ref,
        received_at=to_datetime(event.received_at),
        payload=event.payload,
        **more,
    )
