"""Enforces each workflow's `concurrency`: at most so many of its runs execute at once.

A run needs a place before an action or its function is given to a worker. It keeps the place from one step to
the next, and gives it up when it ends, or only waits for people, events, time or children.
"""

from collections.abc import Callable

from msgspec import Struct, field

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.catalog import Definitions
from axiom_nb.engine.queues import PriorityQueue
from axiom_nb.engine.runs.changes import RunChanges
from axiom_nb.engine.runs.runs import Runs
from axiom_nb.model import remedies
from axiom_nb.model.contents import WorkflowContent
from axiom_nb.model.definitions import Definition
from axiom_nb.model.runs import Run

# The note of a run that has a place, so that it still has it after a crash.
_HAS_PLACE = "$executing"


class _Waiting(Struct):
    run: Run
    # What to do once it has a place, by the number of the step, or of the run for its function.
    work: dict[int, Callable[[], object]] = field(default_factory=dict)


class _Places(Struct):
    """Both are by the run's number."""

    taken: dict[int, Run] = field(default_factory=dict)
    waiting: PriorityQueue[int, _Waiting] = field(default_factory=PriorityQueue)


class RunConcurrency:
    def __init__(
        self, batch: Batch, workflows: Definitions[WorkflowContent], changes: RunChanges, runs: Runs
    ) -> None:
        self._batch, self._workflows, self._changes = batch, workflows, changes
        # Both are by workflow. Callers skip `holds_back` while there are no limits.
        self.limits: dict[str, int] = {}
        self._places: dict[str, _Places] = {}
        for workflow in workflows.by_name.values():
            self._workflow_changed(workflow)
        workflows.changed.connect(self._workflow_changed)
        runs.ended.connect(self._release)

    def holds_back(self, run: Run, key: int, work: Callable[[], object]) -> bool:
        """Whether the run must wait for a place. If so, `work` is called once it has one."""
        if (workflow := run.start.workflow) not in self.limits or _HAS_PLACE in run.memory:
            return False
        waiting, n = self._places_of(workflow).waiting, run.start.n
        if n not in waiting:
            waiting.add(n, _Waiting(run), run.start.priority or 0)
        waiting[n].work[key] = work
        return True

    def recover(self, run: Run) -> None:
        if _HAS_PLACE in run.memory:
            self._places_of(run.start.workflow).taken[run.start.n] = run

    def assign(self) -> None:
        """Takes back the places of runs that have no work left, and gives them to those that wait."""
        if not self._places:
            return
        for run in self._changes.touched:
            if not (run.busy or run.blocks):
                self._release(run)
        for workflow, places in list(self._places.items()):
            limit = self.limits.get(workflow)
            while places.waiting and (limit is None or len(places.taken) < limit):
                self._admit(places, places.waiting.take())
            if not places.taken:
                del self._places[workflow]

    def _release(self, run: Run) -> None:
        if places := self._places.get(run.start.workflow):
            places.waiting.pop(run.start.n, None)
            if places.taken.pop(run.start.n, None):
                self._changes.remember(run, _HAS_PLACE, None)

    def waiting_for(self, run: Run) -> str | None:
        name = run.start.workflow
        if (
            not (places := self._places.get(name))
            or run.start.n not in places.waiting
            or name not in self.limits
        ):
            return None
        cause = f"{remedies.WAITS_FOR_PLACE}{self.limits[name]} of the workflow {name!r}"
        blocked = next((each for each in places.taken.values() if each.blocks), None)
        return f"{cause}, where the blocked run {blocked.start.id} keeps its place" if blocked else cause

    def backlog(self) -> int:
        """Runs that wait behind blocked runs are left out, or whoever sends events could wait for ever."""
        moving = (p for p in self._places.values() if any(not run.blocks for run in p.taken.values()))
        return sum(len(places.waiting) for places in moving)

    def _admit(self, places: _Places, waiting: _Waiting) -> None:
        places.taken[waiting.run.start.n] = waiting.run
        self._changes.remember(waiting.run, _HAS_PLACE, True)
        for work in waiting.work.values():
            self._batch.later(work)

    def _places_of(self, workflow: str) -> _Places:
        return self._places.get(workflow) or self._places.setdefault(workflow, _Places())

    def _workflow_changed(self, workflow: Definition) -> None:
        if limit := self._workflows.newest[workflow.name].concurrency:
            self.limits[workflow.name] = limit
        else:
            self.limits.pop(workflow.name, None)
