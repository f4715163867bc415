"""Tasks and gates. A person reaches only their own, and the token says who answers."""

from typing import Annotated, Any, Literal

from fastapi import Depends
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from axiom_nb import client
from axiom_nb.api.access import Ax, Caller, routes_for
from axiom_nb.api.downloads import DOWNLOAD, download
from axiom_nb.api.shapes import Given, Page, Paging, Text, Time
from axiom_nb.client.tokens import Token
from axiom_nb.model import runs
from axiom_nb.model.data.markers import json_form
from axiom_nb.model.errors import NotFound
from axiom_nb.model.values import JsonObject
from axiom_nb.widgets.inbox import attachment
from axiom_nb.widgets.previews.attachments import listed, separated
from axiom_nb.widgets.view import rows_of

router = routes_for("owner", "person", tag="inbox")


class Answer(Given):
    answers: Any = Field(None, description="By the names of the form's fields.")
    outcome: Text | None = Field(None, description="One of the task's `outcomes`, if it has any.")


class Rejection(Given):
    reason: Text


class Attachment(BaseModel):
    digest: str
    name: str
    bytes: int
    missing: bool = Field(description="Whether it has gone from the home's folder.")


class Quorum(BaseModel):
    required: int
    of: int


class Vote(BaseModel):
    by: str | None
    vote: str = Field(examples=["approve", "reject"])
    reason: str | None = None
    at: Time


class Gate(BaseModel):
    action: str
    revision: int = Field(description="An approval is for this revision of the action.")
    when: Literal["before", "after"] = Field(description="Its values are the action's inputs, or its output.")


class Task(BaseModel):
    id: str
    kind: Literal["task", "gate"]
    run_id: str
    subject: str
    status: runs.TaskStatus
    title: str
    description: str | None
    body: str | None = Field(description="Markdown.")
    values: Any = Field(description="What it shows beside its form.")
    files: list[Attachment] = Field(description="The files and tables among its values.")
    form: list[dict[str, Any]]
    outcomes: list[str]
    priority: str | None
    groups: list[str]
    users: list[str]
    gate: Gate | None
    quorum: Quorum | None
    votes: list[Vote]
    assignee: str | None = Field(description="Who claimed it or answered it.")
    answers: Any
    outcome: str | None
    reason: str | None
    created_at: Time
    due_at: Time | None
    claim_due_at: Time | None = Field(description="When it escalates, unless it is claimed.")
    ended_at: Time | None


def viewer(caller: Token) -> JsonObject:
    """Whose inbox the token opens. An owner's opens everybody's."""
    is_person = caller.role == "person"
    return {"user": caller.name if is_person else None, "groups": caller.groups if is_person else None}


def _own(ax: Ax, caller: Caller, id: str) -> client.Task:
    """Another person's task is refused just as one that does not exist is."""
    for row, *about in ax._read("api_tasks", ids=[id]):
        if caller.role == "owner" or runs.Task(**row).admits(caller.name, caller.groups):
            return client.Task(ax, row, *about)
    raise NotFound(f"There is no task {id!r} for {caller.name}.")


Own = Annotated[client.Task, Depends(_own)]


@router.get("/inbox")
def list_tasks(ax: Ax, caller: Caller, paging: Paging) -> Page[Task]:
    """The open tasks, oldest first."""
    ids = [row["id"] for row in rows_of(ax, "tasks_after", **viewer(caller), **paging.window)]
    return Page[Task].of(
        [_described(client.Task(ax, *row)) for row in ax._read("api_tasks", ids=ids)], paging
    )


@router.get("/inbox/{id}")
def get_task(task: Own) -> Task:
    """Whether it is open or not."""
    task._current()
    return Task(**_described(task))


@router.post("/inbox/{id}/claim")
def claim_task(task: Own, caller: Caller) -> Task:
    """Keeps others from answering it."""
    task.claim(**_as(caller))
    return get_task(task)


@router.post("/inbox/{id}/release")
def release_task(ax: Ax, task: Own, caller: Caller) -> Task:
    """A person gives up their own claim. An owner can end anybody's."""
    who = {"name": caller.name, "groups": caller.groups, "named": caller.role == "person"}
    ax._call("release", id=task.id, who=who)
    return get_task(task)


@router.post("/inbox/{id}/complete")
def complete_task(task: Own, caller: Caller, answer: Answer) -> Task:
    """If the answers do not fit the form, the error's `fields` says why, and the task stays open."""
    task.complete(answer.answers, outcome=answer.outcome, **_as(caller))
    return get_task(task)


@router.post("/inbox/{id}/approve")
def approve_task(task: Own, caller: Caller) -> Task:
    """Approves a gate or votes for it. Any other task is completed with its form's defaults."""
    task.approve(**_as(caller))
    return get_task(task)


@router.post("/inbox/{id}/reject")
def reject_task(task: Own, caller: Caller, rejection: Rejection) -> Task:
    """With a quorum it is one vote against."""
    task.reject(rejection.reason, **_as(caller))
    return get_task(task)


@router.get("/inbox/{id}/files/{digest}", **DOWNLOAD)
def download_file(task: Own, digest: str) -> FileResponse:
    """One of the task's `files`, always as a download. A table comes as Parquet."""
    return download(attachment(task, digest))


def _as(caller: Token) -> JsonObject:
    """An owner counts as a member of any group."""
    return {"by": caller.name, "groups": caller.groups if caller.role == "person" else None}


def _described(task: client.Task) -> JsonObject:
    files = listed(separated(task._row["shown"], task._ax._home)[1])
    about = {"kind": task.kind, "run_id": task.run_id, "subject": task.subject}
    return task._row | about | {"values": json_form(task._row["shown"]), "files": files}
