"""A fork is a new run that reuses the results of another run up to some step, and goes on from there."""

from collections import defaultdict, deque
from heapq import heappop, heappush

from msgspec.structs import replace

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.catalog import Definitions
from axiom_nb.engine.events.log import EventLog
from axiom_nb.engine.runs.cache import RunCache
from axiom_nb.engine.runs.changes import RunChanges
from axiom_nb.engine.runs.retry_notes import does_work
from axiom_nb.engine.runs.runs import Runs
from axiom_nb.engine.runs.steps import Steps
from axiom_nb.engine.runs.warnings import Warnings
from axiom_nb.model.contents import NotebookContent, WorkflowContent
from axiom_nb.model.errors import unknown
from axiom_nb.model.notebook_workflows import FORK_STEP, ForkPoint, cell_of
from axiom_nb.model.runs import Run, RunStart
from axiom_nb.model.steps import Step, sends_report
from axiom_nb.protocol.commands import ForkRun


class Forks:
    def __init__(
        self,
        batch: Batch,
        workflows: Definitions[WorkflowContent],
        cache: RunCache,
        changes: RunChanges,
        runs: Runs,
        steps: Steps,
        log: EventLog,
        warnings: Warnings,
    ) -> None:
        self._batch, self._workflows, self._cache, self._changes = batch, workflows, cache, changes
        self._runs, self._steps, self._log, self._warnings = runs, steps, log, warnings

    def fork(self, command: ForkRun) -> RunStart:
        batch, runs = self._batch, self._runs
        batch.require_short_chain(f"Forking the run {command.id}", command.depth)
        old = self._cache.require(command.id)
        steps = [step for step in self._steps.history(old) if not sends_report(step)]
        is_notebook = isinstance(
            self._workflows.revision(old.start.workflow, old.state.revision), NotebookContent
        )
        cell = cell_of(command.step) if is_notebook else None
        at = next((step.n for step in reversed(steps) if step.name == command.step), 0)
        if not (cell or at):
            raise unknown("step", command.step, [s.name for s in steps], "run.steps lists the run's steps.")
        # A notebook that is blocked for lack of a variable says to fork it, so the fork takes its place.
        if not (replaces := bool(cell) and old.state.status == "blocked"):
            runs.require_no_active_run(old.start.subject, old.start.workflow)
        revision = old.state.revision
        if command.upgrade:
            runs.require_upgradable(old, [])
            revision = self._workflows.require(old.start.workflow).revision
        first = old.start.forked_from or {
            "n": old.start.n,
            "id": command.id,
            "started_at": old.start.started_at,
        }
        start = replace(old.start, id=batch.new_id(), started_at=batch.now, schedule=None, forked_from=first)
        new = runs.draft(start, revision, self._log.numbered(start.event) if start.event else None)
        new.state.depth = command.depth
        if replaces:
            runs.end(old, "cancelled", f"It was replaced by its fork {start.id}.")
        runs.launch(new)
        if cell:
            self._steps.mark(
                new, FORK_STEP, f"Forked at cell {cell}", ForkPoint(run_id=command.id, cell=cell)
            )
            return start
        if runs.is_function(new):
            reused = self._copy_history(old, new, steps, at)
        else:
            reused = self._replay_graph(new, steps, at)
        self._warnings.copy(old, new, reused)
        return start

    # Both return the new number of each step that was reused.

    def _copy_history(self, old: Run, new: Run, steps: list[Step], at: int) -> dict[int, int]:
        """A function is replayed against its history, so the new run gets copies of the old steps."""
        batch, base = self._batch, self._batch.n
        newest = {step.name: step for step in steps}
        kept = [step for step in newest.values() if _ended_before(step, at)]
        old_numbers = sorted({n for step in kept for n in (step.n, step.ended_n or 0)})
        numbers = {n: batch.next_n() for n in old_numbers}
        for step in kept:
            self._steps.save(
                replace(step, run=new.start.n, n=numbers[step.n], ended_n=numbers[step.ended_n or 0])
            )
        new.consumed_events.update(step.event for step in kept if step.event)
        new.state.version = self._runs.version(old.start.workflow, old.state.revision)
        self._changes.remember(new, "rewind", {"dropped": [], "spare": [[base, batch.n]]})
        return {step.n: numbers[step.n] for step in kept}

    def _replay_graph(self, new: Run, steps: list[Step], at: int) -> dict[int, int]:
        """Runs the graph, and ends the reused steps in their old order, so that races go the same way."""
        # For each name, the old step to reuse on each visit, or None where the visit must happen again.
        recorded: defaultdict[str, deque[Step | None]] = defaultdict(deque)
        for step in _visits(steps):
            is_reusable = _ended_before(step, at) and step.status != "cancelled"
            recorded[step.name].append(step if is_reusable else None)
        to_end: list[tuple[int, Step, Step]] = []

        def is_reused(run: Run, step: Step) -> bool:
            if run is not new or not does_work(step) or not recorded[step.name]:
                return False
            if (old := recorded[step.name].popleft()) is None or old.kind != step.kind:
                return False
            heappush(to_end, (old.ended_n or 0, step, old))
            return True

        numbers = {}
        self._steps.is_reused = is_reused
        self._batch.run_deferred()
        while to_end:
            _, step, old = heappop(to_end)
            if step.n in new.steps:
                step.event, step.attempt, numbers[old.n] = old.event, old.attempt, step.n
                self._steps.end(new, step, old.status, old.output, old.error)
                self._batch.run_deferred()
        self._steps.is_reused = None
        return numbers


def _ended_before(step: Step, n: int) -> bool:
    return step.ended_n is not None and step.ended_n < n


def _visits(steps: list[Step]) -> list[Step]:
    """The steps that a graph opens when it runs again, which leaves out those that a retry repeated."""
    visits: dict[int, Step] = {}
    last_on_path: dict[str, Step] = {}
    for step in filter(does_work, steps):
        if isinstance(step.place, list):
            path, moves = step.place
            # Format 1 has no `repeats`. A retry there shows only in that the path's count starts again.
            last = last_on_path.get(path)
            if last and moves == 1 and last.name == step.name and last.status in ("failed", "cancelled"):
                del visits[last.n]
            visits.pop(step.spec.repeats, None)
            last_on_path[path] = step
        visits[step.n] = step
    return list(visits.values())
