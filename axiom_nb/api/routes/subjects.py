"""Subjects, their threads and their reports."""

from typing import Annotated, Any

from fastapi import Path
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from axiom_nb import client
from axiom_nb.api.access import Ax, Caller, routes_for
from axiom_nb.api.downloads import DOWNLOAD, download
from axiom_nb.api.routes.inbox import Attachment
from axiom_nb.api.shapes import Given, Page, Paging, Text, Time
from axiom_nb.model.errors import NotFound
from axiom_nb.widgets.previews.attachments import intact, listed, separated

router = routes_for("owner", tag="subjects")

IdOrRef = Annotated[str, Path(description="The subject's id, or its ref with `/` written as `%2F`.")]


class Subject(BaseModel):
    id: str
    ref: str
    title: str
    body: str | None
    type: str | None
    ref_source: str | None
    repository: str | None
    metadata: dict[str, Any]
    active: bool = Field(description="While any of its runs is.")
    created_at: Time
    updated_at: Time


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
def list_subjects(ax: Ax, paging: Paging, ref: str | None = None) -> Page[Subject]:
    """Newest first."""
    return Page[Subject].of(ax._read("api_subjects", ref=ref, **paging.window), paging)


@router.get("/subjects/{id}")
def get_subject(ax: Ax, id: IdOrRef) -> Subject:
    return Subject(**ax._ask("subject", ref=_subject(ax, id).ref))


@router.patch("/subjects/{id}")
def update_subject(ax: Ax, id: IdOrRef, changes: SubjectChanges) -> Subject:
    """Replaces the fields that are given."""
    _subject(ax, id).update(**{name: getattr(changes, name) for name in changes.model_fields_set})
    return get_subject(ax, id)


@router.get("/subjects/{id}/thread")
def list_comments(ax: Ax, id: IdOrRef, paging: Paging) -> Page[Comment]:
    """Oldest first."""
    return Page[Comment].of(ax._read("api_thread", ref=_subject(ax, id).ref, **paging.window), paging)


@router.post("/subjects/{id}/thread", status_code=204)
def add_comment(ax: Ax, caller: Caller, id: IdOrRef, comment: NewComment) -> None:
    """Its author is the token's name."""
    _subject(ax, id).comment(comment.text, by=caller.name)


@router.get("/subjects/{id}/reports")
def list_reports(ax: Ax, id: IdOrRef, paging: Paging) -> Page[Report]:
    """Newest first."""
    rows = ax._read("api_reports", ref=_subject(ax, id).ref, **paging.window)
    return Page[Report].of(
        [row | {"file": listed(separated(row["file"], ax._home)[1])[0]} for row in rows], paging
    )


@router.get("/subjects/{id}/reports/{digest}", **DOWNLOAD)
def download_report(ax: Ax, id: IdOrRef, digest: str) -> FileResponse:
    """One HTML file, by the `digest` of its `file`. It always comes as a download."""
    for marker in ax._read("api_report_file", ref=(ref := _subject(ax, id).ref), digest=digest):
        return download(intact(separated(marker, ax._home)[1][digest]))
    raise NotFound(f"The subject {ref!r} has no report with the digest {digest!r}.")


def _subject(ax: client.Axiom, id: str) -> client.Subject:
    return ax.subject(next(iter(ax._read("api_subject_ref", id=id)), id))
