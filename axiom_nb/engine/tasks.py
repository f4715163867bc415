"""Human tasks. Every answer, however it arrives, is applied here."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from axiom_nb.engine.part import Part, command
from axiom_nb.model.errors import Conflict, InvalidAnswer, NotACandidate, TaskClosed, unknown
from axiom_nb.model.fields import checked_answers
from axiom_nb.model.runs import Run, Task
from axiom_nb.model.steps import Step
from axiom_nb.model.values import Json, JsonObject

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core


class Tasks(Part):
    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        self._by_id: dict[str, Task] = {}

    def open(self, run: Run, step: Step) -> None:
        core, get = self.core, step.spec.get
        task = Task(
            core.next_n(), core.new_id(), step.run, step.n, get("title"), step.input or {}, core.now,
            get("description"), get("body"), get("form"), groups=get("groups") or [],
            users=get("users") or [], excluded=get("excluded") or [], due_at=step.due_at,
        )  # fmt: skip
        self.keep(run, task)
        self._save(task)
        details = {"taskId": task.id, "taskTitle": task.title, "groups": task.groups, "users": task.users}
        core.routing.notify_about(run, "axiom.task.opened", **details)

    def closed(self, run: Run, step: Step) -> None:
        if (task := run.tasks.pop(step.n, None)) is None:
            return
        task.ended_at = self.core.now
        if task.status in ("open", "claimed"):
            task.status = "expired" if step.status == "timed-out" else "cancelled"
        self._save(task)
        if task.status == "expired":
            self.core.routing.notify_about(run, "axiom.task.expired", taskId=task.id, taskTitle=task.title)

    def keep(self, run: Run, task: Task) -> None:
        run.tasks[task.step] = self._by_id[task.id] = task

    def shed(self, kept: Iterable[Run]) -> None:
        self._by_id = {task.id: task for run in kept for task in run.tasks.values()}

    @command
    def task(self, id: str) -> Task:
        if task := self._by_id.get(id):
            return task
        for row in self.core.reader.read("task", id=id):
            return Task(**row)
        raise unknown("task", id, (), "ax.inbox() lists the open ones.")

    @command
    def claim(self, id: str, who: JsonObject) -> None:
        _, task = self._open_to(id, who)
        task.status, task.assignee = "claimed", who["name"]
        self._save(task)

    @command
    def release(self, id: str, who: JsonObject) -> None:
        _, task = self._open_to(id, who)
        task.status, task.assignee = "open", None
        self._save(task)

    @command
    def answer(self, id: str, answers: Json, outcome: str | None, who: JsonObject) -> None:
        run, task = self._open_to(id, who)
        step = run.steps[task.step]
        answers = checked_answers(answers, task.form)
        if schema := step.spec.get("schema"):
            _check_against(schema, answers)
        task.outcome = outcome
        task.status, task.assignee, task.answers = "completed", who["name"], answers
        self.core.steps.break_chain(run)
        self.core.steps.end(run, step, "completed", answers)

    @command
    def reject(self, id: str, reason: str, who: JsonObject) -> None:
        run, task = self._open_to(id, who)
        task.status, task.assignee, task.reason = "rejected", who["name"], reason
        message = f"{who['name']} rejected {task.title!r}: {reason}"
        self.core.steps.break_chain(run)
        self.core.steps.end(
            run, run.steps[task.step], "failed", error={"type": "TaskRejected", "message": message}
        )

    def _still_open(self, id: str) -> tuple[Run, Task]:
        task = self.task(id)
        if task.ended_at is None:
            run = self.core.cache[task.run]
            return run, run.tasks[task.step]
        fates = {"expired": "has expired", "cancelled": "was withdrawn"}
        fate = fates.get(task.status) or f"was already {task.status} by {task.assignee}"
        raise TaskClosed(f"The task {task.title!r} {fate}, so nothing was changed.")

    def _open_to(self, id: str, who: JsonObject) -> tuple[Run, Task]:
        """`who` has a `name`, and `groups` if known. With `named` false it is the home's owner, as such."""
        run, task = self._still_open(id)
        name = who["name"]
        if task.assignee not in (None, name) and who["named"]:
            raise Conflict(f"{task.assignee} has claimed the task {task.title!r}. Release it first.")
        if name in task.excluded or (who["named"] and not task.admits(name, who["groups"])):
            candidates = ", ".join([*task.users, *(f"the group {group}" for group in task.groups)])
            why = "is excluded from it" if name in task.excluded else f"is not among {candidates}"
            raise NotACandidate(f"The task {task.title!r} is not for {name}, who {why}.")
        return run, task

    def _save(self, task: Task) -> None:
        self.core.facts.put("tasks", task.n, task)


def _check_against(schema: JsonObject, answers: JsonObject) -> None:
    from jsonschema import Draft202012Validator
    from referencing import Registry

    given = {name: value for name, value in answers.items() if value is not None}
    errors = Draft202012Validator(schema, registry=Registry()).iter_errors(given)
    if faults := {str(error.path[0]): error.message for error in errors if error.path}:
        causes = "; ".join(f"{name!r}: {fault}" for name, fault in faults.items())
        raise InvalidAnswer(f"The answer was refused and the task is still open: {causes}.", faults)
