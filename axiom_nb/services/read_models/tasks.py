"""The one description of a task. The `Task` handle, the HTTP API and the command line all show it."""

from datetime import datetime
from typing import Annotated, Any, Literal

# On Python 3.11, pydantic reads only this TypedDict.
from typing_extensions import TypedDict

from axiom_nb.model.runs import TaskStatus
from axiom_nb.services.read_models import ReadModel, doc


class Gate(TypedDict):
    """An approval is for one revision of the action. It shows the inputs before, or the output after."""

    action: str
    revision: int
    when: Literal["before", "after"]


class Quorum(TypedDict):
    required: int
    of: int


class Vote(TypedDict):
    by: str | None
    vote: Literal["approve", "reject"]
    reason: str | None
    at: Annotated[str, doc("ISO 8601.")]


class TaskSummary(ReadModel):
    """The fields that are small, whatever the task holds."""

    id: str
    kind: Literal["task", "gate"]
    run_id: str
    subject: str
    title: str
    priority: str | None
    gate: Gate | None
    quorum: Quorum | None
    status: TaskStatus
    votes: list[Vote]
    assignee: Annotated[str | None, doc("Who claimed or answered the task.")]
    outcome: str | None
    reason: str | None
    created_at: datetime
    due_at: datetime | None
    claim_due_at: Annotated[datetime | None, doc("When the task escalates, unless it is claimed.")]
    ended_at: datetime | None


class TaskDetail(TaskSummary):
    description: str | None
    body: Annotated[str | None, doc("Markdown.")]
    values: Annotated[Any, doc("What the task shows beside its form.")]
    form: list[dict[str, Any]]
    outcomes: Annotated[list[str], doc("An answer must choose one of these, if there are any.")]
    answers: Any
    groups: Annotated[list[str], doc("The groups that may answer. An escalation changes them.")]
    users: Annotated[list[str], doc("The people who may answer. An escalation changes them.")]
