"""Past events: which ids have been seen, and which events a new wait can look back on.

Recent events are in memory. Older ones are read from the store only when a wait reaches that far back.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from operator import attrgetter

from msgspec import Struct, field

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.runs.cache import RunCache
from axiom_nb.model import remedies
from axiom_nb.model.errors import InvalidInput, NotFound
from axiom_nb.model.events import Event, NewEvent

# A stream holds events of one type: those of one ref, all of them, or those whose ref was not a subject.
EVERY, UNKNOWN_REF = 0, 1
StreamName = tuple[str, str | int]


class _Stream(Struct):
    # The stream has all of its events that are numbered above this.
    complete_after: int
    events: list[Event] = field(default_factory=list)
    # For each key expression: how many events have been indexed, and the index.
    keyed: dict[str, tuple[int, dict[str | None, list[Event]]]] | None = None


class EventLog:
    def __init__(self, batch: Batch, cache: RunCache) -> None:
        self._batch, self._reader, self._cache = batch, batch.reader, cache
        self.evict()

    def evict(self) -> None:
        self._stored_until, self._stored_until_time = self._batch.n, self._batch.now
        self._recent: list[Event] = []
        self._loaded: dict[int, Event] = {}
        self._seen: set[tuple[str, str]] = set()
        self._looked_up: set[str] = set()
        self._streams: dict[StreamName, _Stream] = {}

    def read_ahead(self, ids: Iterable[str]) -> None:
        if wanted := set(ids) - self._looked_up:
            self._looked_up |= wanted
            self._seen.update(map(tuple, self._reader.read("seen_events", ids=list(wanted))))

    def has_seen(self, source: str, id: str) -> bool:
        """The id must have been read ahead."""
        return (source, id) in self._seen

    def draft(self, new: NewEvent) -> Event:
        """An event that has no number until it is added."""
        return Event(
            n=0, id=new.get("id") or self._batch.new_id(), source=new["source"], type=new["type"],
            payload=new["payload"], ref=new.get("ref"), time=new.get("time"), actor=new.get("actor"),
            repository=new.get("repository"), received_at=self._batch.now,
            depth=new.get("depth", 0), dispatched=False, known=False,
        )  # fmt: skip

    def add(self, event: Event) -> None:
        event.n = self._batch.next_n()
        self._recent.append(event)
        self._seen.add((event.source, event.id))
        self._batch.facts.put("events", event.n, event)

    def keep_for_waits(self, event: Event) -> None:
        """Keeps a dispatched event for waits that open later."""
        event.dispatched = True
        self._stream((event.type, EVERY)).events.append(event)
        if event.ref is not None:
            self._stream((event.type, event.ref)).events.append(event)
        if not event.known:
            self._stream((event.type, UNKNOWN_REF)).events.append(event)

    def numbered(self, n: int) -> Event:
        if n > self._stored_until:
            return self._recent[bisect_right(self._recent, n, key=attrgetter("n")) - 1]
        return self._loaded.get(n) or Event(**self._reader.read("event", n=n)[0])

    def read_numbered(self, numbers: Iterable[int]) -> None:
        """Loads these events at once, for `numbered`. They replace those that were loaded before."""
        stored = sorted({n for n in numbers if n <= self._stored_until})
        if not all(n in self._loaded for n in stored):
            rows = self._reader.read("events_numbered", numbers=stored, first=stored[0], last=stored[-1])
            self._loaded = {row["n"]: Event(**row) for row in rows}

    def identified(self, id: str, source: str | None) -> Event:
        stored = [Event(**row) for row in self._reader.read("events_by_id", id=id)]
        found = {e.source: e for e in (*stored, *self._recent) if e.id == id and source in (None, e.source)}
        if not found:
            raise NotFound(f"There is no event with the id {id!r}. The `events` view lists them.")
        if len(found) > 1:
            raise InvalidInput(
                f"The sources {', '.join(map(repr, found))} each have an event {id!r}. "
                f"{remedies.CHOOSE_EVENT}"
            )
        return found.popitem()[1]

    def last_before(self, instant: int) -> int:
        """The number above which every event was received at or after the instant."""
        if earlier := bisect_right(self._recent, instant - 1, key=attrgetter("received_at")):
            return self._recent[earlier - 1].n
        if instant > self._stored_until_time:
            return self._stored_until
        return int(self._reader.read("last_event_before", instant=instant)[0])

    def stream(self, name: StreamName, after: int) -> list[Event]:
        """The stream's events in order. They may begin earlier than `after`."""
        stream = self._streams.get(name)
        if after < (stream.complete_after if stream else self._stored_until):
            self._read_older(name, after)
            stream = self._streams[name]
        return stream.events if stream else []

    def with_key(
        self, name: StreamName, after: int, expression: str, key_of: Callable[[Event], str | None], key: str
    ) -> list[Event]:
        if not (events := self.stream(name, after)):
            return []
        stream = self._streams[name]
        stream.keyed = stream.keyed or {}
        indexed, index = stream.keyed.get(expression) or (0, {})
        for event in events[indexed:]:
            index.setdefault(key_of(event), []).append(event)
        stream.keyed[expression] = len(events), index
        return index.get(key, [])

    def _stream(self, name: StreamName) -> _Stream:
        if (stream := self._streams.get(name)) is None:
            stream = self._streams[name] = _Stream(self._stored_until)
        return stream

    def _read_older(self, name: StreamName, after: int) -> None:
        # Runs that were loaded together tend to look back together, so one read serves them all.
        kind, group = name
        together = self._cache.last_loaded
        after = min([after, *(start.n for start in together)])
        span = {"type": kind, "after": after, "until": self._stored_until}
        older: defaultdict[str | int, list[Event]] = defaultdict(list)
        if isinstance(group, str):
            groups: set[str | int] = {group, *(start.subject for start in together)}
            for row in self._reader.read("events_of_refs", refs=list(groups), **span):
                older[row["ref"]].append(Event(**row))
        else:
            groups = {group}
            rows = self._reader.read("events_of_type", unknown_only=group == UNKNOWN_REF, **span)
            older[group] = [Event(**row) for row in rows]
        for each in groups:
            if after < (stream := self._stream((kind, each))).complete_after:
                stream.events = older[each] + [e for e in stream.events if e.n > self._stored_until]
                stream.complete_after, stream.keyed = after, None
