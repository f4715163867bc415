"""The engine's own events, such as `axiom.run.failed`. One is emitted only if a subscription names it."""

from axiom_nb.engine.dispatch.workers import Workers
from axiom_nb.engine.events.routing import Routing
from axiom_nb.engine.events.subscriptions import Subscriptions
from axiom_nb.engine.runs.runs import Runs
from axiom_nb.model.events import ENGINE_SOURCE, NewEvent
from axiom_nb.model.runs import Run
from axiom_nb.model.values import JsonObject


class SystemEvents:
    def __init__(self, subscriptions: Subscriptions, routing: Routing, runs: Runs, workers: Workers) -> None:
        self._subscriptions, self._routing, self._workers = subscriptions, routing, workers
        runs.failed.connect(self._run_failed)
        runs.blocked.connect(self._run_blocked)

    def emit(self, type: str, payload: JsonObject, depth: int) -> None:
        if subscriptions := self._subscriptions.naming(type):
            new: NewEvent = {"type": type, "source": ENGINE_SOURCE, "payload": payload, "depth": depth}
            event = self._routing.publish(new, subscriptions)
            event.ref = f"{type}/{event.id}"

    def emit_about(self, run: Run, type: str, details: JsonObject, is_timed: bool = False) -> None:
        """With `is_timed`, the cause is time passing, so the event begins a new chain."""
        if not (start := run.start).quiet:
            about = {"runId": start.id, "workflow": start.workflow, "subject": start.subject}
            self.emit(type, {**about, "title": start.title, **details}, 0 if is_timed else run.state.depth)

    def _run_failed(self, run: Run) -> None:
        self.emit_about(run, "axiom.run.failed", {"reason": run.state.failure_reason})

    def _run_blocked(self, run: Run) -> None:
        if self._workers.executing:  # Otherwise every run is blocked, and no workflow could act on the event.
            self.emit_about(run, "axiom.run.blocked", {"reason": run.state.blocked_reason})
