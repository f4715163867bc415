"""A fork is a new run that reuses the results of another run up to some step, and goes on from there."""

from collections import defaultdict, deque
from heapq import heappop, heappush

from msgspec.structs import replace

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.catalog import Definitions
from axiom_nb.engine.events.log import EventLog
from axiom_nb.engine.runs.cache import RunCache
from axiom_nb.engine.runs.changes import RunChanges
from axiom_nb.engine.runs.refresh import note_refresh
from axiom_nb.engine.runs.retry_notes import does_work
from axiom_nb.engine.runs.runs import Runs
from axiom_nb.engine.runs.steps import Steps
from axiom_nb.engine.runs.warnings import Warnings
from axiom_nb.engine.workflows.reuse import Reuse, reused_spec
from axiom_nb.model import remedies
from axiom_nb.model.contents import NotebookContent, WorkflowContent
from axiom_nb.model.errors import InvalidInput, NotFound, unknown
from axiom_nb.model.notebook_workflows import FORK_STEP, ForkPoint, cell_of
from axiom_nb.model.runs import Run, RunStart
from axiom_nb.model.specs import ActionSpec, GroupSpec, WorkflowSpec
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
        self._reuse = Reuse(batch, changes, steps, warnings)

    def fork(self, command: ForkRun) -> RunStart:
        self._batch.require_short_chain(f"Forking the run {command.id}", command.depth)
        old = self._cache.require(command.id)
        if isinstance(self._workflows.revision(old.start.workflow, old.state.revision), NotebookContent):
            return self._fork_notebook(old, command).start
        history = self._steps.history(old)
        steps = [step for step in history if not sends_report(step)]
        if self._runs.is_function(old):  # A retry opens a step again under the same name.
            steps = sorted({step.name: step for step in steps}.values(), key=lambda step: step.n)
        again = _to_do_again(command, steps)
        at = min((step.n for step in again), default=0)
        new = self._launch(old, command)
        if again:
            note_refresh(self._changes, new, sorted({step.name for step in again}))
        # With other inputs, or other code that is to change only some steps, every step must be compared.
        compares_all = bool(command.inputs) or (command.only and command.upgrade)
        reused: dict[int, int] = {}
        if self._runs.is_function(new):
            # What the function computed itself cannot be compared, and may come from its inputs.
            kept = [] if command.inputs else [s for s in steps if not (compares_all and does_work(s))]
            reused = self._copy_history(old, new, kept, at)
        elif not (command.only or compares_all):
            reused = self._replay_graph(old, new, steps, at)
        self._warnings.copy(old, new, reused)
        if command.only or compares_all:
            unsent = {step.spec.report_of for step in history if sends_report(step) and step.error}
            left_out = {*reused, *unsent, *(step.n for step in again)}
            goes_on = command.only or command.step is None
            offered = [
                step
                for step in _visits(steps)
                if step.n not in left_out and step.status != "cancelled"
                if _ended_before(step, at) or (goes_on and _has_result(step))
            ]
            self._reuse.offer(new, command.id, offered, self._warnings.by_step(old))
            if goes_on and old.state.status != "completed":
                self._reuse.pass_on(old, new, {step.name for step in again})
        return new.start

    def _fork_notebook(self, old: Run, command: ForkRun) -> Run:
        if command.only or command.also:
            raise InvalidInput(
                "A notebook's fork runs every cell from the one that it is at, since any of them may use "
                f"what that cell changes. {remedies.FORK_WHOLE}"
            )
        # Any cell may have read the inputs.
        if not (cell := 1 if command.inputs else cell_of(command.step or "")):
            raise NotFound(f"There is no step {command.step!r}. Name a cell, as in 'cell 4'.")
        # A notebook that is blocked for lack of a variable says to fork it, so the fork takes its place.
        new = self._launch(old, command, replaces=old.state.status == "blocked")
        self._steps.mark(new, FORK_STEP, f"Forked at cell {cell}", ForkPoint(run_id=command.id, cell=cell))
        return new

    def _launch(self, old: Run, command: ForkRun, replaces: bool = False) -> Run:
        batch, runs, revision = self._batch, self._runs, old.state.revision
        if not replaces:
            runs.require_no_active_run(old.start.subject, old.start.workflow)
        if command.upgrade:
            runs.require_upgradable(old, [])
            revision = self._workflows.require(old.start.workflow).revision
        first = {"n": old.start.n, "id": command.id, "started_at": old.start.started_at}
        start = replace(old.start, id=batch.new_id(), started_at=batch.now, schedule=None)
        start.forked_from, start.inputs = start.forked_from or first, start.inputs | command.inputs
        start.parent = start.parent_id = start.nesting = None
        new = runs.draft(start, revision, self._log.numbered(start.event) if start.event else None)
        new.state.depth = command.depth
        if replaces:
            runs.end(old, "cancelled", f"It was replaced by its fork {start.id}.")
        runs.launch(new)
        return new

    # Both return the new number of each step that was reused.

    def _copy_history(self, old: Run, new: Run, steps: list[Step], at: int) -> dict[int, int]:
        """A function is replayed against its history, so the new run gets copies of the old steps."""
        batch, base = self._batch, self._batch.n
        kept = [step for step in steps if _ended_before(step, at)]
        old_numbers = sorted({n for step in kept for n in (step.n, step.ended_n or 0)})
        numbers = {n: batch.next_n() for n in old_numbers}
        for step in kept:
            copy = replace(step, run=new.start.n, n=numbers[step.n], ended_n=numbers[step.ended_n or 0])
            copy.spec = step.spec and reused_spec(step.spec, old.start.id)
            self._steps.save(copy)
        new.consumed_events.update(step.event for step in kept if step.event)
        new.state.version = self._runs.version(old.start.workflow, old.state.revision)
        self._changes.remember(new, "rewind", {"dropped": [], "spare": [[base, batch.n]]})
        return {step.n: numbers[step.n] for step in kept}

    def _replay_graph(self, old_run: Run, new: Run, steps: list[Step], at: int) -> dict[int, int]:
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
        usual, self._steps.is_reused = self._steps.is_reused, is_reused
        self._batch.run_deferred()
        while to_end:
            _, step, old = heappop(to_end)
            if step.n in new.steps:
                step.event, step.attempt, numbers[old.n] = old.event, old.attempt, step.n
                step.spec = replace(step.spec, reused_from=old.spec.reused_from or old_run.start.id)
                if isinstance(step.spec, WorkflowSpec):
                    step.spec = replace(step.spec, child=old.spec.child)
                self._steps.end(new, step, old.status, old.output, old.error)
                self._batch.run_deferred()
        self._steps.is_reused = usual
        return numbers


def _to_do_again(command: ForkRun, steps: list[Step]) -> list[Step]:
    """The visits that were chosen, or else the last to the fork's step and every one to those in `also`."""
    by_name: defaultdict[str, list[Step]] = defaultdict(list)
    for step in steps:
        by_name[step.name].append(step)
    again: list[Step] = []
    for name in filter(None, [command.step, *command.also]):
        if name not in by_name:
            raise unknown("step", name, by_name, "run.steps lists the run's steps.")
        chosen = [step for step in by_name[name] if step.n in command.visits]
        again += chosen or (by_name[name] if name in command.also else by_name[name][-1:])
    groups = [step for step in again if isinstance(step.spec, GroupSpec) or not does_work(step)]
    return again + [step for step in steps if any(_is_part_of(group, step) for group in groups)]


def _is_part_of(group: Step, step: Step) -> bool:
    """A map stands for all of its items, and a visit to a region for all the steps inside it."""
    if isinstance(group.spec, GroupSpec):
        return (
            step.name.startswith(f"{group.name}/") and group.n < step.n and not _ended_before(group, step.n)
        )
    return isinstance(step.spec, ActionSpec) and step.spec.map == group.name


def _has_result(step: Step) -> bool:
    """A step that failed is tried again. That nothing came in time is the result of a wait."""
    return step.status == "completed" or (step.status == "timed-out" and step.spec.is_wait)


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
