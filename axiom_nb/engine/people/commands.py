"""What a person can do with a task: claim it, release it, answer it or reject it."""

from axiom_nb.engine.people.answers import Answer, Answers, MappingNeeded, as_vote
from axiom_nb.engine.people.records import TaskRecords, require_candidate
from axiom_nb.engine.people.tasks import Tasks
from axiom_nb.model.errors import Conflict
from axiom_nb.model.runs import Run, Task
from axiom_nb.protocol.commands import AnswerTask, ClaimTask, MappingRequest, RejectTask, ReleaseTask, Who


class TaskCommands:
    def __init__(self, records: TaskRecords, tasks: Tasks, answers: Answers) -> None:
        self._records, self._tasks, self._answers = records, tasks, answers

    def claim(self, command: ClaimTask) -> None:
        (run, task), name = self._open_to(command.id, command.who), command.who.name
        if task.quorum:
            raise Conflict(f"Several people vote on {task.title!r}, so nobody can claim it. Just vote.")
        if task.status == "delegated":
            raise Conflict(f"{task.title!r} was handed to the work service. Claim it there.")
        if task.assignee != name:
            task.status, task.assignee = "claimed", name
            self._records.add_history(task, "claimed", name)
            self._tasks.set_timer(run, task)

    def release(self, command: ReleaseTask) -> None:
        if command.who.named:
            run, task = self._open_to(command.id, command.who)
        else:
            run, task = self._records.require_open(self._records.require(command.id))
        if task.status == "claimed":
            task.status, task.assignee = "open", None
            self._records.add_history(task, "released", command.who.name)
            self._tasks.set_timer(run, task)

    def answer(self, command: AnswerTask) -> MappingRequest | None:
        run, task = self._open_to(command.id, command.who)
        answer = Answer(
            "completed", command.who.name, command.answers, command.outcome, mapped=command.mapped
        )
        try:
            self._answers.apply(run, task, as_vote(task, answer) if task.gate or task.quorum else answer)
        except MappingNeeded as needed:
            return needed.request
        return None

    def reject(self, command: RejectTask) -> None:
        run, task = self._open_to(command.id, command.who)
        self._answers.apply(run, task, Answer("rejected", command.who.name, reason=command.reason))

    def _open_to(self, id: str, who: Who) -> tuple[Run, Task]:
        """Raises unless the task is open and this person may act on it."""
        task = self._records.require(id)
        # This check comes first, so that only candidates learn who answered.
        if who.named or who.name in task.excluded:
            require_candidate(task, who.name, who.groups)
        run, task = self._records.require_open(task)
        if task.assignee not in (None, who.name) and who.named:
            raise Conflict(
                f"{task.assignee} has claimed the {task.kind} {task.title!r}, and must release it."
            )
        return run, task
