"""Past events: which ids have been seen, and what a new wait can look back on.

Recent events are in memory. Older ones are read from the store only when a wait reaches that far back.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import TYPE_CHECKING

from axiom_nb.engine.part import Part
from axiom_nb.model.errors import InvalidInput, NotFound
from axiom_nb.model.events import Event

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core

# A shelf holds one type's events: those of one ref, or else one of these two groups.
EVERY, STRAYS = 0, 1
ShelfName = tuple[str, str | int]


@dataclass(slots=True)
class _Shelf:
    # It holds every such event numbered above this.
    complete_after: int
    events: list[Event] = field(default_factory=list)
    # For each key expression: how many events have been indexed, and the index.
    keyed: dict[str, tuple[int, dict[str | None, list[Event]]]] | None = None


class EventLog(Part):
    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        self.evict()

    def evict(self) -> None:
        self._stored_until, self._stored_until_time = self.core.n, self.core.now
        self._recent: list[Event] = []
        self._seen: set[tuple[str, str]] = set()
        self._looked_up: set[str] = set()
        self._shelves: dict[ShelfName, _Shelf] = {}

    def read_ahead(self, ids: Iterable[str]) -> None:
        if wanted := set(ids) - self._looked_up:
            self._looked_up |= wanted
            self._seen.update(map(tuple, self.core.reader.read("seen_events", ids=list(wanted))))

    def has_seen(self, source: str, id: str) -> bool:
        """The id must have been read ahead."""
        return (source, id) in self._seen

    def add(self, event: Event) -> None:
        self._recent.append(event)
        self._seen.add((event.source, event.id))
        self.core.facts.put("events", event.n, event)

    def shelve(self, event: Event) -> None:
        """Keeps a dispatched event for waits that open later."""
        event.dispatched = True
        self._shelf((event.type, EVERY)).events.append(event)
        if event.ref is not None:
            self._shelf((event.type, event.ref)).events.append(event)
        if not event.known:
            self._shelf((event.type, STRAYS)).events.append(event)

    def numbered(self, n: int) -> Event:
        if n > self._stored_until:
            return self._recent[bisect_right(self._recent, n, key=attrgetter("n")) - 1]
        return Event(**self.core.reader.read("event", n=n)[0])

    def identified(self, id: str, source: str | None) -> Event:
        stored = [Event(**row) for row in self.core.reader.read("events_by_id", id=id)]
        found = {e.source: e for e in (*stored, *self._recent) if e.id == id and source in (None, e.source)}
        if not found:
            raise NotFound(f"There is no event with the id {id!r}. The `events` view lists them.")
        if len(found) > 1:
            raise InvalidInput(
                f"The sources {', '.join(map(repr, found))} each have an event {id!r}. "
                "Say which, as event={'source': ..., 'id': ...}."
            )
        return found.popitem()[1]

    def last_before(self, instant: int) -> int:
        """The number above which every event was received at or after the instant."""
        if earlier := bisect_right(self._recent, instant - 1, key=attrgetter("received_at")):
            return self._recent[earlier - 1].n
        if instant > self._stored_until_time:
            return self._stored_until
        return int(self.core.reader.read("last_event_before", instant=instant)[0])

    def on_shelf(self, name: ShelfName, after: int) -> list[Event]:
        """The shelf in order. It may begin earlier than `after`."""
        shelf = self._shelves.get(name)
        if after < (shelf.complete_after if shelf else self._stored_until):
            self._read_older(name, after)
            shelf = self._shelves[name]
        return shelf.events if shelf else []

    def with_key(
        self, name: ShelfName, after: int, expression: str, key_of: Callable[[Event], str | None], key: str
    ) -> list[Event]:
        if not (events := self.on_shelf(name, after)):
            return []
        shelf = self._shelves[name]
        shelf.keyed = shelf.keyed or {}
        indexed, index = shelf.keyed.get(expression) or (0, {})
        for event in events[indexed:]:
            index.setdefault(key_of(event), []).append(event)
        shelf.keyed[expression] = len(events), index
        return index.get(key, [])

    def _shelf(self, name: ShelfName) -> _Shelf:
        if (shelf := self._shelves.get(name)) is None:
            shelf = self._shelves[name] = _Shelf(self._stored_until)
        return shelf

    def _read_older(self, name: ShelfName, after: int) -> None:
        # Runs that were loaded together tend to look back together, so one read serves them all.
        kind, group = name
        together = self.core.cache.last_loaded
        after = min([after, *(start.n for start in together)])
        span = {"type": kind, "after": after, "until": self._stored_until}
        older: defaultdict[str | int, list[Event]] = defaultdict(list)
        if isinstance(group, str):
            groups: set[str | int] = {group, *(start.subject for start in together)}
            for row in self.core.reader.read("events_of_refs", refs=list(groups), **span):
                older[row["ref"]].append(Event(**row))
        else:
            groups = {group}
            rows = self.core.reader.read("events_of_type", strays_only=group == STRAYS, **span)
            older[group] = [Event(**row) for row in rows]
        for each in groups:
            if after < (shelf := self._shelf((kind, each))).complete_after:
                shelf.events = older[each] + [e for e in shelf.events if e.n > self._stored_until]
                shelf.complete_after, shelf.keyed = after, None
