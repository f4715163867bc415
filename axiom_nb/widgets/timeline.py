"""A subject and what has happened to it."""

from typing import TYPE_CHECKING

from axiom_nb.model.values import JsonObject
from axiom_nb.widgets.text import VALUE_CHARS, clipped, entries, html_table, parsed, utc
from axiom_nb.widgets.view import PagedView

if TYPE_CHECKING:
    from axiom_nb.client import Axiom


class TimelinePage(PagedView):
    kind, label = "subject", "Subject"
    commands = ("turn", "comment")
    size = 25

    def __init__(self, ax: "Axiom", ref: str) -> None:
        super().__init__(ax, ref)
        self._subject, self._ref = ax.subject(ref), ref

    def comment(self, text: str) -> None:
        self._subject.comment(text)
        self.turn(0)

    def state(self) -> JsonObject:
        [subject] = self.query("subject", ref=self._ref, chars=VALUE_CHARS)
        page = self.page(subject.pop("total"))
        rows = self.query(
            "timeline_page", ref=self._ref, chars=VALUE_CHARS, size=self.size, skip=page["offset"]
        )
        return page | {
            "subject": subject | {"metadata": entries(parsed(subject["metadata"]))},
            "rows": [
                row
                | {"values": entries(parsed(row["values"])), "text": clipped(row["text"] or "", VALUE_CHARS)}
                for row in rows
            ],
        }

    def html(self, state: JsonObject) -> str:
        subject = state["subject"]
        rows = (
            [utc(row["time"]), row["kind"], row["title"] or row["text"], row["status"], row["actor"]]
            for row in state["rows"]
        )
        caption = f"{subject['title']} · {subject['ref']} · {'active' if subject['active'] else 'idle'}"
        return html_table(caption, ["Time", "Kind", "What", "Status", "By"], rows, state["total"])
