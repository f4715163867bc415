"""Open waits, indexed so that an event finds its own without a scan."""

from bisect import bisect_right
from collections.abc import Iterator
from heapq import merge
from operator import attrgetter
from sys import intern
from typing import TYPE_CHECKING, NamedTuple

from axiom_nb.engine.control import Control
from axiom_nb.engine.event_log import EVERY, STRAYS, ShelfName
from axiom_nb.engine.part import Part
from axiom_nb.expressions import as_key, compile_expression
from axiom_nb.model.errors import AxiomError, HomeError
from axiom_nb.model.events import Event
from axiom_nb.model.runs import Run
from axiom_nb.model.steps import Step
from axiom_nb.model.values import JsonObject

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core

_number = attrgetter("n")


class _Wait(NamedTuple):
    step: int
    run: int
    subject: str


# By event type; then by scope and key expression; then by key, or by subject if there is no expression.
# Nearly every key has one wait, which is kept bare to save memory.
_Bucket = dict[str, _Wait | dict[int, _Wait]]
_Index = dict[str, dict[tuple[str, str | None], _Bucket]]


def _is_for_everyone(scope: str, event: Event) -> bool:
    return scope == "any" or event.ref is None or (scope == "hybrid" and not event.known)


class Waits(Part):
    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        self._index: _Index = {}
        for step, run, subject, *address in core.reader.scan("open_waits"):
            self._add(_Wait(step, run, intern(subject)), *address)

    def open(self, run: Run, step: Step) -> None:
        spec = step.spec
        for event in self._earlier_events(run, step):
            if self._takes(run, step, event, event.view(), None):
                return
        wait = _Wait(step.n, step.run, run.start.subject)
        self._add(wait, spec["event_type"], spec["scope"], spec.get("event_key"), spec.get("key"))

    def closed(self, run: Run, step: Step) -> None:
        spec, expression = step.spec, step.spec.get("event_key")
        bucket = self._index.get(spec["event_type"], {}).get((spec["scope"], expression), {})
        key = run.start.subject if expression is None else spec.get("key")
        if isinstance(held := bucket.get(key), dict):
            held.pop(step.n, None)
        if held is not None and (not held or (isinstance(held, _Wait) and held.step == step.n)):
            del bucket[key]

    def read_ahead(self, events: list[Event]) -> None:
        """Loads the parked runs that these events may wake, all at once."""
        if len(events) > 1:
            runs: set[int] = set()
            for event in events:
                if event.ref is not None and event.type in self._index:
                    event.known = True  # For now: an event for everyone reads its runs when it is offered.
                    runs.update(wait.run for wait in self._candidates(event, event.view(), None))
            self.core.cache.read_ahead(runs)

    def offer(self, event: Event, view: JsonObject, subscription: str) -> None:
        if event.type not in self._index:
            return
        cache = self.core.cache
        waits = sorted(self._candidates(event, view, subscription))
        cache.read_ahead(wait.run for wait in waits)
        for wait in waits:
            run = cache[wait.run]
            self._takes(run, run.steps[wait.step], event, view, subscription)

    def _add(self, wait: _Wait, kind: str, scope: str, expression: str | None, key: str | None) -> None:
        if (key := wait.subject if expression is None else key) is None:
            return
        bucket = self._index.setdefault(kind, {}).setdefault((scope, expression), {})
        if isinstance(held := bucket.setdefault(key, wait), dict):
            held[wait.step] = wait
        elif held is not wait:
            bucket[key] = {held.step: held, wait.step: wait}

    def _candidates(self, event: Event, view: JsonObject, subscription: str | None) -> Iterator[_Wait]:
        for (scope, expression), bucket in self._index[event.type].items():
            everyone = _is_for_everyone(scope, event)
            if expression is None and everyone:
                found = list(bucket.values()) if subscription else []
            elif bucket:
                key = event.ref if expression is None else self._key(expression, event, view, subscription)
                found = [bucket[key]] if key in bucket else []
            else:
                continue
            for held in found:
                for wait in held.values() if isinstance(held, dict) else (held,):
                    if everyone or wait.subject == event.ref:
                        yield wait

    def _key(self, expression: str, event: Event, view: JsonObject, subscription: str | None) -> str | None:
        try:
            return as_key(compile_expression(expression, self.core.limits)({"event": view}))
        except AxiomError as error:
            if subscription:
                self.core.routing.record(event, subscription, "no-match", detail=f"Its key failed: {error}")
            return None

    def _takes(self, run: Run, step: Step, event: Event, view: JsonObject, subscription: str | None) -> bool:
        """Wakes the wait if the event passes its last tests. Lookback has no subscription."""
        core = self.core
        try:
            if not self._matches(run, step, view):
                return False
        except HomeError:
            raise
        except AxiomError as error:
            core.routing.record(
                event, subscription, "no-match", run, f"A match of {step.name!r} failed: {error}"
            )
            return False
        step.event = event.n
        core.steps.break_chain(run, event.depth)
        core.steps.end(run, step, "completed", view)
        detail = f"It woke {step.name!r}." if subscription else f"{step.name!r} found it by looking back."
        core.routing.record(event, subscription, "resumed", run, detail)
        return True

    def _matches(self, run: Run, step: Step, view: JsonObject) -> bool:
        payload = view["payload"] if isinstance(view["payload"], dict) else {}
        if any(payload.get(key) != value for key, value in step.spec.get("payload", {}).items()):
            return False
        if not (expressions := step.spec.get("match")):
            return True
        decider = self.core.runs.decider(run.start.workflow, run.state.revision)
        variables = {"context": decider.context_for(Control(self.core, run), step), "event": view}
        return all(compile_expression(text, self.core.limits).holds(variables) for text in expressions)

    def _earlier_events(self, run: Run, step: Step) -> Iterator[Event]:
        spec, log = step.spec, self.core.event_log
        lookback, kind, scope = spec.get("lookback_us"), spec["event_type"], spec["scope"]
        if lookback == 0 or ("event_key" in spec and spec.get("key") is None):
            return
        after = (
            self.core.reruns.began_at(run) if lookback is None else log.last_before(self.core.now - lookback)
        )
        shelves: list[ShelfName] = (
            [(kind, EVERY)] if scope == "any" else [(kind, run.start.subject), (kind, STRAYS)]
        )
        for event in merge(*(self._unconsumed(run, step, shelf, after) for shelf in shelves), key=_number):
            if event.n != run.start.event and (
                event.ref == run.start.subject or _is_for_everyone(scope, event)
            ):
                yield event

    def _unconsumed(self, run: Run, step: Step, shelf: ShelfName, after: int) -> Iterator[Event]:
        log, expression, key = self.core.event_log, step.spec.get("event_key"), step.spec.get("key")
        if expression is None:
            events = log.on_shelf(shelf, after)
        else:
            events = log.with_key(
                shelf, after, expression, lambda e: self._key(expression, e, e.view(), None), key
            )
        if not events:
            return
        # A loop of waits would otherwise step over everything it has consumed, every time round.
        memo = (shelf, expression, key, "lookback_us" in step.spec and after)
        position = bisect_right(events, run.looked_back.get(memo, after), key=_number)
        while position < len(events) and events[position].n in run.consumed_events:
            run.looked_back[memo] = events[position].n
            position += 1
        for index in range(position, len(events)):
            if events[index].n not in run.consumed_events:
                yield events[index]
