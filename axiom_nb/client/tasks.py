"""The inbox, and a handle on one task."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any

from axiom_nb.client import origins
from axiom_nb.client.display import Live, make_widget
from axiom_nb.client.entries import Names
from axiom_nb.model.errors import require_names, require_text
from axiom_nb.model.fields import Field
from axiom_nb.model.runs import TaskStatus
from axiom_nb.model.times import to_datetime
from axiom_nb.model.values import JsonObject

if TYPE_CHECKING:
    from axiom_nb.client.axiom import Axiom


class Task:
    """Whoever can open the home may answer under any name: `by` defaults to the login name."""

    def __init__(self, ax: "Axiom", row: JsonObject, run_id: str, subject: str) -> None:
        self._ax, self._row = ax, row
        self.id: str = row["id"]
        self.run_id, self.subject = run_id, subject
        self.title: str = row["title"]
        self.description: str | None = row["description"]
        self.body: str | None = row["body"]
        self.form: list[Field] = row["form"]
        self.groups: list[str] = row["groups"]
        self.users: list[str] = row["users"]
        self.created_at: datetime = to_datetime(row["created_at"])

    @property
    def values(self) -> dict[str, Any]:
        """What the task shows beside its form."""
        return dict(self._ax._decode(self._row["shown"]))

    @property
    def status(self) -> TaskStatus:
        status: TaskStatus = self._current()["status"]
        return status

    @property
    def assignee(self) -> str | None:
        """Who claimed it or answered it."""
        assignee: str | None = self._current()["assignee"]
        return assignee

    @property
    def answers(self) -> Any:
        return self._current()["answers"]

    def claim(self, by: str | None = None, *, groups: Names = None) -> None:
        """Keeps others from answering it."""
        self._ax._call("claim", id=self.id, who=_who(by, groups))

    def release(self) -> None:
        self._ax._call("release", id=self.id)

    def complete(self, answers: object = None, by: str | None = None, *, groups: Names = None) -> None:
        """Raises `InvalidAnswer`, and leaves the task open, if the answers do not fit its form."""
        given = self._ax._encode({} if answers is None else answers, "The answer")
        self._ax._call("answer", id=self.id, answers=given, who=_who(by, groups))

    def approve(self, by: str | None = None, *, groups: Names = None) -> None:
        """Completes it with the form's defaults."""
        self.complete({}, by, groups=groups)

    def reject(self, reason: str, by: str | None = None, *, groups: Names = None) -> None:
        """Its step fails as `TaskRejected`."""
        self._ax._call("reject", id=self.id, reason=require_text("reason", reason), who=_who(by, groups))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Task) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"<Task {self.id[:8]} {self.title!r} on {self.subject!r}>"

    def _current(self) -> JsonObject:
        if self._row["ended_at"] is None:
            self._row = self._ax._ask("task", id=self.id)
        return self._row


class Inbox(Live, list[Task]):
    """The tasks that were open when it was read, oldest first. As a widget it stays current."""

    def __init__(self, ax: "Axiom", tasks: Iterable[Task], viewer: Mapping[str, Any]) -> None:
        super().__init__(tasks)
        self._ax, self._viewer = ax, viewer

    def widget(self) -> Any:
        return make_widget("InboxView", self._ax, **self._viewer)


def _who(by: str | None, groups: Names) -> JsonObject:
    return {
        "name": origins.login() if by is None else require_text("by", by),
        "groups": None if groups is None else require_names("groups", groups),
        "named": by is not None or groups is not None,
    }
