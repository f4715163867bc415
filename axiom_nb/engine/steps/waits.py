"""Steps that wait for an event."""

from collections import Counter
from collections.abc import Iterator
from sys import intern

from msgspec import Struct, field
from msgspec.structs import replace

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.events.ledger import Ledger
from axiom_nb.engine.events.log import EventLog
from axiom_nb.engine.events.routing import Routing
from axiom_nb.engine.runs.cache import RunCache
from axiom_nb.engine.runs.changes import RunChanges
from axiom_nb.engine.runs.runs import Runs
from axiom_nb.engine.runs.steps import StepHandler, Steps
from axiom_nb.engine.steps.lookback import Lookback
from axiom_nb.engine.steps.match_keys import reads_context, wait_key
from axiom_nb.engine.steps.wait_index import Address, Wait, WaitIndex, step_and_run, wait_of
from axiom_nb.expressions import as_key, compile_expression
from axiom_nb.model.errors import AxiomError, ExpressionError, HomeError
from axiom_nb.model.events import Event
from axiom_nb.model.limits import MIB
from axiom_nb.model.rows import as_journalled
from axiom_nb.model.runs import Run
from axiom_nb.model.specs import WaitSpec
from axiom_nb.model.steps import Step
from axiom_nb.model.values import JsonObject

# An event that is larger than this is stored once for all the waits that take it.
_LARGE_BYTES = 4096
# A graph copies its event into its context. After this much in one commit, further waits end in later ones.
_COPIED_BYTES = 16 * MIB
# A match that has run out of time or steps this often on one event is not tried on that event again.
_SLOW_TRIES = 3


class _Offer(Struct):
    """An event that is being offered to waits."""

    event: Event
    view: JsonObject
    size_bytes: int = 0
    too_slow: Counter[str] = field(default_factory=Counter)

    @property
    def is_large(self) -> bool:
        self.size_bytes = self.size_bytes or len(as_journalled(self.view))
        return self.size_bytes > _LARGE_BYTES


class WaitHandler(StepHandler[WaitSpec]):
    def __init__(
        self,
        batch: Batch,
        cache: RunCache,
        changes: RunChanges,
        runs: Runs,
        steps: Steps,
        routing: Routing,
        log: EventLog,
        ledger: Ledger,
    ) -> None:
        self._batch, self._cache, self._changes, self._runs, self._steps = batch, cache, changes, runs, steps
        self._log, self._ledger, self._lookback = log, ledger, Lookback(batch, log)
        self._index = WaitIndex(batch.limits)
        # For this batch: the large events that waits have taken, and the size of all their copies.
        self._large: dict[int, _Offer] = {}
        self._copied_bytes = 0
        for step, run, subject, has_context, *address in batch.reader.scan("open_waits"):
            self._index.add(wait_of(step, run), Address(intern(subject), *address))
            if has_context:
                runs.context_readers.setdefault(run, set()).add(step)
        routing.arriving.connect(self._read_ahead)
        routing.dispatched.connect(self._offer)

    def begin(self, run: Run, step: Step[WaitSpec]) -> None:
        self._steps.set_timer(step, step.spec.timeout_us)
        if step.spec.event_key is None and (step.spec.match or step.spec.payload):
            step.spec = replace(step.spec, match_key=self._match_key(run, step))
        for event in self._lookback.earlier_events(run, step.spec):
            if self._takes(run, step, self._large.get(event.n) or _Offer(event, event.view()), None):
                return
        self._add_to_index(run, step)
        if step.spec.match_key is not None and reads_context(step.spec):
            self._runs.context_readers.setdefault(step.run, set()).add(step.n)

    def timer_fired(self, run: Run, step: Step[WaitSpec]) -> None:
        if step.event is None:
            return self._steps.time_out(run, step, step.spec.timeout_us)
        # The wait took its event in an earlier commit, which was too full for it to end in.
        if not (offer := self._large.get(step.event)):
            event = self._log.numbered(step.event)
            offer = _Offer(event, event.view())
        return self._end(run, step, offer)

    def closed(self, run: Run, step: Step[WaitSpec]) -> None:
        self._remove_from_index(run, step)
        if readers := self._runs.context_readers.get(step.run):
            readers.discard(step.n)
            if not readers:
                del self._runs.context_readers[step.run]
        if step.status == "completed" and step.event in self._large:
            self._batch.facts.put("wait_outputs", step.event, {"n": step.event, "output": step.output})
            self._steps.save(replace(step, output=None))

    def end_batch(self) -> None:
        self._refresh_keys()
        self._large, self._copied_bytes, self._batch.is_full = {}, 0, False

    def _read_ahead(self, events: list[Event]) -> None:
        """Loads the waiting runs that these events may wake, all at once."""
        if len(events) > 1:
            runs: set[int] = set()
            for event in events:
                if event.ref is not None and event.type in self._index.by_type:
                    # Routing sets this properly. An event for everyone loads its runs when it is offered.
                    event.known = True
                    runs.update(step_and_run(wait)[1] for wait in self._candidates(event, event.view(), None))
            self._cache.read_ahead(runs)

    def _offer(self, event: Event, view: JsonObject, subscription: str) -> None:
        if event.type not in self._index.by_type:
            return
        self._refresh_keys()
        offer = _Offer(event, view)
        waits = list(map(step_and_run, sorted(self._candidates(event, view, subscription))))
        self._cache.read_ahead(run for _, run in waits)
        for step, n in waits:
            self._takes(run := self._cache[n], run.steps[step], offer, subscription)

    def _candidates(self, event: Event, view: JsonObject, subscription: str | None) -> Iterator[Wait]:
        def key_of(expression: str) -> str | None:
            try:
                return as_key(compile_expression(expression, self._batch.limits)({"event": view}))
            except AxiomError as error:
                if subscription:
                    self._ledger.record(event, subscription, "no-match", detail=f"Its key failed: {error}")
                return None

        return self._index.candidates(event, view, key_of, to_all=subscription is not None)

    def _add_to_index(self, run: Run, step: Step[WaitSpec]) -> None:
        self._index.add(wait_of(step.n, step.run), Address.of(run.start.subject, step.spec))

    def _remove_from_index(self, run: Run, step: Step[WaitSpec]) -> None:
        self._index.remove(wait_of(step.n, step.run), Address.of(run.start.subject, step.spec))

    def _match_key(self, run: Run, step: Step[WaitSpec]) -> list[str]:
        return wait_key(step.spec, self._runs.context_for(run, step), self._batch.limits)

    def _refresh_keys(self) -> None:
        """Indexes again the waits whose keys come from a context that may have changed."""
        while self._runs.decided:
            n, run = self._runs.decided.popitem()
            for step in (run.steps[number] for number in sorted(self._runs.context_readers.get(n, ()))):
                if (key := self._match_key(run, step)) != step.spec.match_key:
                    self._remove_from_index(run, step)
                    step.spec = replace(step.spec, match_key=key)
                    self._add_to_index(run, step)
                    self._steps.save(step)

    def _takes(self, run: Run, step: Step[WaitSpec], offer: _Offer, subscription: str | None) -> bool:
        """Ends the wait if the event matches it. An event that is found by lookback has no subscription."""
        event = offer.event
        try:
            if not self._matches(run, step, offer):
                return False
        except HomeError:
            raise
        except AxiomError as error:
            self._ledger.record(
                event, subscription, "no-match", run, f"A match of {step.name!r} failed: {error}"
            )
            return False
        step.event = event.n
        self._changes.restart_chain(run, event.depth)
        if self._batch.is_full and offer.is_large:
            self.closed(run, step)
            self._steps.set_timer(step, 0)
        else:
            self._end(run, step, offer)
        detail = f"It woke {step.name!r}." if subscription else f"{step.name!r} found it by looking back."
        self._ledger.record(event, subscription, "resumed", run, detail)
        return True

    def _end(self, run: Run, step: Step[WaitSpec], offer: _Offer) -> None:
        if offer.is_large:
            self._large[offer.event.n] = offer
            if not self._runs.is_function(run):
                self._copied_bytes += offer.size_bytes
                self._batch.is_full = self._copied_bytes > _COPIED_BYTES
        self._steps.end(run, step, "completed", offer.view)

    def _matches(self, run: Run, step: Step[WaitSpec], offer: _Offer) -> bool:
        spec, view = step.spec, offer.view
        if spec.payload:
            payload = view["payload"] if isinstance(view["payload"], dict) else {}
            if any(payload.get(key) != value for key, value in spec.payload.items()):
                return False
        if not spec.match:
            return True
        variables = {"context": self._runs.context_for(run, step), "event": view}
        return all(self._holds(text, variables, offer) for text in spec.match)

    def _holds(self, text: str, variables: JsonObject, offer: _Offer) -> bool:
        if offer.too_slow[text] >= _SLOW_TRIES:
            raise ExpressionError(f"It took too long on this event for {_SLOW_TRIES} other waits.")
        try:
            return compile_expression(text, self._batch.limits).holds(variables)
        except ExpressionError as error:
            offer.too_slow[text] += "takes more than" in str(error)
            raise
