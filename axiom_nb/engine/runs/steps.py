"""Opens and ends steps. What differs between the kinds of step is left to their handlers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.runs.changes import RunChanges
from axiom_nb.engine.runs.retry_notes import link_to_earlier
from axiom_nb.engine.runs.timers import Timers
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.runs import Run
from axiom_nb.model.specs import StepSpec
from axiom_nb.model.steps import MARKER_KIND, Failure, Step, StepStatus, failure, read_step
from axiom_nb.model.times import SECOND_US
from axiom_nb.model.values import Json, checked_size

_S = TypeVar("_S", bound=StepSpec)


class StepHandler(ABC, Generic[_S]):
    """The behaviour of one kind of step. It is registered in `engine/parts.py`."""

    def prepare(self, step: Step[_S]) -> None:
        """May rewrite a new step's spec and input. It is called even if a fork reuses the step's result."""

    @abstractmethod
    def begin(self, run: Run, step: Step[_S]) -> None:
        """Starts the step's work. The handler calls `Steps.end` when that is done."""

    def timer_fired(self, run: Run, step: Step[_S]) -> None:
        """A timer that the handler set for the step is due."""
        raise NotImplementedError

    def closed(self, run: Run, step: Step[_S]) -> None:
        """The step has ended, for whatever reason. The handler releases what it holds for the step."""

    def recover(self, run: Run, step: Step[_S]) -> None:
        """The core has been loaded, and this is an open step of a run that is running or blocked."""


def timed_out(step: Step, timeout_us: int | None) -> Failure:
    seconds = (timeout_us or 0) / SECOND_US
    return {"type": "StepTimeout", "message": f"{step.name!r} timed out after {seconds:g} s."}


class Steps:
    # Passes an ended step to its run's decider. `Runs` sets it.
    deliver_result: Callable[[Run, Step], None]
    # Says whether a fork's new step takes its result from the old run. `Reuse` sets it.
    is_reused: Callable[[Run, Step], bool]

    def __init__(self, batch: Batch, changes: RunChanges, timers: Timers) -> None:
        self._batch, self._changes, self._timers = batch, changes, timers
        self._rows, self._touched = batch.facts.tables["steps"], changes.touched
        self._handlers: dict[str, StepHandler[Any]] = {}
        # The steps that have ended and whose results the decider has yet to get.
        self._undelivered: set[int] = set()

    def register(self, spec: type[_S], handler: StepHandler[_S]) -> None:
        self._handlers[spec.kind] = handler

    def open(
        self, run: Run, name: str, title: str, spec: StepSpec, input: Json = None, place: Json = None
    ) -> Step:
        batch, handler = self._batch, self._handlers[spec.kind]
        n = batch.next_n()
        step = Step(
            n, run.state.n, name, spec.kind, title, "waiting", spec, place, input,
            started_at=batch.now, attempt=1, crashes=0,
        )  # fmt: skip
        run.steps[n] = self._rows[n] = step
        try:
            if input:
                checked_size(input, f"The input of {name!r}", batch.limits)
            handler.prepare(step)
            if run.memory:
                link_to_earlier(self._changes, run, step)
        except InvalidInput as error:
            step.input = None
            self.end(run, step, "failed", error=failure(error))
        else:
            if not (run.start.forked_from and self.is_reused(run, step)):
                handler.begin(run, step)
        return step

    def mark(
        self, run: Run, name: str, title: str, output: Json, error: Failure | None = None, place: Json = None
    ) -> None:
        """Records a step that is already over."""
        now, n = self._batch.now, self._batch.next_n()
        status: StepStatus = "failed" if error else "completed"
        self._rows[n] = step = Step(
            n, run.state.n, name, MARKER_KIND, title, status, None, place, None, now, 1, 0, output, error
        )
        step.ended_at, step.ended_n = now, n

    def set_status(self, run: Run, step: Step, status: StepStatus, blocked_by: str | None = None) -> None:
        """For an open step. A running step keeps its run running, and a blocked step blocks its run."""
        n, step.status = step.n, status
        if status == "running":
            run.busy.add(n)
        else:
            run.busy.discard(n)
        if blocked_by:
            run.blocks[n] = blocked_by
        elif run.blocks:
            run.blocks.pop(n, None)
        self._rows[n], self._touched[run] = step, None

    def set_timer(self, step: Step, length_us: int | None) -> None:
        """Has the handler's `timer_fired` called after that time. A length of None sets no timer."""
        if length_us is not None:
            self._timers.set(step, self._batch.now + max(length_us, 0))

    def time_out(self, run: Run, step: Step, timeout_us: int | None) -> None:
        if self._batch.now > step.started_at:
            self._changes.restart_chain(run)
        self.end(run, step, "timed-out", error=timed_out(step, timeout_us))

    def end(
        self, run: Run, step: Step, status: StepStatus, output: Json = None, error: Failure | None = None
    ) -> None:
        """Closes the step, and passes it to the decider later in this batch."""
        self._undelivered.add(step.n)
        self.close(run, step, status, output, error)
        self._batch.later(self._deliver, run, step)

    def withdraw(
        self, run: Run, step: Step, status: StepStatus, output: Json = None, error: Failure | None = None
    ) -> None:
        """Closes the step at its decider's request, so the decider is not told."""
        self.hide_from_decider(step)
        if still_open := run.steps.get(step.n):
            self.close(run, still_open, status, output, error)

    def hide_from_decider(self, step: Step) -> None:
        """For a step that has just ended."""
        self._undelivered.discard(step.n)

    def close(
        self, run: Run, step: Step, status: StepStatus, output: Json = None, error: Failure | None = None
    ) -> None:
        del run.steps[n := step.n]
        run.busy.discard(n)
        if run.blocks:
            run.blocks.pop(n, None)
        if step.due_at is not None:
            self._timers.clear(step)
        step.status, step.output, step.error = status, output, error
        step.ended_at, step.ended_n = self._batch.now, self._batch.next_n()
        self._rows[n], self._touched[run] = step, None
        self._handlers[step.kind].closed(run, step)

    def save(self, step: Step) -> None:
        self._rows[step.n] = step

    def history(self, run: Run) -> list[Step]:
        """All of the run's steps in order, for a command that `Core.reads_history` names."""
        stored = {
            row["n"]: read_step(row) for row in self._batch.reader.read("steps_of_run", run=run.start.n)
        }
        unstored = {step.n: step for step in self._rows.values() if step.run == run.start.n}
        return list((stored | unstored).values())

    def fire_due(self) -> None:
        for run, step in self._timers.take_due():
            self._handlers[step.kind].timer_fired(run, step)
            self._batch.run_deferred()

    def recover(self, run: Run) -> None:
        for step in run.steps.values():
            self._handlers[step.kind].recover(run, step)

    def _deliver(self, run: Run, step: Step) -> None:
        # The event counts as consumed only now, so that waits which were opened together can all take it.
        if step.event is not None:
            run.consumed_events.add(step.event)
        if step.n in self._undelivered:
            self._undelivered.remove(step.n)
            self.deliver_result(run, step)
