"""The decider for workflows that are functions. A function is user code, so a worker runs it and reports."""

from collections.abc import Mapping
from functools import partial
from typing import cast

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.catalog import Definitions
from axiom_nb.engine.dispatch.activations import Activations, FunctionState
from axiom_nb.engine.dispatch.quarantine import MAX_CRASHES, Crash, Quarantine
from axiom_nb.engine.dispatch.workers import Workers
from axiom_nb.engine.runs.cache import RunCache
from axiom_nb.engine.runs.changes import RunChanges
from axiom_nb.engine.runs.concurrency import RunConcurrency
from axiom_nb.engine.runs.control import Control
from axiom_nb.engine.runs.runs import Runs
from axiom_nb.engine.runs.steps import Steps
from axiom_nb.engine.runs.warnings import Warnings
from axiom_nb.engine.steps.reports import is_resending
from axiom_nb.model.contents import FunctionContent, WorkflowContent
from axiom_nb.model.data.markers import FILE_TEXT
from axiom_nb.model.deciding import RunControl
from axiom_nb.model.definitions import Definition
from axiom_nb.model.rows import as_journalled
from axiom_nb.model.runs import Run
from axiom_nb.model.specs import ActionSpec
from axiom_nb.model.steps import Step
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.activations import (
    Crashed,
    Decision,
    Declined,
    MarkStep,
    OpenStep,
    Rewind,
    RunBlocked,
    RunEnded,
    StepCommand,
    result_of,
)
from axiom_nb.protocol.from_workers import ReportDecisions
from axiom_nb.protocol.to_workers import ForgetRun

# The run's notes of the step whose failure ended it, and of the other failed items of that step's map.
_FAILED_STEP, _FAILED_ITEMS = "culprit", "$failed_items"


class FunctionDecider:
    def __init__(
        self,
        batch: Batch,
        workflows: Definitions[WorkflowContent],
        cache: RunCache,
        changes: RunChanges,
        runs: Runs,
        steps: Steps,
        activations: Activations,
        workers: Workers,
        quarantine: Quarantine,
        warnings: Warnings,
        concurrency: RunConcurrency,
    ) -> None:
        self._batch, self._workflows, self._changes, self._runs = batch, workflows, changes, runs
        self._steps, self._activations, self._workers = steps, activations, workers
        self._quarantine, self._warnings, self._concurrency = quarantine, warnings, concurrency
        # Both are by run. The second has the runs that their own function reported as blocked.
        self.states: dict[int, FunctionState] = {}
        self._blocked: dict[int, tuple[FunctionState, RunBlocked]] = {}
        runs.function_decider = self
        workflows.changed.connect(self._workflow_changed)
        cache.evicted.connect(self._evict)

    # The `Decider` protocol.

    def inputs(self, given: JsonObject) -> JsonObject:
        return {}

    def begin(self, run: RunControl) -> None:
        state = self._state(cast(Control, run).run)
        state.has_history = state.run.start.forked_from is not None
        state.next_bytes = state.run.context_bytes
        self._activate(state)

    def step_ended(self, run: RunControl, step: Step) -> None:
        state = self.states.get(step.run) or self._state(cast(Control, run).run)
        if step.gating or step.spec.is_wait:
            state.decisions = 0
        state.results.append(result_of(step))
        state.next_bytes += len(text := as_journalled(step.output))
        if text.find(FILE_TEXT) >= 0:
            state.next_has_files = True
        if step.run not in self._blocked:
            self._activate(state)

    def run_ending(self, run: RunControl) -> None:
        ending = cast(Control, run).run
        n, workflow = ending.start.n, ending.start.workflow
        self._blocked.pop(n, None)
        if state := self.states.pop(n, None):
            self._activations.withdraw(state)
            if state.worker:
                self._batch.send(state.worker, ForgetRun(workflow, n))
        if self._quarantine.records:
            self._quarantine.ended("workflow", workflow, n)
        ending.busy.discard(n)
        ending.blocks.pop(n, None)

    def retry(self, run: RunControl, unfinished: list[Step]) -> None:
        dropped = [step.n for step in unfinished if step.status != "completed"]
        dropped += [run.memory[_FAILED_STEP]] if _FAILED_STEP in run.memory else []
        dropped += run.memory.get(_FAILED_ITEMS, ())
        earlier: Rewind = run.memory.get("rewind") or {"dropped": [], "spare": []}
        spare = [[min(dropped), self._batch.n]] if dropped else []
        run.remember("rewind", {"dropped": earlier["dropped"] + dropped, "spare": earlier["spare"] + spare})
        run.remember(_FAILED_STEP, None)
        run.remember(_FAILED_ITEMS, None)
        self._replay(cast(Control, run).run)

    def context_for(self, run: RunControl, step: Step) -> Mapping[str, Json]:
        return run.context

    # Replays.

    def recover(self, run: Run) -> None:
        """Replays the run, if its workflow is a function."""
        if self._runs.is_function(run) and not is_resending(run):
            self._replay(run)

    def retry_blocked(self) -> None:
        for state, _ in list(self._blocked.values()):
            self._replay(state.run)

    def worker_left(self, worker: str, crash: Crash | None = None) -> None:
        for state in [state for state in self._activations.unanswered.values() if state.worker == worker]:
            self._replay(state.run)
        if crash:
            for n in sorted(crash.suspects & self.states.keys()):
                self._crashed(self.states[n], crash)

    def _replay(self, run: Run) -> None:
        """Has the function run from its start. The answer to any earlier activation is then ignored."""
        state = self._state(run)
        state.answered = None
        self._activations.withdraw(state)
        self._blocked.pop(run.state.n, None)
        self._activate(state)

    def _workflow_changed(self, workflow: Definition) -> None:
        for state, blocked in list(self._blocked.values()):
            if state.run.start.workflow == workflow.name and blocked.why == "drift":
                self._replay(state.run)

    def _crashed(self, state: FunctionState, crash: Crash) -> None:
        run, n = state.run, state.run.state.n
        if self._quarantine.suspect(state.key, n, crash, n) < MAX_CRASHES:
            return self._replay(run)
        name, detail = run.start.workflow, crash.detail(n, self._workflows.revision(*state.key[1:]))
        reason = f"The process running the function of {name!r} died {MAX_CRASHES} times in a row.{detail}"
        return self._runs.end(run, "failed", reason)

    def _state(self, run: Run) -> FunctionState:
        return self.states.get(run.state.n) or self.states.setdefault(run.state.n, FunctionState(run))

    def _activate(self, state: FunctionState) -> None:
        run = state.run
        run.busy.add(run.state.n)
        self._changes.touched[run] = None
        places = self._concurrency
        if not (places.limits and places.holds_back(run, run.state.n, partial(self._admitted, state))):
            self._activations.request(state)

    def _admitted(self, state: FunctionState) -> None:
        if self.states.get(state.run.state.n) is state:
            self._activate(state)

    def _evict(self, kept: list[Run]) -> None:
        self.states = {n: self.states[n] for run in kept if (n := run.state.n) in self.states}

    # Decisions.

    def apply_decisions(self, report: ReportDecisions) -> None:
        """A decision is ignored unless it answers the run's newest activation."""
        for decision in report.decisions:
            state = self._activations.unanswered.get(decision.run)
            if state and state.sent == decision.position and state.worker == report.worker:
                state.answered = state.sent
                self._activations.withdraw(state)
                self._runs.decide(state.run, self._apply, state, decision)
                if self._batch.deferred:
                    self._batch.run_deferred()

    def _apply(self, control: Control, state: FunctionState, decision: Decision) -> None:
        run, outcome, worker = state.run, decision.outcome, state.worker
        assert worker is not None
        if isinstance(outcome, Declined):
            self._workers.declined(worker, state.key, outcome.unfit, outcome.needs_user)
            return self._replay(run)
        if worker in self._workers.unproven:
            self._workers.proved(worker)
        if isinstance(outcome, Crashed):
            return self._crashed(state, Crash(frozenset([decision.run])))
        if self._quarantine.records:
            self._quarantine.survived(state.key, decision.run, has_ended=isinstance(outcome, RunEnded))
        if isinstance(outcome, RunBlocked):
            return self._block(state, outcome)
        state.has_history = True
        if decision.context is not None:
            control.replace_context(decision.context)
        if decision.version is not None:
            control.remember("first_version", run.memory.get("first_version") or run.state.version)
            run.state.version = decision.version
            self._changes.save(run)
        self._apply_commands(state, decision.commands)
        for warning in decision.warnings:
            opened = (step.n for step in run.steps.values() if step.name == warning.step)
            self._warnings.add_once(run, warning.topic, warning.message, warning.n or next(opened, None))
        if outcome is not None:
            control.remember(_FAILED_STEP, outcome.failed_step)
            if outcome.failed_items:
                control.remember(_FAILED_ITEMS, outcome.failed_items)
            state.worker = None  # The worker has already dropped the function, so it needs no `ForgetRun`.
            return self._runs.end(run, outcome.status, outcome.reason)
        return self._activate(state) if state.results else run.busy.discard(decision.run)

    def _block(self, state: FunctionState, blocked: RunBlocked) -> None:
        run, name = state.run, state.run.start.workflow
        is_outdated = self._workflows.by_name[name].revision > run.state.revision
        # After drift, try the newest revision.
        if (
            blocked.why == "drift"
            and is_outdated
            and isinstance(self._workflows.newest[name], FunctionContent)
        ):
            self._runs.move_to_newest(run)
            self._replay(run)
        else:
            self._blocked[run.state.n] = state, blocked
            run.blocks[run.state.n] = blocked.reason

    def _apply_commands(self, state: FunctionState, commands: list[StepCommand]) -> None:
        run, limits = state.run, self._batch.limits
        if (count := state.decisions + 1) > limits.moves:
            what = f"The workflow made {count:,} moves without waiting for a person, an event or a timer"
            raise limits.exceeded("moves", what)
        if commands and not _continues_map(commands[0]):
            state.decisions = count
        # The open steps are listed only once a command cancels one.
        by_name: dict[str, Step] = {}
        for command in commands:
            if isinstance(command, OpenStep):
                step = self._steps.open(run, command.name, command.title, command.spec, command.input)
                if by_name:
                    by_name[step.name] = step
            elif isinstance(command, MarkStep):
                self._steps.mark(run, command.name, command.name, command.output)
            else:
                by_name = by_name or {step.name: step for step in run.steps.values()}
                if command.name in by_name and by_name[command.name].n in run.steps:
                    self._steps.end(run, by_name[command.name], "cancelled")


def _continues_map(command: StepCommand) -> bool:
    """A map has an end, so it counts as one move however many items it has."""
    return isinstance(command, OpenStep) and isinstance(command.spec, ActionSpec) and bool(command.spec.map)
