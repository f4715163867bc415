"""The open tasks and gates, and what it takes to answer them."""

import json
from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING

from axiom_nb.model.data.fields import Field
from axiom_nb.model.errors import NotFound
from axiom_nb.model.home import Home
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.services import origins
from axiom_nb.services.tasks import StoredTask
from axiom_nb.widgets.previews.attachments import Attachment, intact, listed, separated
from axiom_nb.widgets.text import VALUE_CHARS, as_text, clipped, entries, html_table, markdown_html, utc
from axiom_nb.widgets.view import PagedView, captions, rows_of

if TYPE_CHECKING:
    from axiom_nb.client import Axiom

_CONTROLS = {"number": "number", "integer": "number", "boolean": "boolean", "object": "json"}
_FILES = 50


class InboxPage(PagedView):
    kind, label = "inbox", "Inbox"
    commands = ("turn", "claim", "release", "complete", "approve", "reject", "preview", "read")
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

    def claim(self, task_id: str) -> None:
        self.ax.task(task_id).claim(by=self._user, groups=self._groups)

    def release(self, task_id: str) -> None:
        self.ax.task(task_id).release(by=self._user, groups=self._groups)

    def approve(self, task_id: str) -> None:
        self.ax.task(task_id).approve(by=self._user, groups=self._groups)

    def complete(self, task_id: str, answers: Json) -> None:
        self.ax.task(task_id).complete(answers, by=self._user, groups=self._groups)

    def reject(self, task_id: str, reason: str) -> None:
        self.ax.task(task_id).reject(reason, by=self._user, groups=self._groups)

    def preview(self, task_id: str, digest: str) -> JsonObject:
        return attachment(self.services.tasks.find(task_id), digest, self.services.home).preview()

    def read(self, task_id: str, digest: str, start: int) -> str:
        return attachment(self.services.tasks.find(task_id), digest, self.services.home).part(start)

    def position(self, task_id: str) -> int:
        """How many of the listed tasks come before that one. None do if it is not listed."""
        [found] = self.query("task_position", user=self._user, groups=self._groups, id=task_id)
        return int(found["earlier"])

    def state(self) -> JsonObject:
        who = {"user": self._user, "groups": self._groups}
        [count] = self.query("count_tasks", **who)
        page = self.page(count["total"])
        tasks = self.query("task_page", **who, size=self.size, skip=page["offset"])
        # A missing file may be put back.
        known = {
            id: task for id, task in self._contents.items() if not any(f["missing"] for f in task["files"])
        }
        if new := [task["id"] for task in tasks if task["id"] not in known]:
            known = known | {row["id"]: self._content(row) for row in self.query("task_contents", ids=new)}
        self._contents = {task["id"]: known[task["id"]] for task in tasks}
        return page | {
            "rows": [known[task["id"]] | task | {"votes": _votes(task["votes"])} for task in tasks],
            "filters": captions(**who),
            "me": self._user or origins.login(),
            "is_owner": self._user is None and self._groups is None,
        }

    def html(self, state: JsonObject) -> str:
        rows = (
            [task["title"], task["subject"], utc(task["created_at"]), task["id"]] for task in state["rows"]
        )
        caption = " · ".join([f"Open tasks: {state['total']:,}", *state["filters"]])
        return html_table(caption, ["Task", "Subject", "Since", "Id"], rows, state["total"])

    def _content(self, task: JsonObject) -> JsonObject:
        values, files = separated(json.loads(task["shown"]), self.services.home)
        return {
            key: task[key] for key in ("title", "subject", "kind", "priority", "created_at", "due_at")
        } | {
            "description": clipped(task["description"] or "", VALUE_CHARS),
            "body_html": markdown_html(task["body"]),
            "values": entries(values),
            "files": [
                file | {"name": clipped(file["name"])} for file in listed(dict(islice(files.items(), _FILES)))
            ],
            "more_files": max(len(files) - _FILES, 0),
            "form": _form(json.loads(task["form"]), task["outcomes"]),
            "quorum": json.loads(task["quorum"] or "null"),
        }


def attachment(task: StoredTask, digest: str, home: Home) -> Attachment:
    if not (found := separated(task.row.shown, home)[1].get(digest)):
        raise NotFound(f"The task {task.row.title!r} has no file with the digest {digest!r}.")
    return intact(found)


def _votes(stored: str) -> list[JsonObject]:
    return [vote | {"reason": clipped(vote["reason"] or "")} for vote in json.loads(stored)]


def _form(form: list[Field], outcomes: list[str]) -> list[JsonObject]:
    """The engine takes the chosen outcome as the field `outcome`, whether or not the form has one."""
    if not outcomes:
        return [form_field(field) for field in form]
    own = next((f for f in form if f["name"] == "outcome"), Field(name="outcome", label="Outcome"))
    choice = form_field({**own, "required": True, "options": [{"value": outcome} for outcome in outcomes]})
    return [*(form_field(field) for field in form if field is not own), choice | {"control": "choice"}]


def form_field(field: Field) -> JsonObject:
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
