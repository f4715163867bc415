"""From an event to the runs that it starts and wakes, with a ledger row for everything it did."""

from collections import deque
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from axiom_nb.engine.part import Part, command
from axiom_nb.expressions import compile_expression
from axiom_nb.model.definitions import Definition
from axiom_nb.model.errors import AxiomError, HomeError
from axiom_nb.model.events import ENGINE_SOURCE, Event, NewEvent
from axiom_nb.model.runs import Run
from axiom_nb.model.values import Json, JsonObject

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core

DISPATCH: JsonObject = {"on": [], "filter": None, "start": [], "dispatch": True, "if_active": "skip"}


@dataclass(frozen=True)
class _Subscription:
    name: str
    on: list[str]
    filter: str | None
    start: list[str]
    dispatch: bool
    if_active: str

    def names(self, kind: str) -> bool:
        return kind in self.on or any(f"{q}{kind}{q}" in (self.filter or "") for q in "'\"")


@dataclass
class _Queued:
    n: int
    subject: str
    workflow: str
    event: int
    subscription: str


class Routing(Part):
    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        self.published_in_a_row = 0
        self._rows_written = 0
        self._queues: dict[tuple[str, str], deque[_Queued]] = {}
        for row in core.reader.read("queued"):
            self._queues.setdefault((row["subject"], row["workflow"]), deque()).append(_Queued(**row))
        self.subscriptions_changed()
        if core.catalog.get("subscription", "dispatch") is None:
            entry = {"kind": "subscription", "name": "dispatch", "content": dict(DISPATCH)}
            core.later(core.catalog.define, [entry], None, False)

    def subscriptions_changed(self) -> None:
        vars(self).pop("_enabled", None)
        self._by_type: dict[str, list[_Subscription]] = {}
        self._listeners: dict[str, list[_Subscription]] = {}

    @cached_property
    def _enabled(self) -> list[_Subscription]:
        catalog = self.core.catalog
        return [
            _Subscription(found.name, **{key: catalog.content(found)[key] for key in DISPATCH})
            for found in sorted(catalog.current("subscription"), key=lambda found: found.name)
            if not found.paused
        ]

    def read_ahead(self, batches: list[list[NewEvent]]) -> None:
        if events := [event for batch in batches for event in batch]:
            self.core.event_log.read_ahead(id for event in events if (id := event.get("id")))
            self.core.subjects.read_ahead(
                ref
                for event in events
                if (ref := event.get("ref")) and self._needs_subject(event["type"], ref)
            )
            self.core.cache.read_active(
                (ref, workflow)
                for event in events
                if (ref := event.get("ref"))
                for subscription in self._subscribed_to(event["type"])
                for workflow in subscription.start
            )

    @command
    def emit(self, events: list[NewEvent]) -> JsonObject:
        core, accepted = self.core, 0
        made = [self.make(new) for new in events]
        for event in made:
            if event.depth:
                self.require_short_chain(f"Emitting {event.type!r}", event.depth)
        core.waits.read_ahead(made)
        for event in made:
            if not core.event_log.has_seen(event.source, event.id):
                accepted += 1
                self.route(event)
                core.catch_up()
        return {
            "accepted": accepted,
            "duplicates": len(made) - accepted,
            "last_id": made[-1].id if made else None,
        }

    def require_short_chain(self, what: str, depth: int) -> None:
        if depth > (limits := self.core.limits).event_chain:
            raise limits.exceeded("event_chain", f"{what} would make a chain of {depth} events")

    def make(self, new: NewEvent) -> Event:
        """The event gets its number when it is routed."""
        return Event(
            n=0, id=new.get("id") or self.core.new_id(), source=new["source"], type=new["type"],
            payload=new["payload"], ref=new.get("ref"), time=new.get("time"), actor=new.get("actor"),
            repository=new.get("repository"), received_at=self.core.now,
            depth=new.get("depth", 0), dispatched=False, known=False,
        )  # fmt: skip

    def notify(self, kind: str, payload: JsonObject, depth: int = 0) -> None:
        """Emits one of the engine's own events, if a subscription asks for it by name."""
        if kind not in self._listeners:
            self._listeners[kind] = [s for s in self._enabled if s.names(kind)]
        if listeners := self._listeners[kind]:
            event = self.make({"type": kind, "source": ENGINE_SOURCE, "payload": payload, "depth": depth})
            event.ref = f"{kind}/{event.id}"
            self.core.later(self.route, event, listeners)

    def notify_about(self, run: Run, kind: str, **details: Json) -> None:
        if not (start := run.start).quiet:
            about = {"runId": start.id, "workflow": start.workflow, "subject": start.subject}
            # What follows from time passing begins a new chain.
            depth = 0 if kind in ("axiom.task.escalated", "axiom.task.expired") else run.state.depth
            self.notify(kind, {**about, "title": start.title, **details}, depth)

    def route(self, event: Event, listeners: list[_Subscription] | None = None) -> None:
        core = self.core
        event.n = core.next_n()
        core.event_log.add(event)
        rows_before, view = self._rows_written, event.view()
        matching = [s for s in listeners or self._subscribed_to(event.type) if self._passes(s, event, view)]
        starts = [(s, workflow) for s in matching for workflow in s.start]
        event.known = (ref := event.ref) is not None and bool(
            starts or core.cache.has_active(ref) or core.subjects.find(ref)
        )
        if dispatcher := next((s for s in matching if s.dispatch), None):
            core.event_log.shelve(event)
            core.waits.offer(event, view, dispatcher.name)
        for subscription, workflow in starts:
            # Later, so a run that this event has just woken can end and make room for the new one.
            core.later(self._trigger, subscription, workflow, event)
        if not starts and self._rows_written == rows_before:
            why = "no open wait matched it" if dispatcher else "no subscription matched it"
            self.record(event, None, "no-match", detail=f"It started no workflow, and {why}.")

    def record(
        self,
        event: Event,
        subscription: str | None,
        outcome: str,
        run: Run | None = None,
        detail: str | None = None,
    ) -> None:
        self._rows_written += 1
        n = self.core.next_n()
        row = {"n": n, "event": event.n, "subscription": subscription, "outcome": outcome, "detail": detail}
        self.core.facts.put("ledger", n, row | {"run_id": run and run.start.id, "recorded_at": self.core.now})

    def run_ended(self, run: Run) -> None:
        if (pair := (run.start.subject, run.start.workflow)) in self._queues:
            self.core.later(self._start_queued, pair)

    def workflow_changed(self, workflow: Definition) -> None:
        for pair in self._queues:
            if pair[1] == workflow.name:
                self.core.later(self._start_queued, pair)

    def _needs_subject(self, kind: str, ref: str) -> bool:
        """To wake a run it is enough to know that its subject exists."""
        return not self.core.cache.has_active(ref) or any(s.start for s in self._subscribed_to(kind))

    def _subscribed_to(self, kind: str) -> list[_Subscription]:
        if (found := self._by_type.get(kind)) is None:
            found = [s for s in self._enabled if not s.on or kind in s.on]
            if any(s.on for s in found):  # Types that nobody names are unbounded in number.
                self._by_type[kind] = found
        return found

    def _passes(self, subscription: _Subscription, event: Event, view: JsonObject) -> bool:
        if not subscription.filter:
            return True
        try:
            return compile_expression(subscription.filter, self.core.limits).holds({"event": view})
        except AxiomError as error:
            self.record(event, subscription.name, "filter-error", detail=str(error))
            return False

    def _trigger(self, subscription: _Subscription, workflow: str, event: Event) -> None:
        name, policy = subscription.name, subscription.if_active
        if event.ref is None:
            detail = f"The event has no ref, so there is no subject to start {workflow!r} on."
            return self.record(event, name, "failed", detail=detail)
        definition = self.core.catalog.get("workflow", workflow)
        if definition and definition.paused:
            return self.record(event, name, "skipped", detail=f"The workflow {workflow!r} is paused.")
        active = self.core.cache.active_run(event.ref, workflow)
        waiting = (event.ref, workflow) in self._queues
        if policy in ("queue", "latest") and (active or waiting):
            return self._enqueue(subscription, workflow, event, active)
        if active and policy == "skip":
            detail = f"{event.ref!r} already has an active run of {workflow!r}."
            return self.record(event, name, "skipped", active, detail)
        return self._start(name, workflow, event, replacing=active)

    def _start(self, subscription: str, workflow: str, event: Event, replacing: Run | None = None) -> None:
        assert event.ref is not None
        try:
            run = self.core.runs.create(workflow, event.ref, event=event, replacing=replacing)
        except HomeError:
            raise
        except AxiomError as error:
            self.record(event, subscription, "failed", detail=str(error))
        else:
            self.record(event, subscription, "started", run)

    def _enqueue(self, subscription: _Subscription, workflow: str, event: Event, active: Run | None) -> None:
        assert event.ref is not None
        queue = self._queues.setdefault((event.ref, workflow), deque())
        if subscription.if_active == "latest":
            for older in [entry for entry in queue if entry.subscription == subscription.name]:
                queue.remove(older)
                detail = f"The newer event {event.id!r} took its place in the queue."
                self.record(self._dequeued(older), older.subscription, "skipped", detail=detail)
        queue.append(entry := _Queued(self.core.next_n(), event.ref, workflow, event.n, subscription.name))
        self.core.facts.put("queued", entry.n, entry)
        self.record(event, subscription.name, "queued", active, f"It starts {workflow!r} after this run.")

    def _start_queued(self, pair: tuple[str, str]) -> None:
        definition = self.core.catalog.get("workflow", pair[1])
        while pair in self._queues and definition and not definition.paused:
            if self.core.cache.active_run(*pair):
                return
            entry = self._queues[pair].popleft()
            if not self._queues[pair]:
                del self._queues[pair]
            self._start(entry.subscription, entry.workflow, self._dequeued(entry))

    def _dequeued(self, entry: _Queued) -> Event:
        self.core.facts.delete("queued", entry.n, n=entry.n)
        return self.core.event_log.numbered(entry.event)
