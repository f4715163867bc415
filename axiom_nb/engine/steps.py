"""The step layer: opening and ending steps, the same way for every kind of workflow."""

from typing import TYPE_CHECKING

from axiom_nb.engine.part import Part
from axiom_nb.model.deciding import Decider, RunControl
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.runs import Run
from axiom_nb.model.steps import Failure, Step, StepKind, StepStatus, failure, sends_report
from axiom_nb.model.times import SECOND_US
from axiom_nb.model.values import Json, checked_size

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core

# A chain that branches at every link would pass any amount of memory before it reached its length limit.
_PUBLISHED_PER_MOVE = 10


def timed_out(step: Step, timeout_us: int) -> Failure:
    return {"type": "StepTimeout", "message": f"{step.name!r} timed out after {timeout_us / SECOND_US:g} s."}


class Steps(Part):
    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        # Steps that have ended, and whose decider has yet to hear.
        self._untold: set[int] = set()

    def open(
        self, run: Run, kind: StepKind, name: str, title: str, spec: Json, input: Json, place: Json
    ) -> Step:
        core = self.core
        n = core.next_n()
        step = Step(n, run.state.n, name, kind, title, "waiting", spec, place, input, core.now, 1, 0)
        run.steps[step.n] = step
        self.save(step)
        try:
            if input:
                checked_size(input, f"The input of {name!r}", core.limits)
            if kind == "action" and "arguments" in spec:
                core.actions.name_arguments(step)
            if run.memory:
                core.reruns.link_to_earlier(run, step)
        except InvalidInput as error:
            step.input = None
            self.end(run, step, "failed", error=failure(error))
        else:
            if not core.reruns.reuses(run, step):
                self._begin(run, step)
        return step

    def mark(self, run: Run, name: str, title: str, output: Json, error: Failure | None, place: Json) -> None:
        now, n = self.core.now, self.core.next_n()
        status: StepStatus = "failed" if error else "completed"
        step = Step(
            n, run.state.n, name, "marker", title, status, None, place, None, now, 1, 0, output, error
        )
        step.ended_at, step.ended_n = now, n
        self.save(step)

    def end(
        self, run: Run, step: Step, status: StepStatus, output: Json = None, error: Failure | None = None
    ) -> None:
        """Closes the step and tells the decider."""
        self.close(run, step, status, output, error)
        if sends_report(step):
            self.core.later(self.core.reports.send_ended, run, step)
        else:
            self._untold.add(step.n)
            self.core.later(self._tell, run, step)

    def withdraw(
        self, run: Run, step: Step, status: StepStatus, output: Json = None, error: Failure | None = None
    ) -> None:
        """Closes the step for its decider, which therefore is not told."""
        self._untold.discard(step.n)
        if still_open := run.steps.get(step.n):
            self.close(run, still_open, status, output, error)

    def close(
        self, run: Run, step: Step, status: StepStatus, output: Json = None, error: Failure | None = None
    ) -> None:
        core = self.core
        del run.steps[step.n]
        run.blocks.pop(step.n, None)
        core.timers.clear(step)
        step.status, step.output, step.error = status, output, error
        step.ended_at, step.ended_n = core.now, core.next_n()
        self.save(step)
        core.runs.touch(run)
        if step.kind == "action":
            core.actions.closed(run, step)
        elif step.kind == "wait":
            core.waits.closed(run, step)
        if task := run.tasks.get(step.n):
            core.tasks.end(run, task, "cancelled")

    def save(self, step: Step) -> None:
        self.core.facts.put("steps", step.n, step)

    def timer_fired(self, run: Run, step: Step) -> None:
        if task := run.tasks.get(step.n):
            return self.core.tasks.timer_fired(run, task)
        if step.kind == "action":
            return self.core.actions.timer_fired(run, step)
        if step.event is not None:
            return self.core.waits.deliver(run, step)
        if self.core.now > step.started_at and step.spec.get("duration_us", 1) > 0:
            self.break_chain(run)
        if step.kind == "timer":
            return self.end(run, step, "completed")
        return self.end(run, step, "timed-out", error=timed_out(step, step.spec["timeout_us"]))

    def break_chain(self, run: Run, depth: int = 0) -> None:
        """What the run does next follows from time, a person or another event, not from what came before."""
        if run.state.depth != depth:
            run.state.depth = depth
            self.core.runs.save(run)

    def _begin(self, run: Run, step: Step) -> None:
        core = self.core
        if step.kind == "action":
            return core.actions.open(run, step)
        if step.kind == "publish":
            return self._publish(run, step)
        if step.kind == "task":
            return core.tasks.open(run, step, step.spec, step.input or {})
        if (length := step.spec.get("duration_us", step.spec.get("timeout_us"))) is not None:
            core.timers.set(step, core.now + max(length, 0))
        if step.kind == "wait":
            core.waits.open(run, step)
        elif step.kind == "group":
            step.status = "running"
        return None

    def _publish(self, run: Run, step: Step) -> None:
        core, limits = self.core, self.core.limits
        core.routing.published_in_a_row += 1
        if run.state.depth >= limits.event_chain:
            what = (
                f"Publishing {step.spec['event_type']!r} would make a chain of {run.state.depth + 1} events"
            )
            return self.end(run, step, "failed", error=failure(limits.exceeded("event_chain", what)))
        if core.routing.published_in_a_row > limits.moves * _PUBLISHED_PER_MOVE:
            what = f"One event has led to {core.routing.published_in_a_row:,} more at once, ten for each move"
            return self.end(run, step, "failed", error=failure(limits.exceeded("moves", what)))
        payload = {} if step.input is None else step.input
        source = f"workflow/{run.start.workflow}"
        event = core.routing.make({"type": step.spec["event_type"], "source": source, "payload": payload})
        event.ref, event.depth, event.trace_id = step.spec["ref"], run.state.depth + 1, run.start.trace_id
        core.later(core.routing.route, event)
        return self.end(run, step, "completed", event.view())

    def _tell(self, run: Run, step: Step) -> None:
        # Only now, so that waits which were opened together can take the same event.
        if step.event is not None:
            run.consumed_events.add(step.event)
        if step.n in self._untold:
            self._untold.remove(step.n)
            if run.active:
                self.core.runs.decide(run, _step_ended, step)
            else:
                self.core.reruns.ended_unheard(run, step)


def _step_ended(decider: Decider, control: RunControl, step: Step) -> None:
    decider.step_ended(control, step)
