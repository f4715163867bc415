"""Steps that ask people. `people/answers.py` ends them."""

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.people.answers import Answers, nobody_can_vote
from axiom_nb.engine.people.tasks import Tasks
from axiom_nb.engine.runs.steps import StepHandler
from axiom_nb.model.runs import Run
from axiom_nb.model.specs import TaskSpec
from axiom_nb.model.steps import Step


class TaskHandler(StepHandler[TaskSpec]):
    """The handler of actions also calls `timer_fired` and `closed`, for a step that waits at a gate."""

    def __init__(self, batch: Batch, tasks: Tasks, answers: Answers) -> None:
        self._batch, self._tasks, self._answers = batch, tasks, answers

    def begin(self, run: Run, step: Step[TaskSpec]) -> None:
        self._tasks.open(run, step, step.spec, step.input or {})

    def timer_fired(self, run: Run, step: Step) -> None:
        task = run.tasks[step.n]
        if task.due_at is not None and task.due_at <= self._batch.now:
            return self._answers.expire(run, task)
        self._tasks.escalate(run, task)
        if task.quorum and nobody_can_vote(task):
            return self._answers.close_vote(run, task, "rejected")
        return self._tasks.announce_escalation(run, task)

    def closed(self, run: Run, step: Step) -> None:
        if task := run.tasks.get(step.n):
            self._tasks.end(run, task, "cancelled")
