"""Starts a run for an event. If the subject has an active run, the subscription's `if_active` decides."""

from collections import deque

from msgspec import Struct

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.catalog import Definitions
from axiom_nb.engine.events.gathering import Gathering
from axiom_nb.engine.events.ledger import Ledger
from axiom_nb.engine.events.log import EventLog
from axiom_nb.engine.events.subscriptions import Subscription
from axiom_nb.engine.runs.cache import RunCache
from axiom_nb.engine.runs.runs import Runs
from axiom_nb.engine.runs.subjects import Subjects
from axiom_nb.model.contents import WorkflowContent
from axiom_nb.model.definitions import Definition
from axiom_nb.model.errors import AxiomError, HomeError
from axiom_nb.model.events import Event
from axiom_nb.model.runs import Run


class _Queued(Struct):
    """An event that starts its run when the subject's active run has ended."""

    n: int
    subject: str
    workflow: str
    event: int
    subscription: str


class Starts:
    def __init__(
        self,
        batch: Batch,
        workflows: Definitions[WorkflowContent],
        cache: RunCache,
        runs: Runs,
        log: EventLog,
        ledger: Ledger,
        subjects: Subjects,
        gathering: Gathering,
    ) -> None:
        self._batch, self._workflows, self._cache = batch, workflows, cache
        self._runs, self._log, self._ledger = runs, log, ledger
        self._subjects, self._gathering = subjects, gathering
        # By subject and workflow.
        self._queues: dict[tuple[str, str], deque[_Queued]] = {}
        for entry in (_Queued(*row) for row in batch.reader.read("queued")):
            self._queues.setdefault((entry.subject, entry.workflow), deque()).append(entry)
        runs.ended.connect(self._run_ended)
        workflows.changed.connect(self._workflow_changed)

    def start(self, subscription: Subscription, workflow: str, event: Event) -> None:
        (name, content), record = subscription, self._ledger.record
        if (ref := content.subject or event.ref) is None:
            detail = f"The event has no ref, so there is no subject to start {workflow!r} on."
            return record(event, name, "failed", detail=detail)
        definition = self._workflows.by_name.get(workflow)
        if definition and definition.paused:
            return record(event, name, "skipped", detail=f"The workflow {workflow!r} is paused.")
        if content.subject and not self._subjects.find(ref):
            self._subjects.save(self._subjects.draft(ref, None))  # It takes no title from one of its events.
        if content.debounce_us or content.batch:
            return self._gathering.add(name, workflow, ref, event)
        active, policy = self._cache.active_run(ref, workflow), content.if_active
        if policy in ("queue", "latest") and (active or (ref, workflow) in self._queues):
            return self._enqueue(subscription, workflow, ref, event, active)
        if active and policy == "skip":
            return record(
                event, name, "skipped", active, f"{ref!r} already has an active run of {workflow!r}."
            )
        return self._create_run(name, workflow, ref, event, replacing=active)

    def _create_run(
        self, subscription: str, workflow: str, ref: str, event: Event, replacing: Run | None = None
    ) -> None:
        try:
            run = self._runs.create(workflow, ref, event=event, replacing=replacing)
        except HomeError:
            raise
        except AxiomError as error:
            self._ledger.record(event, subscription, "failed", detail=str(error))
        else:
            self._ledger.record(event, subscription, "started", run)

    def _enqueue(
        self, subscription: Subscription, workflow: str, ref: str, event: Event, active: Run | None
    ) -> None:
        name, queue = subscription.name, self._queues.setdefault((ref, workflow), deque())
        if subscription.content.if_active == "latest":
            for older in [entry for entry in queue if entry.subscription == name]:
                queue.remove(older)
                detail = f"The newer event {event.id!r} took its place in the queue."
                self._ledger.record(self._dequeued(older), name, "skipped", detail=detail)
        queue.append(entry := _Queued(self._batch.next_n(), ref, workflow, event.n, name))
        self._batch.facts.put("queued", entry.n, entry)
        self._ledger.record(event, name, "queued", active, f"It starts {workflow!r} after this run.")

    def _run_ended(self, run: Run) -> None:
        if (pair := (run.start.subject, run.start.workflow)) in self._queues:
            self._batch.later(self._start_queued, pair)

    def _workflow_changed(self, workflow: Definition) -> None:
        for pair in self._queues:
            if pair[1] == workflow.name:
                self._batch.later(self._start_queued, pair)

    def _start_queued(self, pair: tuple[str, str]) -> None:
        definition = self._workflows.by_name.get(pair[1])
        while pair in self._queues and definition and not definition.paused:
            if self._cache.active_run(*pair):
                return
            entry = self._queues[pair].popleft()
            if not self._queues[pair]:
                del self._queues[pair]
            self._create_run(entry.subscription, entry.workflow, entry.subject, self._dequeued(entry))

    def _dequeued(self, entry: _Queued) -> Event:
        self._batch.facts.delete("queued", entry.n, n=entry.n)
        return self._log.numbered(entry.event)
