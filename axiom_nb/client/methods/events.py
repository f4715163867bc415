"""The methods of `Axiom` that emit events, and try filters on past ones."""

from typing import Any, Unpack

from axiom_nb.client.methods import Methods
from axiom_nb.services.definitions.entries import Names
from axiom_nb.services.events import Columns, Counts, Emitted, EventOptions
from axiom_nb.services.past_events import Preview
from axiom_nb.services.triggers import Trigger


class EventMethods(Methods):
    def emit(self, type: str, payload: object = None, **options: Unpack[EventOptions]) -> Emitted:
        """Stores and routes one event. An event with the same `source` and `id` is stored only once."""
        return self._services.events.emit(type, payload, options)

    def emit_many(self, events: Any, **columns: Unpack[Columns]) -> Counts:
        """Dicts, a table, or a CSV, Excel, JSON Lines, Parquet or XES file. One bad row refuses them all."""
        return self._services.events.emit_many(events, columns)

    def trigger(self, name: str) -> Trigger:
        """A `with` block whose events and cursor are committed together at its end."""
        return Trigger(self._services.connection, self._services.events, name)

    def preview_filter(self, filter: str | None, on: Names = None, limit: int = 1000) -> Preview:
        """Tries a filter on the newest `limit` events of the types `on`. It changes nothing."""
        return self._services.past_events.preview_filter(filter, on, limit)
