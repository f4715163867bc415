"""Steps that wait for an event."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from sys import intern
from typing import TYPE_CHECKING

from msgspec.structs import replace

from axiom_nb.engine.control import Control
from axiom_nb.engine.lookback import earlier_events
from axiom_nb.engine.match_keys import follows_context, wait_key
from axiom_nb.engine.part import Part
from axiom_nb.engine.wait_index import Address, Wait, WaitIndex, step_and_run, wait_of
from axiom_nb.expressions import as_key, compile_expression
from axiom_nb.model.errors import AxiomError, ExpressionError, HomeError
from axiom_nb.model.events import Event
from axiom_nb.model.limits import MIB
from axiom_nb.model.rows import as_journalled
from axiom_nb.model.runs import Run
from axiom_nb.model.steps import Step
from axiom_nb.model.values import Json, JsonObject

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core

# An event that is larger than this is stored once for all the waits that take it.
_LARGE_BYTES = 4096
# A graph copies its event into its context. Past this much in one commit, waits end in the next ones.
_COPIED_BYTES = 16 * MIB
# A match that has run out of time or steps this often on one event is not tried on it again.
_SLOW_TRIES = 3


@dataclass(slots=True)
class _Offered:
    """An event on its way round the waits."""

    event: Event
    view: JsonObject
    size_bytes: int = 0
    too_slow: Counter[str] = field(default_factory=Counter)

    @property
    def is_large(self) -> bool:
        self.size_bytes = self.size_bytes or len(as_journalled(self.view))
        return self.size_bytes > _LARGE_BYTES


class Waits(Part):
    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        self._index = WaitIndex(core.limits)
        # By run, the waits whose match reads the context; and the runs whose context may have changed.
        self.following: dict[int, set[int]] = {}
        self._moved: dict[int, Run] = {}
        # Both are of this commit: the large events that waits have taken, and the bytes of all their copies.
        self._large: dict[int, _Offered] = {}
        self._copied_bytes = 0
        for step, run, subject, follows, *address in core.reader.scan("open_waits"):
            self._index.add(wait_of(step, run), Address(intern(subject), *address))
            if follows:
                self.following.setdefault(run, set()).add(step)

    @property
    def commit_is_full(self) -> bool:
        return self._copied_bytes > _COPIED_BYTES

    def open(self, run: Run, step: Step) -> None:
        if "event_key" not in step.spec and (step.spec.get("match") or step.spec.get("payload")):
            step.spec = step.spec | {"match_key": self._match_key(run, step)}
        for event in earlier_events(self.core, run, step.spec):
            if self._takes(run, step, self._large.get(event.n) or _Offered(event, event.view()), None):
                return
        self._file(run, step)
        if "match_key" in step.spec and follows_context(step.spec):
            self.following.setdefault(step.run, set()).add(step.n)

    def closed(self, run: Run, step: Step) -> None:
        self._unfile(run, step)
        if following := self.following.get(step.run):
            following.discard(step.n)
            if not following:
                del self.following[step.run]
        if step.status == "completed" and step.event in self._large:
            self.core.facts.put("wait_outputs", step.event, {"n": step.event, "output": step.output})
            self.core.steps.save(replace(step, output=None))

    def deliver(self, run: Run, step: Step) -> None:
        """Ends a wait that took its event in an earlier commit."""
        assert step.event is not None
        if not (offered := self._large.get(step.event)):
            event = self.core.event_log.numbered(step.event)
            offered = _Offered(event, event.view())
        self._end(run, step, offered)

    def run_moved(self, run: Run) -> None:
        self._moved[run.state.n] = run

    def end_commit(self) -> None:
        self._refresh_keys()
        self._large, self._copied_bytes = {}, 0

    def read_ahead(self, events: list[Event]) -> None:
        """Loads the parked runs that these events may wake, all at once."""
        if len(events) > 1:
            runs: set[int] = set()
            for event in events:
                if event.ref is not None and event.type in self._index.by_type:
                    event.known = True  # For now: an event for everyone reads its runs when it is offered.
                    runs.update(step_and_run(wait)[1] for wait in self._candidates(event, event.view(), None))
            self.core.cache.read_ahead(runs)

    def offer(self, event: Event, view: JsonObject, subscription: str) -> None:
        if event.type not in self._index.by_type:
            return
        self._refresh_keys()
        cache, offered = self.core.cache, _Offered(event, view)
        waits = list(map(step_and_run, sorted(self._candidates(event, view, subscription))))
        cache.read_ahead(run for _, run in waits)
        for step, n in waits:
            self._takes(run := cache[n], run.steps[step], offered, subscription)

    def key(self, expression: str, event: Event, view: JsonObject, subscription: str | None) -> str | None:
        try:
            return as_key(compile_expression(expression, self.core.limits)({"event": view}))
        except AxiomError as error:
            if subscription:
                self.core.routing.record(event, subscription, "no-match", detail=f"Its key failed: {error}")
            return None

    def _file(self, run: Run, step: Step) -> None:
        self._index.add(wait_of(step.n, step.run), Address.of(run.start.subject, step.spec))

    def _unfile(self, run: Run, step: Step) -> None:
        self._index.remove(wait_of(step.n, step.run), Address.of(run.start.subject, step.spec))

    def _candidates(self, event: Event, view: JsonObject, subscription: str | None) -> Iterator[Wait]:
        def key_of(expression: str) -> str | None:
            return self.key(expression, event, view, subscription)

        return self._index.candidates(event, view, key_of, to_all=subscription is not None)

    def _context(self, run: Run, step: Step) -> Mapping[str, Json]:
        decider = self.core.runs.decider(run.start.workflow, run.state.revision)
        return decider.context_for(Control(self.core, run), step)

    def _match_key(self, run: Run, step: Step) -> list[str] | None:
        return wait_key(step.spec, self._context(run, step), self.core.limits)

    def _refresh_keys(self) -> None:
        while self._moved:
            n, run = self._moved.popitem()
            for step in (run.steps[number] for number in sorted(self.following.get(n, ()))):
                if (key := self._match_key(run, step)) != step.spec["match_key"]:
                    self._unfile(run, step)
                    step.spec = step.spec | {"match_key": key}
                    self._file(run, step)
                    self.core.steps.save(step)

    def _takes(self, run: Run, step: Step, offered: _Offered, subscription: str | None) -> bool:
        """Wakes the wait if the event passes its last tests. Lookback has no subscription."""
        core, event = self.core, offered.event
        try:
            if not self._matches(run, step, offered):
                return False
        except HomeError:
            raise
        except AxiomError as error:
            detail = f"A match of {step.name!r} failed: {error}"
            core.routing.record(event, subscription, "no-match", run, detail)
            return False
        step.event = event.n
        core.steps.break_chain(run, event.depth)
        if self.commit_is_full and offered.is_large:
            self.closed(run, step)
            core.timers.set(step, core.now)
        else:
            self._end(run, step, offered)
        detail = f"It woke {step.name!r}." if subscription else f"{step.name!r} found it by looking back."
        core.routing.record(event, subscription, "resumed", run, detail)
        return True

    def _end(self, run: Run, step: Step, offered: _Offered) -> None:
        core = self.core
        if offered.is_large:
            self._large[offered.event.n] = offered
            if not core.runs.is_function(run):
                self._copied_bytes += offered.size_bytes
        core.steps.end(run, step, "completed", offered.view)

    def _matches(self, run: Run, step: Step, offered: _Offered) -> bool:
        view = offered.view
        payload = view["payload"] if isinstance(view["payload"], dict) else {}
        if any(payload.get(key) != value for key, value in step.spec.get("payload", {}).items()):
            return False
        if not (expressions := step.spec.get("match")):
            return True
        variables = {"context": self._context(run, step), "event": view}
        return all(self._holds(text, variables, offered) for text in expressions)

    def _holds(self, text: str, variables: JsonObject, offered: _Offered) -> bool:
        if offered.too_slow[text] >= _SLOW_TRIES:
            raise ExpressionError(f"It took too long on this event for {_SLOW_TRIES} other waits.")
        try:
            return compile_expression(text, self.core.limits).holds(variables)
        except ExpressionError as error:
            offered.too_slow[text] += "takes more than" in str(error)
            raise
