"""Steps that wait for a length of time."""

from axiom_nb.engine.runs.changes import RunChanges
from axiom_nb.engine.runs.steps import StepHandler, Steps
from axiom_nb.model.runs import Run
from axiom_nb.model.specs import TimerSpec
from axiom_nb.model.steps import Step


class TimerHandler(StepHandler[TimerSpec]):
    def __init__(self, steps: Steps, changes: RunChanges) -> None:
        self._steps, self._changes = steps, changes

    def begin(self, run: Run, step: Step[TimerSpec]) -> None:
        self._steps.set_timer(step, step.spec.duration_us)

    def timer_fired(self, run: Run, step: Step[TimerSpec]) -> None:
        if step.spec.is_wait:
            self._changes.restart_chain(run)
        self._steps.end(run, step, "completed")
