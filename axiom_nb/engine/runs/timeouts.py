"""Fails each run that has been active for longer than its workflow's `timeout`."""

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.catalog import Definitions
from axiom_nb.engine.queues import DueTimes
from axiom_nb.engine.runs.cache import RunCache
from axiom_nb.engine.runs.changes import RunChanges
from axiom_nb.engine.runs.runs import Runs
from axiom_nb.model.contents import WorkflowContent
from axiom_nb.model.runs import Run
from axiom_nb.model.times import SECOND_US


class RunTimeouts:
    def __init__(
        self,
        batch: Batch,
        workflows: Definitions[WorkflowContent],
        cache: RunCache,
        changes: RunChanges,
        runs: Runs,
    ) -> None:
        self._batch, self._workflows, self._cache = batch, workflows, cache
        self._changes, self._runs = changes, runs
        self._due: DueTimes[int] = DueTimes(batch.reader.scan("run_timeouts"))
        self.next_due = self._due.first
        runs.activated.connect(self._activated)
        runs.ended.connect(self._ended)

    def fire_due(self) -> None:
        if not (due := self._due.take_due(self._batch.now)):
            return
        fitting = self._cache.read_first(due)
        for n in due[fitting:]:
            self._due.set(n, self._batch.now)
        for n in due[:fitting]:
            if (run := self._cache[n]).active:
                self._changes.restart_chain(run)
                self._runs.end(run, "failed", self._reason(run))
                self._batch.run_deferred()

    def _activated(self, run: Run) -> None:
        """A run that is retried has its whole time again."""
        if length_us := self._length_us(run):
            run.state.timeout_at = self._batch.now + length_us
            self._due.set(run.start.n, run.state.timeout_at)

    def _ended(self, run: Run) -> None:
        if run.state.timeout_at is not None:
            run.state.timeout_at = None
            self._due.set(run.start.n, None)

    def _length_us(self, run: Run) -> int | None:
        return self._workflows.revision(run.start.workflow, run.state.revision).timeout_us

    def _reason(self, run: Run) -> str:
        after = f" after {length_us / SECOND_US:g} s" if (length_us := self._length_us(run)) else ""
        place = next((f", at {step.name!r}" for step in reversed(run.steps.values())), "")
        return f"The run timed out{after}{place}."
