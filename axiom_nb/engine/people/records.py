"""Finds and stores tasks. A gate on an action's step is a task too."""

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.runs.cache import RunCache
from axiom_nb.model import remedies
from axiom_nb.model.errors import NotACandidate, TaskClosed, unknown
from axiom_nb.model.runs import Run, Task
from axiom_nb.model.times import to_iso

# A task's row is written whole each time, so a longer history keeps only its first and newest entries.
_HISTORY_ENTRIES = 200


class TaskRecords:
    def __init__(self, batch: Batch, cache: RunCache) -> None:
        self._batch, self._cache = batch, cache
        self._by_id: dict[str, Task] = {}
        # By the reference of each of its work items.
        self._by_item: dict[str, Task] = {}
        cache.task_loaded.connect(self.keep)
        cache.evicted.connect(self._evict)

    def keep(self, run: Run, task: Task) -> None:
        run.tasks[task.step] = self._by_id[task.id] = task
        self._by_item.update(dict.fromkeys(task.items, task))

    def save(self, task: Task) -> None:
        self._batch.facts.put("tasks", task.n, task)

    def add_history(self, task: Task, what: str, by: str | None, detail: str | None = None) -> None:
        kept = task.history if len(task.history) < _HISTORY_ENTRIES else [task.history[0], *task.history[2:]]
        task.history = [*kept, {"what": what, "by": by, "detail": detail, "at": to_iso(self._batch.now)}]
        self.save(task)

    def require(self, id: str) -> Task:
        if task := self._by_id.get(id):
            return task
        for row in self._batch.reader.read("task", id=id):
            return Task(**row)
        raise unknown("task", id, (), str(remedies.LIST_TASKS))

    def require_open(self, task: Task) -> tuple[Run, Task]:
        """The task's run, and the instance of the task that the run holds."""
        if task.ended_at is not None:
            raise TaskClosed(f"The {task.kind} {task.title!r} {_how_it_ended(task)}, so nothing was changed.")
        run = self._cache[task.run]
        return run, run.tasks[task.step]

    def read_ahead(self, caller_refs: list[str]) -> None:
        if wanted := [ref for ref in caller_refs if ref not in self._by_item]:
            self._cache.read_ahead(self._batch.reader.read("runs_of_items", refs=wanted))

    def of_item(self, caller_ref: str) -> Task | None:
        if task := self._by_item.get(caller_ref):
            return task
        return next(map(self.require, self._batch.reader.read("task_of_item", ref=caller_ref)), None)

    def _evict(self, kept: list[Run]) -> None:
        self._by_id, self._by_item = {}, {}
        for run in kept:
            for task in run.tasks.values():
                self.keep(run, task)


def require_candidate(task: Task, name: str, groups: list[str] | None) -> None:
    if not task.admits(name, groups):
        why = ", who is excluded from it" if name in task.excluded else f", only for {candidates(task)}"
        raise NotACandidate(f"The {task.kind} {task.title!r} is not for {name}{why}.")


def candidates(task: Task) -> str:
    return ", ".join([*task.users, *(f"the group {group}" for group in task.groups)])


def _how_it_ended(task: Task) -> str:
    if task.status in ("expired", "cancelled"):
        return "has expired" if task.status == "expired" else "was withdrawn"
    who = task.assignee or ", ".join(vote["by"] for vote in task.votes if vote["by"]) or "the work service"
    done = "decided" if task.quorum else "answered" if task.status == "faulted" else task.status
    return f"was already {'approved' if task.gate and done == 'completed' else done} by {who}"
