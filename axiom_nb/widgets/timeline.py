"""A subject: what has happened to it, its reports, its comments and its workspace."""

from datetime import datetime
from typing import Annotated, Literal

from axiom_nb.client import Axiom
from axiom_nb.model.errors import require_choice, unknown
from axiom_nb.model.remedies import worded
from axiom_nb.model.values import JsonObject
from axiom_nb.services.read_models import ReadModel, doc
from axiom_nb.widgets.files import MOST_FILES, DatedFile, ShowsFiles, files_under
from axiom_nb.widgets.previews.stored_values import StoredFile, shown_entries, shown_file
from axiom_nb.widgets.text import VALUE_CHARS, clipped, html_table, markdown_html, utc
from axiom_nb.widgets.view import Paged, PagedView

_PARTS = ("timeline", "reports", "thread", "files")


class SubjectHeader(ReadModel):
    ref: str
    title: str
    type: str | None
    repository: str | None
    active: bool
    body_html: str
    metadata: list[tuple[str, str]]
    comments: int
    reports: int
    runs: int


class TimelineEntry(ReadModel):
    key: str
    kind: Literal["run", "event", "task", "comment", "report"]
    time: datetime
    title: str | None
    status: str | None
    actor: str | None
    text: str
    values: Annotated[list[tuple[str, str]], doc("An event's payload or a task's answer.")]
    run_id: str | None
    task_id: str | None
    event: int | None
    file: Annotated[StoredFile | None, doc("A report's file.")] = None


class SubjectReport(ReadModel):
    step_n: int
    title: str
    run_id: str
    created_at: datetime
    file: StoredFile


class EntriesState(Paged):
    subject: SubjectHeader
    part: Literal["timeline", "thread"]
    rows: list[TimelineEntry]


class ReportsState(Paged, tag_field="part", tag="reports"):
    subject: SubjectHeader
    rows: list[SubjectReport]


class WorkspaceState(Paged, tag_field="part", tag="files"):
    subject: SubjectHeader
    rows: list[DatedFile]
    partial: Annotated[bool, doc("Whether the workspace has more files than are listed.")]


TimelineState = EntriesState | ReportsState | WorkspaceState


class TimelinePage(PagedView, ShowsFiles):
    kind, label = "subject", "Subject"
    commands = ("turn", "show", "comment", "read")
    size = 25

    def __init__(self, ax: Axiom, ref: str, part: str = "timeline", offset: int = 0) -> None:
        super().__init__(ax, ref)
        self._ref, self._id = ref, self.services.subjects.get(ref).id
        self.show(part)
        self.turn(offset)

    def place(self) -> JsonObject:
        return {"part": self._part, "offset": self._offset}

    def show(self, part: str) -> None:
        require_choice("A subject's part", part, _PARTS)
        self._part = part
        self.turn(0)

    def comment(self, text: str) -> None:
        self.services.subjects.comment(self._ref, text)
        self.turn(0)

    def state(self) -> TimelineState:
        if not (found := self.query("subject", ref=self._ref, chars=VALUE_CHARS)):
            raise unknown("subject", self._ref, (), "It has been deleted.")
        [row] = found
        shown = {"metadata": shown_entries(self.ax, row["metadata"]), "body_html": markdown_html(row["body"])}
        subject = SubjectHeader.from_row(row | shown)
        if self._part == "files":
            return self._workspace(subject)
        return self._reports(subject) if self._part == "reports" else self._entries(subject)

    def html(self, state: TimelineState) -> str:
        subject = state.subject
        caption = f"{subject.title} · {subject.ref} · {'active' if subject.active else 'idle'}"
        if isinstance(state, WorkspaceState):
            files = ([file.name, file.bytes] for file in state.rows)
            return html_table(caption, ["File", "Bytes"], files, state.total)
        if isinstance(state, ReportsState):
            reports = ([utc(row.created_at), row.title] for row in state.rows)
            return html_table(caption, ["Time", "Report"], reports, state.total)
        rows = ([utc(row.time), row.kind, row.title or row.text, row.status, row.actor] for row in state.rows)
        return html_table(caption, ["Time", "Kind", "What", "Status", "By"], rows, state.total)

    def _entries(self, subject: SubjectHeader) -> EntriesState:
        is_thread = self._part == "thread"
        page = self.paged("timeline_entries", ref=self._ref, chars=VALUE_CHARS, only_comments=is_thread)
        rows = [self._entry(row) for row in page.pop("rows")]
        return EntriesState(**page, subject=subject, part="thread" if is_thread else "timeline", rows=rows)

    def _entry(self, row: JsonObject) -> TimelineEntry:
        if row["kind"] == "report":
            row |= {"file": shown_file(self.ax, row["values"]), "values": None}
        text = clipped(row["text"] or "", VALUE_CHARS)
        # A run's text is the engine's own. People wrote the others.
        row["text"] = worded(text, "screen") if row["kind"] == "run" else text
        return TimelineEntry.from_row(row | {"values": shown_entries(self.ax, row["values"])})

    def _reports(self, subject: SubjectHeader) -> ReportsState:
        page = self.paged("reports_of_subject", ref=self._ref)
        rows = [row | {"file": shown_file(self.ax, row["file"])} for row in page.pop("rows")]
        return ReportsState(**page, subject=subject, rows=[SubjectReport.from_row(row) for row in rows])

    def _workspace(self, subject: SubjectHeader) -> WorkspaceState:
        # `Subject.workspace` would make the folder.
        files = files_under(self.services.home.workspace(self._id), self.ax.home)
        page = self.page(len(files))
        rows = files[page["offset"] :][: self.size]
        return WorkspaceState(**page, subject=subject, rows=rows, partial=len(files) == MOST_FILES)
