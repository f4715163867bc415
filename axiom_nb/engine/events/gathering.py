"""Keeps the events of a subscription with `debounce` or `batch`, and starts one run for several of them."""

from collections import deque
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.catalog import Catalog
from axiom_nb.engine.events.ledger import Ledger
from axiom_nb.engine.events.log import EventLog
from axiom_nb.engine.queues import DueTimes
from axiom_nb.engine.runs.cache import RunCache
from axiom_nb.engine.runs.runs import Runs
from axiom_nb.engine.runs.subjects import Subjects
from axiom_nb.model.definitions import Definition
from axiom_nb.model.errors import AxiomError, HomeError
from axiom_nb.model.events import Event
from axiom_nb.model.rows import Row, as_journalled
from axiom_nb.model.runs import Run
from axiom_nb.model.values import JsonObject

# Events that never pause start their run after this many times the debounce.
_LONGEST_DEBOUNCE = 10
# The most runs that time alone starts in one commit, and the most events that are loaded at once.
_PER_COMMIT, _PER_READ = 1000, 1000


class _Group(NamedTuple):
    """What the events of one run have in common."""

    subject: str
    workflow: str
    subscription: str


class _Gathered(Row):
    n: int
    subject: str
    workflow: str
    event: int
    subscription: str
    gathered_at: int


class Gathering:
    def __init__(
        self,
        batch: Batch,
        catalog: Catalog,
        cache: RunCache,
        subjects: Subjects,
        runs: Runs,
        log: EventLog,
        ledger: Ledger,
    ) -> None:
        self._batch, self._workflows, self._subscriptions = batch, catalog.workflows, catalog.subscriptions
        self._cache, self._runs, self._log, self._ledger = cache, runs, log, ledger
        self._subjects = subjects
        self._groups: dict[_Group, deque[_Gathered]] = {}
        for entry in (_Gathered(**row) for row in batch.reader.scan("gathered")):
            group = _Group(entry.subject, entry.workflow, entry.subscription)
            self._groups.setdefault(group, deque()).append(entry)
        self._due: DueTimes[_Group] = DueTimes()
        for group in self._groups:
            self._due.set(group, self._due_at(group))
        self.next_due = self._due.first
        # The groups that are due but have an active run to wait for, by subject and workflow.
        self._behind_run: dict[tuple[str, str], dict[_Group, None]] = {}
        runs.ended.connect(self._run_ended)
        catalog.workflows.changed.connect(self._definition_changed)
        catalog.subscriptions.changed.connect(self._definition_changed)

    def add(self, subscription: str, workflow: str, ref: str, event: Event) -> None:
        entry = _Gathered(self._batch.next_n(), ref, workflow, event.n, subscription, self._batch.now)
        self._groups.setdefault(group := _Group(ref, workflow, subscription), deque()).append(entry)
        self._batch.facts.put("queued", entry.n, entry)
        until = "its batch is due" if self._subscriptions.newest[subscription].batch else "the events pause"
        self._ledger.record(event, subscription, "queued", detail=f"It starts {workflow!r} when {until}.")
        self._review(group)

    def fire_due(self) -> None:
        if due := self._due.take_due(self._batch.now, _PER_COMMIT):
            self._cache.read_active((group.subject, group.workflow) for group in due)
            self._subjects.read_ahead(group.subject for group in due)
            self._log.read_numbered(islice((e.event for g in due for e in self._groups[g]), _PER_READ))
            for group in due:
                self._review(group)
                self._batch.run_deferred()

    def _review(self, group: _Group) -> None:
        """Starts the group's run, or notes what that waits for."""
        while group in self._groups:
            due_at = self._due_at(group)
            if due_at is None or due_at > self._batch.now:
                return self._due.set(group, due_at)
            self._due.set(group, None)
            if self._cache.active_run(group.subject, group.workflow):
                self._behind_run.setdefault(group[:2], {})[group] = None
                return None
            self._start(group)
        return None

    def _due_at(self, group: _Group) -> int | None:
        """None if time alone will not start the run."""
        entries, content = self._groups[group], self._subscriptions.newest[group.subscription]
        first, last = entries[0].gathered_at, entries[-1].gathered_at
        if self._workflows.by_name[group.workflow].paused:
            return None
        if length_us := content.debounce_us:
            return min(last + length_us, first + _LONGEST_DEBOUNCE * length_us)
        batch, is_removed = content.batch, not self._subscriptions.find(group.subscription)
        if not batch or is_removed or (batch["size"] and len(entries) >= batch["size"]):
            return first
        return batch["within_us"] and first + batch["within_us"]

    def _start(self, group: _Group) -> None:
        entries, name = self._groups[group], group.subscription
        events, views = self._next_events(group)
        for _ in events:
            n = entries.popleft().n
            self._batch.facts.delete("queued", n, n=n)
        if not entries:
            del self._groups[group]
        try:
            run = self._runs.create(group.workflow, group.subject, event=events[-1], events=views)
        except HomeError:
            raise
        except AxiomError as error:
            for event in events:
                self._ledger.record(event, name, "failed", detail=str(error))
        else:
            run.state.depth = max(event.depth for event in events)
            for event in events:
                self._ledger.record(event, name, "started", run)

    def _next_events(self, group: _Group) -> tuple[list[Event], list[JsonObject]]:
        """As many as can be passed to an action together. The others are left for the next run."""
        content, limits = self._subscriptions.newest[group.subscription], self._batch.limits
        room = min(limits.value_bytes * 3 // 4, limits.context_bytes // 2)
        # If the subscription no longer gathers, its workflow may look only at `ctx.event`.
        most = content.batch["size"] if content.batch else None if content.debounce_us else 1
        numbers = (entry.event for entry in islice(self._groups[group], most))
        events: list[Event] = []
        views: list[JsonObject] = []
        while some := list(islice(numbers, _PER_READ)):
            self._log.read_numbered(some)
            for event in map(self._log.numbered, some):
                room -= len(as_journalled(view := event.view()))
                if room < 0 and events:
                    return events, views
                events.append(event)
                views.append(view)
        return events, views

    def _run_ended(self, run: Run) -> None:
        if self._behind_run:
            self._review_later(self._behind_run.pop((run.start.subject, run.start.workflow), ()))

    def _definition_changed(self, changed: Definition) -> None:
        self._review_later(group for group in self._groups if changed.name in group[1:])

    def _review_later(self, groups: Iterable[_Group]) -> None:
        for group in groups:
            self._batch.later(self._review, group)
