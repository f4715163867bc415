"""One poll of a service: it reads each repository or project, and commits what it could read."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from axiom_nb.model.errors import SourceError
from axiom_nb.model.times import instant_us
from axiom_nb.model.values import JsonObject
from axiom_nb.sources.faults import Faults
from axiom_nb.sources.items import SourceEvent
from axiom_nb.sources.polling import PollNotes, Trigger, combined, listed
from axiom_nb.sources.service import Service, affects_every_request

# An item that cannot be read is tried again at every poll for this long.
_RETRY_S = 7 * 24 * 3600


class Happening(NamedTuple):
    id: str
    # It is called only for a new event, since it may need a request. It returns None if the item has gone.
    event: Callable[[], SourceEvent | None]


# Reads one repository or project, and returns its new events and its next cursor.
Read = Callable[[str, Faults], tuple[list[SourceEvent], JsonObject]]


def read_each(t: Trigger, service: Service, names: Iterable[str], read: Read) -> PollNotes:
    """`names` are the keys of the cursor. One that fails keeps its cursor, and so catches up later."""
    names, old = list(names), t.cursor or {}
    cursors, found = {}, list[SourceEvent]()
    errors, gone = list[SourceError](), list[str]()
    for name in names:
        faults = Faults(service, name)
        try:
            with service.reading(name):
                events, cursors[name] = read(name, faults)
        except SourceError as error:
            errors.append(error)
            if affects_every_request(error):
                break
        else:
            found += events
            errors += faults.errors
            gone += faults.gone
    if not cursors and errors:
        raise combined(errors)
    _emit_in_order(t, found)
    # After a failure every old cursor stays, since a repository that was not read may have been renamed.
    t.cursor = cursors if len(cursors) == len(names) else old | cursors
    skipped = f"Skipped what {service.name} no longer has: {listed(gone, ', ')}." if gone else None
    return PollNotes(combined(errors) if errors else None, skipped)


def overlap_for(faults: Faults, overlap_s: float) -> float:
    return max(overlap_s, _RETRY_S) if faults.errors else overlap_s


def new_events(t: Trigger, happenings: Iterable[Happening], faults: Faults) -> list[SourceEvent]:
    by_id = {happening.id: happening for happening in happenings}
    stored, found = t._stored(list(by_id)) if by_id else {}, []
    for id in (id for id in by_id if id not in stored):
        with faults.isolated():
            if event := by_id[id].event():
                instant_us(event["time"])  # A time that cannot be read fails this item alone.
                found.append(event)
    return found


def _emit_in_order(t: Trigger, events: Iterable[SourceEvent]) -> None:
    """Emits the oldest event first, and within one instant an item's creation first."""

    def place(event: SourceEvent) -> tuple[int, bool]:
        return instant_us(event["time"]), event["type"] not in ("issue.created", "pr.created")

    for event in sorted(events, key=place):
        arguments: JsonObject = event | {"source": None}
        t.emit(**arguments)
