"""Subjects, their threads and their reports."""

from typing import Annotated, Any

from fastapi import Path
from fastapi.responses import FileResponse
from msgspec.structs import asdict
from pydantic import BaseModel, Field

from axiom_nb.api.access import Caller, HomeServices, routes_for
from axiom_nb.api.downloads import DOWNLOAD, download
from axiom_nb.api.routes.inbox import Attachment
from axiom_nb.api.shapes import Given, Page, Paging, Text, Time
from axiom_nb.model.errors import NotFound
from axiom_nb.services import read_models
from axiom_nb.services.read_models.subjects import Subject
from axiom_nb.widgets.previews.attachments import intact, separated

router = routes_for("owner", tag="subjects")

IdOrRef = Annotated[str, Path(description="The subject's id, or its ref with `/` written as `%2F`.")]


class SubjectChanges(Given):
    title: Text | None = None
    body: str | None = None
    type: str | None = None
    ref_source: str | None = None
    repository: str | None = None
    metadata: dict[str, Any] | None = None


class NewComment(Given):
    text: Text


class Comment(BaseModel):
    author: str
    text: str
    created_at: Time


class Report(BaseModel):
    title: str
    run_id: str
    step: str = Field(description="The name of the step that made it.")
    created_at: Time
    file: Attachment


@router.get("/subjects")
def list_subjects(services: HomeServices, paging: Paging, ref: str | None = None) -> Page[Subject]:
    """Newest first."""
    return Page[Subject].of(services.subjects.page(paging.window, ref))


@router.get("/subjects/{id}")
def get_subject(services: HomeServices, id: IdOrRef) -> Subject:
    return services.subjects.by_id_or_ref(id)


@router.patch("/subjects/{id}")
def update_subject(services: HomeServices, id: IdOrRef, changes: SubjectChanges) -> Subject:
    """Replaces the fields that are given."""
    given: Any = {name: getattr(changes, name) for name in changes.model_fields_set}
    services.subjects.update(get_subject(services, id).ref, given)
    return get_subject(services, id)


@router.get("/subjects/{id}/thread")
def list_comments(services: HomeServices, id: IdOrRef, paging: Paging) -> Page[Comment]:
    """Oldest first."""
    ref = get_subject(services, id).ref
    return Page[Comment].of(services.subjects.page_of_comments(ref, paging.window))


@router.post("/subjects/{id}/thread", status_code=204)
def add_comment(services: HomeServices, caller: Caller, id: IdOrRef, comment: NewComment) -> None:
    """The comment's author is the token's name."""
    services.subjects.comment(get_subject(services, id).ref, comment.text, by=caller.name)


@router.get("/subjects/{id}/reports")
def list_reports(services: HomeServices, id: IdOrRef, paging: Paging) -> Page[Report]:
    """Newest first."""
    page = services.subjects.page_of_reports(get_subject(services, id).ref, paging.window)
    items = [
        asdict(each) | {"file": separated(each.file, services.home)[1][0].as_value_file()}
        for each in page.items
    ]
    return Page[Report].of(read_models.Page(items, page.next))


@router.get("/subjects/{id}/reports/{digest}", **DOWNLOAD)
def download_report(services: HomeServices, id: IdOrRef, digest: str) -> FileResponse:
    """One HTML file, by the `digest` of its `file`. It always comes as a download."""
    if not (marker := services.subjects.report_file(ref := get_subject(services, id).ref, digest)):
        raise NotFound(f"The subject {ref!r} has no report with the digest {digest!r}.")
    return download(intact(separated(marker, services.home)[1][0]))
