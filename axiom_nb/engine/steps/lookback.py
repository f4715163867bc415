"""Finds the past events that a wait may take as it opens."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from heapq import merge
from operator import attrgetter

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.events.log import EVERY, UNKNOWN_REF, EventLog, StreamName
from axiom_nb.engine.steps.match_keys import EVERY_KEY, event_key
from axiom_nb.engine.steps.wait_index import is_for_everyone
from axiom_nb.expressions import as_key, compile_expression
from axiom_nb.model.errors import AxiomError
from axiom_nb.model.events import Event
from axiom_nb.model.runs import Run
from axiom_nb.model.specs import WaitSpec

_number = attrgetter("n")

# The name of an index, how to get an event's key in it, and the key that is wanted.
_Lookup = tuple[str, Callable[[Event], str | None], str]


class Lookback:
    def __init__(self, batch: Batch, log: EventLog) -> None:
        self._batch, self._log = batch, log

    def earlier_events(self, run: Run, spec: WaitSpec) -> Iterator[Event]:
        """Oldest first, without the events that the run has already consumed."""
        start, lookback_us, type = run.start, spec.lookback_us, spec.event_type
        if lookback_us == 0 or (spec.event_key is not None and spec.key is None):
            return
        if lookback_us is not None:
            after = self._log.last_before(self._batch.now - lookback_us)
        else:  # A fork can take the events that the first run could.
            after = start.forked_from["n"] if start.forked_from else start.n
        streams: list[StreamName] = (
            [(type, EVERY)] if spec.scope == "any" else [(type, start.subject), (type, UNKNOWN_REF)]
        )
        lists = (
            self._unconsumed(run, stream, after, lookup, is_window=lookback_us is not None)
            for stream in streams
            for lookup in self._lookups(spec)
        )
        for event in merge(*lists, key=_number):
            if event.n != start.event and (event.ref == start.subject or is_for_everyone(spec.scope, event)):
                yield event

    def _lookups(self, spec: WaitSpec) -> list[_Lookup | None]:
        if (expression := spec.event_key) is not None and spec.key is not None:
            return [(expression, lambda event: self._key(expression, event), spec.key)]
        if not spec.match_key:
            return [None]
        signature, wanted = spec.match_key
        return [
            (f"match {signature}", lambda event: event_key(signature, event.view(), self._batch.limits), key)
            for key in (wanted, EVERY_KEY)
        ]

    def _key(self, expression: str, event: Event) -> str | None:
        with suppress(AxiomError):
            return as_key(compile_expression(expression, self._batch.limits)({"event": event.view()}))
        return None

    def _unconsumed(
        self, run: Run, stream: StreamName, after: int, lookup: _Lookup | None, is_window: bool
    ) -> Iterator[Event]:
        log = self._log
        if not (events := log.with_key(stream, after, *lookup) if lookup else log.stream(stream, after)):
            return
        # Without this, each wait in a loop would step over all the events that the earlier waits consumed.
        search = (stream, lookup and lookup[::2], is_window and after)
        position = bisect_right(events, run.looked_back.get(search, after), key=_number)
        while position < len(events) and events[position].n in run.consumed_events:
            run.looked_back[search] = events[position].n
            position += 1
        for index in range(position, len(events)):
            if events[index].n not in run.consumed_events:
                yield events[index]
