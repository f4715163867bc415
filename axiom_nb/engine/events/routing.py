"""Stores each new event, offers it to waiting runs, and starts the workflows that subscribe to it."""

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.events.ledger import Ledger
from axiom_nb.engine.events.log import EventLog
from axiom_nb.engine.events.starts import Starts
from axiom_nb.engine.events.subscriptions import Subscription, Subscriptions
from axiom_nb.engine.runs.cache import RunCache
from axiom_nb.engine.runs.subjects import Subjects
from axiom_nb.engine.signals import Signal
from axiom_nb.expressions import compile_expression
from axiom_nb.model.errors import AxiomError
from axiom_nb.model.events import Event, NewEvent
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.commands import Emit, EventCounts


class Routing:
    def __init__(
        self,
        batch: Batch,
        cache: RunCache,
        subjects: Subjects,
        log: EventLog,
        ledger: Ledger,
        subscriptions: Subscriptions,
        starts: Starts,
    ) -> None:
        self._batch, self._cache, self._subjects, self._log = batch, cache, subjects, log
        self._ledger, self._subscriptions, self._starts = ledger, subscriptions, starts
        # The events of one command, before any of them is routed.
        self.arriving: Signal[[list[Event]]] = Signal()
        # An event for waiting runs, with its view and the name of the subscription that dispatches it.
        self.dispatched: Signal[[Event, JsonObject, str]] = Signal()

    def read_ahead(self, events: list[NewEvent]) -> None:
        """Loads what routing these events needs. It must be called before `emit`."""
        ids, refs, to_start = [], [], []
        for event in events:
            if id := event.get("id"):
                ids.append(id)
            if ref := event.get("ref"):
                subscriptions = self._subscriptions.to_type(event["type"])
                starts = [(ref, workflow) for each in subscriptions for workflow in each.content.start]
                to_start += starts
                # To wake a run, it is enough to know that its subject exists.
                if starts or not self._cache.has_active(ref):
                    refs.append(ref)
        if ids:
            self._log.read_ahead(ids)
        if refs:
            self._subjects.read_ahead(refs)
            self._cache.read_active(to_start)

    def emit(self, command: Emit) -> EventCounts:
        events, accepted = [self._log.draft(new) for new in command.events], 0
        for event in events:
            if event.depth:
                self._batch.require_short_chain(f"Emitting {event.type!r}", event.depth)
        self.arriving.send(events)
        for event in events:
            if not self._log.has_seen(event.source, event.id):
                accepted += 1
                self._route(event, self._subscriptions.to_type(event.type))
                self._batch.run_deferred()
        return EventCounts(accepted, len(events) - accepted, events[-1].id if events else None)

    def publish(self, new: NewEvent, only_to: list[Subscription] | None = None) -> Event:
        """For an event that arises inside the engine. It is routed later in this batch."""
        event = self._log.draft(new)
        self._batch.later(self._route, event, only_to or self._subscriptions.to_type(event.type))
        return event

    def _route(self, event: Event, subscriptions: list[Subscription]) -> None:
        self._log.add(event)
        rows_before, view = self._ledger.rows_written, event.view()
        matching = [
            each for each in subscriptions if not each.content.filter or self._passes(each, event, view)
        ]
        starts = [(each, workflow) for each in matching for workflow in each.content.start]
        makes_subject = starts and any(each.content.subject is None for each, _ in starts)
        event.known = (ref := event.ref) is not None and bool(
            makes_subject or self._cache.has_active(ref) or self._subjects.find(ref)
        )
        if dispatcher := next((each for each in matching if each.content.dispatch), None):
            self._log.keep_for_waits(event)
            self.dispatched.send(event, view, dispatcher.name)
        for subscription, workflow in starts:
            # This is deferred, so that a run which the event has woken can end before the new one starts.
            self._batch.later(self._starts.start, subscription, workflow, event)
        if not starts and self._ledger.rows_written == rows_before:
            why = "no open wait matched it" if dispatcher else "no subscription matched it"
            self._ledger.record(event, None, "no-match", detail=f"It started no workflow, and {why}.")

    def _passes(self, subscription: Subscription, event: Event, view: JsonObject) -> bool:
        try:
            expression = compile_expression(subscription.content.filter or "", self._batch.limits)
            return expression.holds({"event": view})
        except AxiomError as error:
            self._ledger.record(event, subscription.name, "filter-error", detail=str(error))
            return False
