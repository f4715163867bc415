"""The inbox, and a handle on one task."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from axiom_nb.client.display import Live, make_widget
from axiom_nb.client.methods import Methods, services_of
from axiom_nb.services.definitions.entries import Names
from axiom_nb.services.read_models.tasks import TaskDetail
from axiom_nb.services.tasks import StoredTask

# Type checkers and editors see the read model's fields. At run time they are the properties added below.
if TYPE_CHECKING:
    _Fields = TaskDetail
else:
    _Fields = object

# These are read from the engine each time, until the task has ended.
_CHANGING = (
    *("status", "assignee", "answers", "outcome", "reason"),
    *("groups", "users", "votes", "claim_due_at", "ended_at"),
)


class Task(_Fields):
    """A task or a gate. Each attribute that can change is read from the home when it is used.

    Whoever can open the home may answer under any name. `by` defaults to the login name.
    """

    def __init__(self, ax: Methods, stored: StoredTask) -> None:
        self._services, self._tasks, self._stored = services_of(ax), services_of(ax).tasks, stored
        self._detail: TaskDetail = stored.detail()

    @property  # type: ignore[misc]
    def values(self) -> dict[str, Any]:
        """What the task shows beside its form. A gate shows its action's inputs, or its output."""
        return dict(self._services.values.decode(self._stored.row.shown))

    @property
    def history(self) -> list[dict[str, Any]]:
        """What has happened to the task. Each entry has `what`, `by`, `detail` and `at`."""
        self._current()
        return self._stored.row.history

    def claim(self, by: str | None = None, *, groups: Names = None) -> None:
        """Keeps others from answering the task."""
        self._tasks.claim(self.id, self._tasks.who(by, groups))

    def release(self, by: str | None = None, *, groups: Names = None) -> None:
        """Ends the claim. With `by`, that must be who claimed the task. Without it, any claim is ended."""
        self._tasks.release(self.id, self._tasks.who(by, groups))

    def complete(
        self,
        answers: object = None,
        by: str | None = None,
        *,
        groups: Names = None,
        outcome: str | None = None,
    ) -> None:
        """Raises `InvalidAnswer`, and leaves the task open, if the answers do not fit its form."""
        self._tasks.complete(self.id, self._tasks.who(by, groups), answers, outcome)

    def approve(self, by: str | None = None, *, groups: Names = None) -> None:
        """Approves a gate or votes for it. Any other task is completed with its form's defaults."""
        self.complete({}, by, groups=groups)

    def reject(self, reason: str, by: str | None = None, *, groups: Names = None) -> None:
        """Fails the step as `TaskRejected` or `GateRejected`. With a quorum it is one vote against."""
        self._tasks.reject(self.id, self._tasks.who(by, groups), reason)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Task) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"<Task {self.id[:8]} {self.title!r} on {self.subject!r}>"

    def _current(self) -> TaskDetail:
        if (stored := self._tasks.refreshed(self._stored)) is not self._stored:
            self._stored, self._detail = stored, stored.detail()
        return self._detail


def _field(name: str) -> property:
    return property(lambda task: getattr(task._current() if name in _CHANGING else task._detail, name))


for _name in set(TaskDetail.__struct_fields__) - set(vars(Task)):
    setattr(Task, _name, _field(_name))


class Inbox(Live, list[Task]):
    """The tasks that were open when it was read, oldest first. As a widget it stays current."""

    def __init__(
        self, ax: Methods, tasks: Iterable[Task], user: str | None, groups: list[str] | None
    ) -> None:
        super().__init__(tasks)
        self._ax, self._user, self._groups = ax, user, groups

    def widget(self) -> Any:
        return make_widget("InboxView", self._ax, user=self._user, groups=self._groups)
