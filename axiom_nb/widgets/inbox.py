"""The open tasks and their forms."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING

from axiom_nb.model.fields import Field
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.widgets.text import VALUE_CHARS, as_text, clipped, entries, html_table, markdown_html, utc
from axiom_nb.widgets.view import PagedView, captions, rows_of

if TYPE_CHECKING:
    from axiom_nb.client import Axiom

_CONTROLS = {"number": "number", "integer": "number", "boolean": "boolean", "object": "json"}


class InboxPage(PagedView):
    kind, label = "inbox", "Inbox"
    commands = ("turn", "complete", "reject")
    size = 8

    def __init__(self, ax: "Axiom", user: str | None = None, groups: Iterable[str] | None = None) -> None:
        self._user = user
        self._groups = None if groups is None else [groups] if isinstance(groups, str) else list(groups)
        super().__init__(ax, user, self._groups)
        # What a task shows never changes and may be large, so it is read once while it is on the page.
        self._contents: dict[str, JsonObject] = {}

    @classmethod
    def badge(cls, ax: "Axiom") -> int:
        return int(rows_of(ax, "count_tasks", user=None, groups=None)[0]["total"])

    def complete(self, task_id: str, answers: Json) -> None:
        self.ax.task(task_id).complete(answers, by=self._user, groups=self._groups)

    def reject(self, task_id: str, reason: str) -> None:
        self.ax.task(task_id).reject(reason, by=self._user, groups=self._groups)

    def state(self) -> JsonObject:
        who = {"user": self._user, "groups": self._groups}
        [count] = self.query("count_tasks", **who)
        page = self.page(count["total"])
        tasks = self.query("task_page", **who, size=self.size, skip=page["offset"])
        known = self._contents
        if new := [task["id"] for task in tasks if task["id"] not in known]:
            known = known | {row["id"]: _contents(row) for row in self.query("task_contents", ids=new)}
        self._contents = {task["id"]: known[task["id"]] for task in tasks}
        return page | {"rows": [known[task["id"]] | task for task in tasks], "filters": captions(**who)}

    def html(self, state: JsonObject) -> str:
        rows = (
            [task["title"], task["subject"], utc(task["created_at"]), task["id"]] for task in state["rows"]
        )
        caption = " · ".join([f"Open tasks: {state['total']:,}", *state["filters"]])
        return html_table(caption, ["Task", "Subject", "Since", "Id"], rows, state["total"])


def _contents(task: JsonObject) -> JsonObject:
    return {key: task[key] for key in ("title", "subject", "created_at")} | {
        "description": clipped(task["description"] or "", VALUE_CHARS),
        "body_html": markdown_html(task["body"]),
        "values": entries(json.loads(task["shown"])),
        "form": [_field(field) for field in json.loads(task["form"])],
    }


def _field(field: Field) -> JsonObject:
    """Every control holds text, which the engine converts as it does for the command line."""
    control = _CONTROLS.get(field.get("type") or "") or (
        "textarea" if field.get("widget") == "textarea" else "text"
    )
    options = [
        (as_text(option["value"]), as_text(option.get("label") or option["value"]))
        for option in field.get("options") or ()
        if option.get("value") is not None
    ]
    default = field.get("defaultValue")
    return {
        "name": field["name"],
        "label": field.get("label") or field["name"],
        "description": field.get("description"),
        "control": "select" if options else control,
        "required": bool(field.get("required")),
        "initial": "" if default is None else as_text(default),
        "options": options or ([("true", "Yes"), ("false", "No")] if control == "boolean" else []),
    }
