"""Tasks and gates while they wait: who may touch them, claims and deadlines. `answers` ends them."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from axiom_nb.engine.answers import Answer, MappingNeeded, as_vote, nobody_can_vote
from axiom_nb.engine.part import Part, command
from axiom_nb.model.errors import Conflict, NotACandidate, TaskClosed, unknown
from axiom_nb.model.runs import Run, Task, TaskStatus
from axiom_nb.model.steps import Step
from axiom_nb.model.times import to_iso
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.casehub import routing_of

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core

_FROM_SPEC = ("description", "body", "form", "outcomes", "priority", "groups", "users", "excluded", "quorum")
# A task's row is written whole each time, so past this its history keeps its first entry and the newest.
_HISTORY_ENTRIES = 200


class Tasks(Part):
    """A `who` has a `name`, and `groups` if known. With `named` false it is the home's owner, as such."""

    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        self._by_id: dict[str, Task] = {}
        self._by_item: dict[str, Task] = {}

    def open(
        self, run: Run, step: Step, spec: JsonObject, shown: Json, gate: JsonObject | None = None
    ) -> None:
        core, settings = self.core, {key: spec[key] for key in _FROM_SPEC if key in spec}
        task = Task(
            core.next_n(), core.new_id(), step.run, step.n, spec["title"], shown, core.now, **settings
        )
        task.gate = gate
        if "timeout_us" in spec:
            task.due_at = core.now + spec["timeout_us"]
        if spec.get("delivery") == "cloudevents":
            task.status, task.routing = "delegated", routing_of(spec)
            for _ in range(task.quorum["of"] if task.quorum else 1):
                core.outbox.issue(run, task)
        elif "claim_timeout_us" in spec:
            task.claim_due_at, task.escalate_to = core.now + spec["claim_timeout_us"], spec.get("escalate_to")
        self.keep(run, task)
        self._set_timer(run, task)
        self.save(task)
        self._notify(run, task, "opened")

    def end(self, run: Run, task: Task, status: TaskStatus, by: str | None = None) -> None:
        core = self.core
        del run.tasks[task.step]
        task.status, task.ended_at = status, core.now
        self.note(task, status, by, task.reason)
        if step := run.steps.get(task.step):
            core.timers.clear(step)
        if task.items:
            core.outbox.withdraw(run, task)
        if status == "expired":
            self._notify(run, task, "expired")

    def timer_fired(self, run: Run, task: Task) -> None:
        if task.due_at is not None and task.due_at <= self.core.now:
            return self.core.answers.expire(run, task)
        if task.escalate_to:
            task.groups, task.users = task.escalate_to["groups"], task.escalate_to["users"]
        task.claim_due_at = None
        self.note(
            task, "escalated", None, f"It is now for {_candidates(task)}." if task.escalate_to else None
        )
        self._set_timer(run, task)
        if task.quorum and nobody_can_vote(task):
            return self.core.answers.decide(run, task, "rejected")
        return self._notify(run, task, "escalated")

    def note(self, task: Task, what: str, by: str | None, detail: str | None = None) -> None:
        kept = task.history if len(task.history) < _HISTORY_ENTRIES else [task.history[0], *task.history[2:]]
        task.history = [*kept, {"what": what, "by": by, "detail": detail, "at": to_iso(self.core.now)}]
        self.save(task)

    def save(self, task: Task) -> None:
        self.core.facts.put("tasks", task.n, task)

    def keep(self, run: Run, task: Task) -> None:
        run.tasks[task.step] = self._by_id[task.id] = task
        self._by_item.update(dict.fromkeys(task.items, task))

    def evict(self, kept: Iterable[Run]) -> None:
        self._by_id, self._by_item = {}, {}
        for run in kept:
            for task in run.tasks.values():
                self.keep(run, task)

    def read_ahead(self, caller_refs: list[str]) -> None:
        if wanted := [ref for ref in caller_refs if ref not in self._by_item]:
            self.core.cache.read_ahead(self.core.reader.read("runs_of_items", refs=wanted))

    def of_item(self, caller_ref: str) -> Task | None:
        if task := self._by_item.get(caller_ref):
            return task
        return next((self.task(id) for id in self.core.reader.read("task_of_item", ref=caller_ref)), None)

    def still_open(self, task: Task) -> tuple[Run, Task]:
        """The task as its run holds it."""
        if task.ended_at is not None:
            raise TaskClosed(f"The {task.kind} {task.title!r} {_fate(task)}, so nothing was changed.")
        run = self.core.cache[task.run]
        return run, run.tasks[task.step]

    def require_candidate(self, task: Task, name: str, groups: list[str] | None) -> None:
        if not task.admits(name, groups):
            why = ", who is excluded from it" if name in task.excluded else f", only for {_candidates(task)}"
            raise NotACandidate(f"The {task.kind} {task.title!r} is not for {name}{why}.")

    @command
    def task(self, id: str) -> Task:
        if task := self._by_id.get(id):
            return task
        for row in self.core.reader.read("task", id=id):
            return Task(**row)
        raise unknown("task", id, (), "ax.inbox() lists the open ones.")

    @command
    def claim(self, id: str, who: JsonObject) -> None:
        run, task = self._open_to(id, who)
        if task.quorum:
            raise Conflict(f"Several people vote on {task.title!r}, so nobody can claim it. Just vote.")
        if task.status == "delegated":
            raise Conflict(f"{task.title!r} was handed to the work service. Claim it there.")
        if task.assignee != who["name"]:
            task.status, task.assignee = "claimed", who["name"]
            self.note(task, "claimed", who["name"])
            self._set_timer(run, task)

    @command
    def release(self, id: str, who: JsonObject) -> None:
        run, task = self._open_to(id, who) if who["named"] else self.still_open(self.task(id))
        if task.status == "claimed":
            task.status, task.assignee = "open", None
            self.note(task, "released", who["name"])
            self._set_timer(run, task)

    @command
    def answer(
        self, id: str, answers: Json, outcome: str | None, who: JsonObject, mapped: JsonObject | None = None
    ) -> JsonObject | None:
        """Unless `mapped` is given, returns any schema to check or mapping to run first."""
        run, task = self._open_to(id, who)
        answer = Answer("completed", who["name"], answers, outcome, mapped=mapped)
        try:
            self.core.answers.apply(run, task, as_vote(task, answer) if task.gate or task.quorum else answer)
        except MappingNeeded as needed:
            return needed.request
        return None

    @command
    def reject(self, id: str, reason: str, who: JsonObject) -> None:
        self.core.answers.apply(*self._open_to(id, who), Answer("rejected", who["name"], reason=reason))

    def _open_to(self, id: str, who: JsonObject) -> tuple[Run, Task]:
        task, name = self.task(id), who["name"]
        # First, so that only candidates learn who answered.
        if who["named"] or name in task.excluded:
            self.require_candidate(task, name, who["groups"])
        run, task = self.still_open(task)
        if task.assignee not in (None, name) and who["named"]:
            raise Conflict(
                f"{task.assignee} has claimed the {task.kind} {task.title!r}, and must release it."
            )
        return run, task

    def _set_timer(self, run: Run, task: Task) -> None:
        step, timers = run.steps[task.step], self.core.timers
        deadlines = (task.due_at, task.claim_due_at if task.status == "open" else None)
        if (due_at := min((at for at in deadlines if at is not None), default=None)) is not None:
            timers.set(step, due_at)
        elif step.due_at is not None:
            timers.clear(step)
            self.core.steps.save(step)

    def _notify(self, run: Run, task: Task, what: str) -> None:
        details = {"taskId": task.id, "taskTitle": task.title, "taskKind": task.kind}
        self.core.routing.notify_about(
            run, f"axiom.task.{what}", **details, groups=task.groups, users=task.users,
            excluded=task.excluded, priority=task.priority, dueAt=task.due_at and to_iso(task.due_at),
        )  # fmt: skip


def _candidates(task: Task) -> str:
    return ", ".join([*task.users, *(f"the group {group}" for group in task.groups)])


def _fate(task: Task) -> str:
    if task.status in ("expired", "cancelled"):
        return "has expired" if task.status == "expired" else "was withdrawn"
    who = task.assignee or ", ".join(vote["by"] for vote in task.votes if vote["by"]) or "the work service"
    done = "decided" if task.quorum else "answered" if task.status == "faulted" else task.status
    return f"was already {'approved' if task.gate and done == 'completed' else done} by {who}"
