"""Steps that run another workflow. The child run ends the step, and never outlives it."""

from msgspec.structs import replace

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.catalog import Definitions
from axiom_nb.engine.runs.cache import RunCache
from axiom_nb.engine.runs.changes import RunChanges
from axiom_nb.engine.runs.refresh import is_refreshed, note_refresh
from axiom_nb.engine.runs.retry_notes import can_resume, note_stopped
from axiom_nb.engine.runs.runs import Runs
from axiom_nb.engine.runs.steps import StepHandler, Steps
from axiom_nb.engine.workflows.retries import Retries
from axiom_nb.model import remedies
from axiom_nb.model.contents import WorkflowContent
from axiom_nb.model.data.fields import missing
from axiom_nb.model.definitions import Definition
from axiom_nb.model.errors import AxiomError, HomeError, NotFound
from axiom_nb.model.failures import brief, described, without_traceback
from axiom_nb.model.runs import Run
from axiom_nb.model.specs import WorkflowSpec
from axiom_nb.model.steps import Step, failure

_CAUSE_BYTES = 4000


class ChildHandler(StepHandler[WorkflowSpec]):
    def __init__(
        self,
        batch: Batch,
        workflows: Definitions[WorkflowContent],
        cache: RunCache,
        changes: RunChanges,
        runs: Runs,
        steps: Steps,
        retries: Retries,
    ) -> None:
        self._batch, self._workflows, self._cache, self._changes = batch, workflows, cache, changes
        self._runs, self._steps, self._retries = runs, steps, retries
        # The steps whose workflow is paused or not defined, by number.
        self._unstarted: dict[int, tuple[Run, Step[WorkflowSpec]]] = {}
        runs.ended.connect(self._run_ended)
        runs.child_changed.connect(lambda child: batch.later(self._show_status, child))
        workflows.changed.connect(self._workflow_changed)

    def begin(self, run: Run, step: Step[WorkflowSpec]) -> None:
        try:
            child = self._earlier_child(run, step) or self._new_child(run, step)
        except HomeError:
            raise
        except AxiomError as error:
            return self._steps.end(run, step, "failed", error=failure(error))
        if child is None:
            return None
        step.spec = replace(step.spec, child=child.start.id)
        if not child.active:
            return self._end_step(run, step, child)
        child.state.parent_step = step.n
        self._changes.save(child)
        self._steps.set_timer(step, step.spec.timeout_us)
        return self._show_status(child)

    def recover(self, run: Run, step: Step[WorkflowSpec]) -> None:
        if step.status != "blocked":
            return
        if (child := self._child_of(step)) and child.state.parent_step == step.n:
            self._show_status(child)
        else:
            self._batch.later(self._begin_if_open, run, step)

    def timer_fired(self, run: Run, step: Step[WorkflowSpec]) -> None:
        if (child := self._child_of(step)) and not child.active:  # The host has failed it in the store.
            return self._end_step(run, step, child)
        return self._steps.time_out(run, step, step.spec.timeout_us)

    def closed(self, run: Run, step: Step[WorkflowSpec]) -> None:
        self._unstarted.pop(step.n, None)
        if step.status == "completed" or not (child := self._child_of(step)):
            return
        if child.state.parent_step == step.n:
            child.state.parent_step = None
            if not run.active and can_resume(run):
                note_stopped(self._changes, child)
            self._runs.end(child, "cancelled", _why_cancelled(run, step))

    def _child_of(self, step: Step[WorkflowSpec]) -> Run | None:
        return self._cache.find(step.spec.child) if step.spec.child else None

    def _earlier_child(self, run: Run, step: Step[WorkflowSpec]) -> Run | None:
        """After a retry of the parent, the child goes on from where it stopped."""
        # A fork's step may name a child of the run that it came from.
        if not (child := self._child_of(step)) or child.start.parent != run.start.n:
            return None
        if not child.active and can_resume(child):
            self._retries.retry_child(child, run)
        elif child.state.status == "cancelled":
            return None
        return child

    def _new_child(self, run: Run, step: Step[WorkflowSpec]) -> Run | None:
        """None if the step is blocked."""
        parent, name, limits = run.start, step.spec.workflow, self._batch.limits
        if reason := self._why_blocked(name):
            self._unstarted[step.n] = run, step
            self._steps.set_status(run, step, "blocked", reason)
            return None
        if (nesting := (parent.nesting or 0) + 1) > limits.child_depth:
            raise limits.exceeded("child_depth", f"Calling {name!r} would nest runs {nesting} deep")
        self._batch.count_cascade("child runs")
        child = self._runs.create(name, step.spec.subject or f"{parent.subject}/{step.name}", step.input)
        start, child.state.depth = child.start, run.state.depth
        start.parent, start.parent_id, start.nesting = parent.n, parent.id, nesting
        start.trace_id, start.quiet = parent.trace_id, parent.quiet
        if parent.priority is not None:
            start.priority = parent.priority
        if is_refreshed(run, step):
            note_refresh(self._changes, child, True)
        return child

    def _why_blocked(self, name: str) -> str | None:
        try:
            is_paused = self._workflows.require(name).paused
        except NotFound as error:
            return f"{error} The run goes on as soon as it is defined."
        return f"The workflow {name!r} is paused. {remedies.RESUME_TO_RUN(name)}" if is_paused else None

    def _workflow_changed(self, _: Definition) -> None:
        unstarted, self._unstarted = self._unstarted, {}
        for run, step in unstarted.values():
            self._batch.later(self._begin_if_open, run, step)

    def _begin_if_open(self, run: Run, step: Step[WorkflowSpec]) -> None:
        if step.n in run.steps:
            self.begin(run, step)

    def _waiting_step(self, child: Run) -> tuple[Run, Step[WorkflowSpec]] | None:
        if not (child.start.parent and (n := child.state.parent_step)):
            return None
        parent = self._cache[child.start.parent]
        return (parent, parent.steps[n]) if n in parent.steps else None

    def _show_status(self, child: Run) -> None:
        """A parent is blocked while its child is, since it too needs a person."""
        if not (found := self._waiting_step(child)):
            return
        if reason := child.state.blocked_reason:
            self._steps.set_status(*found, "blocked", f"Its child run {child.start.id} is blocked. {reason}")
        elif found[1].status == "blocked":
            self._steps.set_status(*found, "waiting")

    def _run_ended(self, child: Run) -> None:
        if child.state.parent_step:
            found, child.state.parent_step = self._waiting_step(child), None
            if found:
                self._end_step(*found, child)

    def _end_step(self, run: Run, step: Step[WorkflowSpec], child: Run) -> None:
        state, what = child.state, f"The run {child.start.id} of {child.start.workflow!r}"
        reason = without_traceback(whole := state.failure_reason or "")
        traceback = whole.strip().removeprefix(reason).strip()
        if state.status == "failed":
            error = described("ChildFailed", f"{what} failed: {brief(whole, _CAUSE_BYTES)}", traceback)
        elif state.status == "cancelled":
            error = described("ChildCancelled", f"{what} was cancelled. {reason}".rstrip())
        elif absent := missing(child.context, step.spec.outputs or ()):
            error = described("MissingOutput", f"{what} gave no value for the required output {absent[0]!r}.")
        else:
            return self._steps.end(run, step, "completed", child.context)
        return self._steps.end(run, step, "failed", error=error)


def _why_cancelled(parent: Run, step: Step[WorkflowSpec]) -> str:
    if parent.active:
        what = "timed out" if step.status == "timed-out" else "was cancelled"
        return f"The step {step.name!r} of its parent {parent.start.id} {what}."
    what = "was cancelled" if parent.state.status == "cancelled" else parent.state.status
    return f"Its parent {parent.start.id} {what}."
