"""The past events that a wait may take as it opens."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from heapq import merge
from operator import attrgetter
from typing import TYPE_CHECKING

from axiom_nb.engine.event_log import EVERY, STRAYS, ShelfName
from axiom_nb.engine.match_keys import EVERY_KEY, event_key
from axiom_nb.engine.wait_index import is_for_everyone
from axiom_nb.model.events import Event
from axiom_nb.model.runs import Run
from axiom_nb.model.values import JsonObject

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core

_number = attrgetter("n")

# The name of an index, how to get an event's key in it, and the key that is wanted.
_Keyed = tuple[str, Callable[[Event], str | None], str]


def earlier_events(core: "Core", run: Run, spec: JsonObject) -> Iterator[Event]:
    """Oldest first, and less those that the run has had."""
    lookback, kind, scope = spec.get("lookback_us"), spec["event_type"], spec["scope"]
    if lookback == 0 or ("event_key" in spec and spec.get("key") is None):
        return
    after = core.reruns.began_at(run) if lookback is None else core.event_log.last_before(core.now - lookback)
    shelves: list[ShelfName] = (
        [(kind, EVERY)] if scope == "any" else [(kind, run.start.subject), (kind, STRAYS)]
    )
    lists = (
        _unconsumed(core, run, shelf, after, keyed, is_window=lookback is not None)
        for shelf in shelves
        for keyed in _keys(core, spec)
    )
    for event in merge(*lists, key=_number):
        if event.n != run.start.event and (event.ref == run.start.subject or is_for_everyone(scope, event)):
            yield event


def _keys(core: "Core", spec: JsonObject) -> list[_Keyed | None]:
    if (expression := spec.get("event_key")) is not None:
        return [(expression, lambda e: core.waits.key(expression, e, e.view(), None), spec["key"])]
    if not spec.get("match_key"):
        return [None]
    signature, wanted = spec["match_key"]
    return [
        (f"match {signature}", lambda event: event_key(signature, event.view(), core.limits), key)
        for key in (wanted, EVERY_KEY)
    ]


def _unconsumed(
    core: "Core", run: Run, shelf: ShelfName, after: int, keyed: _Keyed | None, is_window: bool
) -> Iterator[Event]:
    log = core.event_log
    if not (events := log.with_key(shelf, after, *keyed) if keyed else log.on_shelf(shelf, after)):
        return
    # A loop of waits would otherwise step over everything it has consumed, every time round.
    memo = (shelf, keyed and keyed[::2], is_window and after)
    position = bisect_right(events, run.looked_back.get(memo, after), key=_number)
    while position < len(events) and events[position].n in run.consumed_events:
        run.looked_back[memo] = events[position].n
        position += 1
    for index in range(position, len(events)):
        if events[index].n not in run.consumed_events:
            yield events[index]
