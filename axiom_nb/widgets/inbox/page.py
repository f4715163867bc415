"""The list of tasks, the tasks that are in view, and the commands that answer them."""

import json
from collections.abc import Iterable
from typing import Annotated, Literal, get_args

import msgspec

from axiom_nb.client import Axiom
from axiom_nb.model.errors import NotFound, require_choice
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.commands import Who
from axiom_nb.services.read_models import ReadModel, doc
from axiom_nb.services.read_models.tasks import TaskDetail, TaskSummary
from axiom_nb.widgets.inbox.contents import TaskContents, attachment, contents_of
from axiom_nb.widgets.previews.attachments import Preview
from axiom_nb.widgets.text import VALUE_CHARS, clipped, html_table, utc
from axiom_nb.widgets.view import Paged, PagedView, rows_of

Show = Literal["open", "claimed", "ended"]

# Several outputs may show one widget, and each has its own task in view.
_MOST_HELD = 8
_MOST_WORKFLOWS = 200


class InboxTask(TaskSummary):
    workflow: str
    contents: Annotated[
        TaskContents | None, doc("Null if they are large. The command `contents` gives them.")
    ]
    asked_again: Annotated[str | None, doc("The task that asks for this one's answer to be corrected.")]


class InboxFilters(ReadModel):
    search: str
    show: Show
    workflow: str
    run: str


class InboxState(Paged):
    rows: list[InboxTask]
    open: Annotated[int, doc("How many tasks are open, whatever the filters.")]
    filters: InboxFilters
    workflows: Annotated[list[str], doc("Those that have an open task.")]
    held: Annotated[list[str], doc("The tasks in view. One that is in neither list is not the viewer's.")]
    others: Annotated[list[InboxTask], doc("The tasks in view that are not among the rows.")]
    linked: Annotated[str | None, doc("The task to open at.")]
    at_list: Annotated[bool, doc("Whether a narrow screen opens at the list instead.")]
    viewer: Annotated[list[str], doc("Phrases that say whose inbox this is.")]
    me: Annotated[str, doc("The name under which answers are given.")]
    is_owner: Annotated[bool, doc("An owner sees every task, and can end anybody's claim.")]


class InboxPage(PagedView):
    """Every command names its task, so it can act only on the task that the user was looking at."""

    kind, label = "inbox", "Inbox"
    commands = (
        "turn", "filter", "hold", "contents", "preview", "read",
        "claim", "release", "complete", "approve", "reject",
    )  # fmt: skip
    size = 8

    def __init__(
        self,
        ax: Axiom,
        user: str | None = None,
        groups: Iterable[str] | None = None,
        *,
        task: str | None = None,
        at_list: bool = False,
        offset: int | None = None,
        owner_name: str | None = None,
        **filters: str,
    ) -> None:
        """With no `offset`, the list opens at the page that has `task`."""
        listed = None if groups is None else [groups] if isinstance(groups, str) else list(groups)
        super().__init__(ax, user, listed)
        self._user, self._groups = user, listed
        self._me = user or owner_name or self._who.name
        self._filters = InboxFilters(search="", show="open", workflow="", run="")
        self._held, self._at_list = [task] if task else [], at_list
        # A task's contents may be large, and change only when it ends. The key says whether it has.
        self._contents: dict[tuple[str, bool], TaskContents | None] = {}
        self.filter(**filters)
        if task and offset is None:
            offset = next((row["place"] for row in self.query("task_position", **self._matching, id=task)), 0)
        self.turn(offset or 0)

    @classmethod
    def badge(cls, ax: Axiom) -> int:
        return int(rows_of(ax, "count_tasks", user=None, groups=None)[0]["total"])

    def place(self) -> JsonObject:
        in_view = {"task": self._held[-1] if self._held else None, "at_list": self._at_list}
        return msgspec.structs.asdict(self._filters) | in_view | {"offset": self._offset}

    def filter(self, **changes: str) -> None:
        for name in changes:
            require_choice("A filter of the inbox", name, InboxFilters.__struct_fields__)
        require_choice("show", changes.get("show", "open"), get_args(Show))
        self._filters = msgspec.structs.replace(self._filters, **changes)
        self.turn(0)

    def hold(self, task_id: str, at_list: bool = False) -> None:
        """From now on the state has that task, even when it has ended or is not on the page."""
        self._held = [*(id for id in self._held if id != task_id), task_id][-_MOST_HELD:]
        self._at_list = at_list

    def claim(self, task_id: str) -> None:
        self.services.tasks.claim(task_id, self._who)

    def release(self, task_id: str) -> None:
        self.services.tasks.release(task_id, self._who)

    def approve(self, task_id: str) -> None:
        self.services.tasks.complete(task_id, self._who)

    def complete(self, task_id: str, answers: Json) -> None:
        self.services.tasks.complete(task_id, self._who, answers)

    def reject(self, task_id: str, reason: str) -> None:
        self.services.tasks.reject(task_id, self._who, reason)

    def contents(self, task_id: str) -> TaskContents:
        if not (found := self._read_contents([task_id])):
            raise NotFound("This task has been removed from the home.")
        return found[task_id]

    def preview(self, task_id: str, digest: str, name: str | None = None) -> Preview:
        return attachment(self._detail(task_id), digest, name, self.services.home).preview()

    def read(self, task_id: str, digest: str, start: int, name: str | None = None) -> str:
        return attachment(self._detail(task_id), digest, name, self.services.home).part(start)

    def state(self) -> InboxState:
        by_workflow = self.query("open_tasks_by_workflow", user=self._user, groups=self._groups)
        [count] = self.query("count_matching_tasks", **self._matching)
        page = self.page(count["total"])
        ids = [
            row["id"] for row in self.query("task_page", **self._matching, size=self.size, skip=self._offset)
        ]
        tasks = self._tasks([*ids, *self._held])
        return InboxState(
            **page,
            rows=[tasks[id] for id in ids if id in tasks],
            open=sum(row["total"] for row in by_workflow),
            filters=self._filters,
            workflows=[row["workflow"] for row in by_workflow[:_MOST_WORKFLOWS]],
            held=self._held,
            others=[task for id, task in tasks.items() if id not in ids],
            linked=self._held[-1] if self._held else None,
            at_list=self._at_list,
            viewer=[phrase for phrase in (self._user, ", ".join(self._groups or ())) if phrase],
            me=self._me,
            is_owner=self._user is None and self._groups is None,
        )

    def html(self, state: InboxState) -> str:
        rows = ([task.title, task.subject, utc(task.created_at), task.id] for task in state.rows)
        caption = " · ".join([f"Open tasks: {state.open:,}", *state.viewer])
        return html_table(caption, ["Task", "Subject", "Since", "Id"], rows, state.total)

    @property
    def _who(self) -> Who:
        return self.services.tasks.who(self._user, self._groups)

    @property
    def _matching(self) -> JsonObject:
        """The parameters of the query `matching_tasks`."""
        viewer = {"user": self._user, "groups": self._groups, "me": self._me}
        return viewer | msgspec.structs.asdict(self._filters) | {"search": self._filters.search.strip()}

    def _detail(self, task_id: str) -> TaskDetail:
        return self.services.tasks.find(task_id).detail()

    def _tasks(self, ids: list[str]) -> dict[str, InboxTask]:
        """Those of the tasks that are the viewer's."""
        rows = self.query("task_summaries", user=self._user, groups=self._groups, ids=ids) if ids else []
        keys = {row["id"]: (row["id"], row["ended_at"] is not None) for row in rows}
        # A missing file may be put back, so a task that has one is read again.
        known = {
            key: contents
            for key, contents in self._contents.items()
            if not (contents and any(file["missing"] for file in contents.files))
        }
        for id, contents in self._read_contents([id for id, key in keys.items() if key not in known]).items():
            known[keys[id]] = contents if len(msgspec.json.encode(contents)) <= VALUE_CHARS else None
        self._contents = {key: known.get(key) for key in keys.values()}
        answered = [row["id"] for row in rows if row["status"] == "completed" and row["kind"] == "task"]
        again = self.query("tasks_asked_again", ids=answered) if answered else []
        asked_again = {row["id"]: row["again"] for row in again}
        return {
            id: _task(row | {"asked_again": asked_again.get(id)}, self._contents[keys[id]])
            for row in rows
            if (id := row["id"])
        }

    def _read_contents(self, ids: list[str]) -> dict[str, TaskContents]:
        if not ids:
            return {}
        models = {row["id"]: row for row in self.query("task_models", ids=ids)}

        def read(task: TaskDetail) -> TaskContents:
            schema, refused = (json.loads(models[task.id][key] or "{}") for key in ("schema", "refused"))
            return contents_of(task, schema, refused, self.services.home)

        return {task.row.id: read(task.detail()) for task in self.services.tasks.with_ids(list(models))}


def _task(row: JsonObject, contents: TaskContents | None) -> InboxTask:
    parsed = {name: json.loads(row[name] or "null") for name in ("gate", "quorum", "votes")}
    task = InboxTask.from_row(row | parsed | {"contents": None})
    for vote in task.votes:
        vote["reason"] = vote["reason"] and clipped(vote["reason"])
    task.contents = contents
    return task
