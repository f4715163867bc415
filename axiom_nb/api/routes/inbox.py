"""Tasks and gates. A person reaches only their own, and the token says who answers."""

from typing import Annotated, Any

from fastapi import Depends
from fastapi.responses import FileResponse
from msgspec.structs import asdict
from pydantic import BaseModel, Field

from axiom_nb.api.access import Ax, Caller, HomeServices, routes_for
from axiom_nb.api.downloads import DOWNLOAD, download
from axiom_nb.api.shapes import Given, Page, Paging, Text
from axiom_nb.model.errors import NotFound
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.commands import Who
from axiom_nb.services import Services, read_models
from axiom_nb.services.read_models import doc
from axiom_nb.services.read_models.tasks import TaskDetail
from axiom_nb.services.tasks import StoredTask
from axiom_nb.services.tokens import Token
from axiom_nb.widgets.inbox.contents import attachment
from axiom_nb.widgets.previews.attachments import separated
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


class Task(TaskDetail):
    files: Annotated[list[Attachment], doc("The files and tables among its values.")]


def viewer(caller: Token) -> JsonObject:
    """Whose inbox the token opens. An owner's opens everybody's."""
    is_person = caller.role == "person"
    return {"user": caller.name if is_person else None, "groups": caller.groups if is_person else None}


def _own(services: HomeServices, caller: Caller, id: str) -> StoredTask:
    """Another person's task is refused in the same way as one that does not exist."""
    for task in services.tasks.with_ids([id]):
        if caller.role == "owner" or task.row.admits(caller.name, caller.groups):
            return task
    raise NotFound(f"There is no task {id!r} for {caller.name}.")


def _answerer(services: HomeServices, caller: Caller) -> Who:
    """An owner counts as a member of any group."""
    return services.tasks.who(caller.name, caller.groups if caller.role == "person" else None)


Own = Annotated[StoredTask, Depends(_own)]
Answerer = Annotated[Who, Depends(_answerer)]


@router.get("/inbox")
def list_tasks(ax: Ax, services: HomeServices, caller: Caller, paging: Paging) -> Page[Task]:
    """The open tasks, oldest first."""
    window = paging.window
    rows = rows_of(ax, "tasks_after", **viewer(caller), size=window.limit + 1, cursor=window.cursor)
    tasks = services.tasks.with_ids([row["id"] for row in rows[: window.limit]])
    next = tasks[-1].row.n if tasks and len(rows) > window.limit else None
    return Page[Task].of(read_models.Page([_described(services, task) for task in tasks], next))


@router.get("/inbox/{id}")
def get_task(services: HomeServices, task: Own) -> Task:
    """The task need not be open."""
    return _described(services, services.tasks.refreshed(task))


@router.post("/inbox/{id}/claim")
def claim_task(services: HomeServices, task: Own, who: Answerer) -> Task:
    """Keeps others from answering the task."""
    services.tasks.claim(task.row.id, who)
    return get_task(services, task)


@router.post("/inbox/{id}/release")
def release_task(services: HomeServices, task: Own, caller: Caller) -> Task:
    """A person gives up their own claim. An owner can end anybody's."""
    services.tasks.release(task.row.id, Who(caller.name, caller.groups, named=caller.role == "person"))
    return get_task(services, task)


@router.post("/inbox/{id}/complete")
def complete_task(services: HomeServices, task: Own, who: Answerer, answer: Answer) -> Task:
    """If the answers do not fit the form, the error's `fields` says why, and the task stays open."""
    services.tasks.complete(task.row.id, who, answer.answers, answer.outcome)
    return get_task(services, task)


@router.post("/inbox/{id}/approve")
def approve_task(services: HomeServices, task: Own, who: Answerer) -> Task:
    """Approves a gate or votes for it. Any other task is completed with its form's defaults."""
    services.tasks.complete(task.row.id, who)
    return get_task(services, task)


@router.post("/inbox/{id}/reject")
def reject_task(services: HomeServices, task: Own, who: Answerer, rejection: Rejection) -> Task:
    """With a quorum it is one vote against."""
    services.tasks.reject(task.row.id, who, rejection.reason)
    return get_task(services, task)


@router.get("/inbox/{id}/files/{digest}", **DOWNLOAD)
def download_file(services: HomeServices, task: Own, digest: str, name: str | None = None) -> FileResponse:
    """One of the task's `files`, always as a download. A table comes as Parquet.

    `name` chooses between files that have the same content.
    """
    return download(attachment(task.detail(), digest, name, services.home))


def _described(services: Services, task: StoredTask) -> Task:
    files = [file.as_value_file() for file in separated(task.row.shown, services.home)[1]]
    return Task(**asdict(task.detail()), files=list(map(Attachment.model_validate, files)))
