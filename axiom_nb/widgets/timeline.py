"""A subject: what has happened to it, its reports, its thread and its workspace."""

from typing import TYPE_CHECKING

from axiom_nb.model.errors import require_choice, unknown
from axiom_nb.model.values import JsonObject
from axiom_nb.widgets.files import MOST_FILES, ShowsFiles, files_under
from axiom_nb.widgets.previews.stored_values import shown_entries, shown_file
from axiom_nb.widgets.text import VALUE_CHARS, clipped, html_table, markdown_html, utc
from axiom_nb.widgets.view import PagedView

if TYPE_CHECKING:
    from axiom_nb.client import Axiom

_PARTS = ("timeline", "reports", "thread", "files")


class TimelinePage(PagedView, ShowsFiles):
    kind, label = "subject", "Subject"
    commands = ("turn", "show", "comment", "read")
    size = 25

    def __init__(self, ax: "Axiom", ref: str) -> None:
        super().__init__(ax, ref)
        self._subject, self._ref, self._part = ax.subject(ref), ref, _PARTS[0]

    def show(self, part: str) -> None:
        require_choice("A subject's part", part, _PARTS)
        self._part = part
        self.turn(0)

    def comment(self, text: str) -> None:
        self._subject.comment(text)
        self.turn(0)

    def state(self) -> JsonObject:
        if not (found := self.query("subject", ref=self._ref, chars=VALUE_CHARS)):
            raise unknown("subject", self._ref, (), "It has been deleted.")
        [subject] = found
        subject["metadata"] = shown_entries(self.ax, subject["metadata"])
        subject["body_html"] = markdown_html(subject.pop("body"))
        page = {"files": self._files, "reports": self._reports}.get(self._part, self._entries)()
        return page | {"subject": subject, "part": self._part}

    def html(self, state: JsonObject) -> str:
        subject = state["subject"]
        caption = f"{subject['title']} · {subject['ref']} · {'active' if subject['active'] else 'idle'}"
        if state["part"] == "files":
            files = ([file["name"], file["bytes"]] for file in state["rows"])
            return html_table(caption, ["File", "Bytes"], files, state["total"])
        if state["part"] == "reports":
            reports = ([utc(row["created_at"]), row["title"]] for row in state["rows"])
            return html_table(caption, ["Time", "Report"], reports, state["total"])
        rows = (
            [utc(row["time"]), row["kind"], row["title"] or row["text"], row["status"], row["actor"]]
            for row in state["rows"]
        )
        return html_table(caption, ["Time", "Kind", "What", "Status", "By"], rows, state["total"])

    def _entries(self) -> JsonObject:
        page = self.paged(
            "timeline_entries", ref=self._ref, chars=VALUE_CHARS, only_comments=self._part == "thread"
        )
        for row in page["rows"]:
            if row["kind"] == "report":
                row |= {"file": shown_file(self.ax, row["values"]), "values": None}
            row["values"] = shown_entries(self.ax, row["values"])
            row["text"] = clipped(row["text"] or "", VALUE_CHARS)
        return page

    def _reports(self) -> JsonObject:
        page = self.paged("reports_of_subject", ref=self._ref)
        return page | {"rows": [row | {"file": shown_file(self.ax, row["file"])} for row in page["rows"]]}

    def _files(self) -> JsonObject:
        # Not `subject.workspace`, which would make the folder.
        files = files_under(self.services.home.workspace(self._subject.id), self.ax.home)
        page = self.page(len(files))
        return page | {"rows": files[page["offset"] :][: self.size], "partial": len(files) == MOST_FILES}
