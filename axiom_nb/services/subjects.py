"""Reads and changes subjects, their comments and their reports."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, TypedDict, cast

from axiom_nb.model.data.plain import to_plain
from axiom_nb.model.data.records import Record
from axiom_nb.model.errors import InvalidInput, require_choice, require_text
from axiom_nb.model.rows import as_plain
from axiom_nb.model.times import to_datetime
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.commands import AddComment, UpdateSubject
from axiom_nb.protocol.queries import GetSubject
from axiom_nb.services import origins
from axiom_nb.services.connection import Connection
from axiom_nb.services.read_models import Page, Window, as_datetime
from axiom_nb.services.read_models.subjects import PublishedReport, Subject
from axiom_nb.services.stored_values import as_name
from axiom_nb.values import File
from axiom_nb.values.storage import load_file, stored_path


class Comment(Record):
    author: str
    text: str
    created_at: datetime


class Report(Record):
    title: str
    run_id: str
    created_at: datetime
    file: File


class Changes(TypedDict, total=False):
    title: str
    body: str | None
    type: str | None
    ref_source: str | None
    repository: str | None
    metadata: Mapping[str, Any]


class Subjects:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._home = connection, connection.home

    def get(self, ref: object) -> Subject:
        query = GetSubject(as_name("A subject's ref", ref, self._home.limits))
        return Subject.from_row(as_plain(self._connection.send(query)))

    def by_id_or_ref(self, name: str) -> Subject:
        return self.get(next(iter(self._connection.read("api_subject_ref", id=name)), name))

    def identities(self) -> list[tuple[str, str, datetime]]:
        """The id, the ref and the creation time of every subject, newest first."""
        return [(id, ref, to_datetime(at)) for id, ref, at in self._connection.read("all_subjects")]

    def page(self, window: Window, ref: str | None = None) -> Page[Subject]:
        """Newest first."""
        return self._connection.read_page(Subject.from_row, "api_subjects", window, ref=ref)

    def update(self, ref: str, changes: Changes) -> None:
        for name, value in changes.items():
            require_choice("A subject's field", name, Changes.__annotations__)
            if name == "metadata" and not isinstance(value, Mapping):
                raise InvalidInput(f"metadata is a dict, not {type(value).__name__}.")
            if name == "title" or (name != "metadata" and value not in (None, "")):
                require_text(name, value)
        self._connection.send(UpdateSubject(ref, to_plain(changes, "The subject", self._home.limits)))

    def comment(self, ref: str, text: str, by: str | None = None) -> None:
        text = to_plain(require_text("A comment", text), "The comment", self._home.limits)
        self._connection.send(AddComment(ref, require_text("by", by or origins.login()), text))

    def comments(self, ref: str) -> list[Comment]:
        """Oldest first."""
        return [_comment(row) for row in self._connection.read("thread", ref=ref)]

    def page_of_comments(self, ref: str, window: Window) -> Page[Comment]:
        return self._connection.read_page(_comment, "api_thread", window, ref=ref)

    def reports(self, ref: str) -> list[Report]:
        """Newest first."""
        return [
            Report(
                title=row["title"],
                run_id=run_id,
                created_at=to_datetime(row["created_at"]),
                file=load_file(row["file"], cast(Path, stored_path(row["file"], self._home))),
            )
            for row, run_id in self._connection.read("reports_of_subject", ref=ref)
        ]

    def page_of_reports(self, ref: str, window: Window) -> Page[PublishedReport]:
        return self._connection.read_page(PublishedReport.from_row, "api_reports", window, ref=ref)

    def report_file(self, ref: str, digest: str) -> JsonObject | None:
        """The marker of the stored file, if one of the subject's reports has that digest."""
        return next(iter(self._connection.read("api_report_file", ref=ref, digest=digest)), None)


def _comment(row: JsonObject) -> Comment:
    return Comment(author=row["author"], text=row["text"], created_at=as_datetime(row["created_at"]))
