"""The inbox, and a handle on one task."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar, cast

from axiom_nb.client import origins
from axiom_nb.client.display import Live, make_widget
from axiom_nb.client.entries import Names
from axiom_nb.model.data.fields import Field
from axiom_nb.model.errors import InvalidInput, require_names, require_text
from axiom_nb.model.limits import Limits
from axiom_nb.model.runs import TaskStatus
from axiom_nb.model.times import to_datetime
from axiom_nb.model.values import JsonObject

if TYPE_CHECKING:
    from axiom_nb.client.axiom import Axiom

_T = TypeVar("_T")


class _Current(Generic[_T]):
    """An attribute that is read from the engine each time, until the task has ended."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, task: "Task | None", owner: type) -> _T:
        return cast(_T, self if task is None else task._current()[self._name])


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
        self.kind: Literal["task", "gate"] = "gate" if row["gate"] else "task"
        # For a gate: the `action`, the `revision` that it shows, and `when`.
        self.gate: dict[str, Any] | None = row["gate"]
        # An answer must choose one of these, if there are any.
        self.outcomes: list[str] = row["outcomes"]
        self.priority: str | None = row["priority"]
        # `required` and `of`.
        self.quorum: dict[str, int] | None = row["quorum"]
        self.created_at: datetime = to_datetime(row["created_at"])
        self.due_at: datetime | None = row["due_at"] and to_datetime(row["due_at"])

    @property
    def values(self) -> dict[str, Any]:
        """What the task shows beside its form. A gate shows its action's inputs, or its output."""
        return dict(self._ax._decode(self._row["shown"]))

    status = _Current[TaskStatus]()
    # Who claimed it or answered it.
    assignee = _Current[str | None]()
    answers = _Current[Any]()
    outcome = _Current[str | None]()
    reason = _Current[str | None]()
    # Its candidates, which an escalation changes.
    groups = _Current[list[str]]()
    users = _Current[list[str]]()
    # Each has `by`, `vote` (approve or reject), `reason` and `at`.
    votes = _Current[list[dict[str, Any]]]()
    # Each has `what`, `by`, `detail` and `at`.
    history = _Current[list[dict[str, Any]]]()

    @property
    def claim_due_at(self) -> datetime | None:
        """When it escalates, unless it is claimed. None once it has."""
        due_at = self._current()["claim_due_at"]
        return None if due_at is None else to_datetime(due_at)

    def claim(self, by: str | None = None, *, groups: Names = None) -> None:
        """Keeps others from answering it."""
        self._ax._call("claim", id=self.id, who=self._who(by, groups))

    def release(self, by: str | None = None, *, groups: Names = None) -> None:
        """With `by`, only whoever claimed it may. Without, the home's owner releases anybody's claim."""
        self._ax._call("release", id=self.id, who=self._who(by, groups))

    def complete(
        self,
        answers: object = None,
        by: str | None = None,
        *,
        groups: Names = None,
        outcome: str | None = None,
    ) -> None:
        """Raises `InvalidAnswer`, and leaves the task open, if the answers do not fit its form."""
        given = self._ax._encode({} if answers is None else answers, "The answer")
        outcome = None if outcome is None else self._text("outcome", outcome)
        answer = {"id": self.id, "answers": given, "outcome": outcome, "who": self._who(by, groups)}
        if mapping := self._ax._call("answer", **answer):
            self._ax._call("answer", **answer, mapped=run_mapping(mapping, self._ax._home.limits))

    def approve(self, by: str | None = None, *, groups: Names = None) -> None:
        """Approves a gate or votes for it. Any other task is completed with its form's defaults."""
        self.complete({}, by, groups=groups)

    def reject(self, reason: str, by: str | None = None, *, groups: Names = None) -> None:
        """Fails the step as `TaskRejected` or `GateRejected`. With a quorum it is one vote against."""
        self._ax._call("reject", id=self.id, reason=self._text("reason", reason), who=self._who(by, groups))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Task) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"<Task {self.id[:8]} {self.title!r} on {self.subject!r}>"

    def _who(self, by: str | None, groups: Names) -> JsonObject:
        return {
            "name": origins.login() if by is None else self._text("by", by).strip(),
            "groups": None if groups is None else require_names("groups", groups),
            "named": by is not None or groups is not None,
        }

    def _text(self, what: str, given: object) -> str:
        return str(self._ax._encode(require_text(what, given), what))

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


def run_mapping(request: JsonObject, limits: Limits) -> JsonObject:
    """Checks the schema and runs the output mapping that the engine asked for.

    The engine refuses the answer on `faults`, and faults the task on an `error`.
    """
    from axiom_nb.expressions.mappings import mapped

    if request["schema"]:
        from axiom_nb.model.people.schemas import schema_faults

        if faults := schema_faults(request["value"], request["schema"]):
            return {"faults": faults}
    if request["program"] is None:
        return {}
    try:
        return {"values": mapped(request["program"], request["value"], limits)}
    except InvalidInput as error:
        return {"error": str(error)}
