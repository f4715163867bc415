"""Steps that stand for other steps, such as a region of a graph. The decider ends them."""

from axiom_nb.engine.runs.steps import StepHandler, Steps
from axiom_nb.model.runs import Run
from axiom_nb.model.specs import GroupSpec
from axiom_nb.model.steps import Step


class GroupHandler(StepHandler[GroupSpec]):
    def __init__(self, steps: Steps) -> None:
        self._steps = steps

    def begin(self, run: Run, step: Step[GroupSpec]) -> None:
        self._steps.set_timer(step, step.spec.timeout_us)
        # `set_status` would keep the run running while the steps inside the group wait.
        step.status = "running"

    def timer_fired(self, run: Run, step: Step[GroupSpec]) -> None:
        self._steps.time_out(run, step, step.spec.timeout_us)
