"""Lists of schedules: all of them, one workflow's, or one notebook's."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

import msgspec

from axiom_nb.model.errors import Conflict, InvalidInput
from axiom_nb.model.values import JsonObject
from axiom_nb.services.editing.questions import DASHBOARD
from axiom_nb.services.read_models import ReadModel
from axiom_nb.services.read_models.schedules import (
    BackfillPlan,
    CalendarMonth,
    CronPreview,
    Executor,
    NotebookUser,
    ScheduleDraft,
    ScheduleForm,
    ScheduleSaved,
    ScheduleSummary,
)
from axiom_nb.services.scheduling.notebooks import file_version
from axiom_nb.widgets.notices.mail import MailCommands
from axiom_nb.widgets.text import html_table
from axiom_nb.widgets.view import PagedView

if TYPE_CHECKING:
    from axiom_nb.client import Axiom


class ScheduleList(ReadModel):
    rows: list[ScheduleSummary]
    offset: int
    size: int
    total: int
    # Whose schedules they are. The draft of a new one is kept under this name.
    scope: str
    executor: Executor
    home: str


class NotebookSchedulesState(ReadModel):
    notebook: str
    file_version: str | None
    schedules: ScheduleList
    # The actions and workflows that run the notebook, and that none of those schedules starts.
    users: list[NotebookUser]


class ScheduleResults(ReadModel):
    """The results of the commands below, named here so that they get TypeScript types."""

    preview: CronPreview
    form: ScheduleForm
    saved: ScheduleSaved
    calendar: CalendarMonth
    plan: BackfillPlan


class Scheduling(PagedView, MailCommands):
    """The commands of src/schedules/. With a `workflow` or a `notebook`, it lists only their schedules."""

    commands: ClassVar[Sequence[str]] = (
        *MailCommands.commands,
        *(f"schedule_{name}" for name in ("preview", "form", "save", "remove", "pause", "store_notebook")),
        *(f"schedule_{name}" for name in ("fire", "calendar", "plan", "backfill", "cancel_queued")),
        "schedule_cancel_backfill",
    )
    size = 100

    workflow: str | None = None
    notebook: str | None = None

    def schedules(self) -> ScheduleList:
        overview = self.services.schedule_overview
        found = overview.find(self.workflow, self.notebook) if self._has_schedules() else []
        start = self.page(len(found))["offset"]
        rows = overview.summaries(found[start : start + self.size])
        # A notebook's panel has a scope of its own already, which outlasts a rename.
        scope = f"workflow {self.workflow}" if self.workflow else self.kind
        home = str(self.services.home.folder)
        return ScheduleList(rows, start, self.size, len(found), scope, overview.executor(), home)

    def schedule_preview(self, cron: str, timezone: str) -> CronPreview:
        return self.services.schedule_overview.preview(cron, timezone)

    def schedule_form(
        self, name: str | None, workflow: str | None, version: str | None = None
    ) -> ScheduleForm:
        """`version` is unused here. It makes the front end ask again when the notebook has been saved."""
        if name is not None:
            return self.services.schedule_forms.existing(name, workflow)
        form = self.services.schedule_forms.new(self.workflow or workflow, self.notebook)
        form.workflows = None if self.workflow else form.workflows
        return form

    def schedule_save(self, draft: JsonObject, replace: bool = False, address: str = "") -> ScheduleSaved:
        try:
            checked = msgspec.convert(draft, ScheduleDraft)
        except msgspec.ValidationError as error:
            raise InvalidInput(f"The form cannot be read: {error}. Discard it and start again.") from None
        return self.services.schedule_forms.save(checked, address, DASHBOARD, replace)

    def schedule_remove(self, name: str, revision: int) -> None:
        self._require_unchanged(name, revision)
        self.services.definitions.remove(name, "schedule")

    def schedule_pause(self, name: str, paused: bool) -> None:
        self.services.definitions.set_paused(name, "schedule", paused)

    def schedule_store_notebook(self, name: str) -> None:
        self.services.stored_notebooks.store_again(self.services.definitions.named("schedule", name))

    def schedule_fire(self, name: str) -> None:
        self.services.schedule_overview.fire_once(name)

    def schedule_calendar(self, name: str, month: str | None, version: str = "") -> CalendarMonth:
        return self.services.schedule_overview.calendar(name, _day(month) if month else None)

    def schedule_plan(self, name: str, first: str, last: str, version: str = "") -> BackfillPlan:
        return self.services.schedule_overview.plan(name, _day(first), _day(last))

    def schedule_backfill(self, name: str, revision: int, first: str, last: str, force: bool) -> None:
        self._require_unchanged(name, revision)
        self.services.schedule_overview.backfill_days(name, _day(first), _day(last), force)

    def schedule_cancel_queued(self, name: str) -> None:
        self.services.schedules.cancel_queued(name)

    def schedule_cancel_backfill(self, id: str) -> None:
        self.services.backfills.cancel(id)

    def _has_schedules(self) -> bool:
        """A workflow that has not been published has none."""
        return bool(self.workflow or self.notebook)

    def _require_unchanged(self, name: str, revision: int) -> None:
        if self.services.definitions.named("schedule", name).revision != revision:
            raise Conflict(
                f"{name!r} has just been changed elsewhere, so nothing was done. Look at it again."
            )


class SchedulesPage(Scheduling):
    kind, label = "schedules", "Schedules"
    commands = (*Scheduling.commands, "turn")
    size = 15

    def state(self) -> ScheduleList:
        return self.schedules()

    def html(self, state: ScheduleList) -> str:
        return _table(f"Schedules: {state.total:,}", state)

    def _has_schedules(self) -> bool:
        return True


class NotebookSchedules(Scheduling):
    kind, label = "notebook-schedules", "Schedules"
    commands = (*Scheduling.commands, "store_notebook")

    def __init__(self, ax: "Axiom", notebook: Path | None = None, user: str = "") -> None:
        """In place of the notebook, `user` may name a definition whose stored copy of it is stale."""
        super().__init__(ax, notebook, user)
        notebook = Path(notebook or self.services.stored_notebooks.path_used_by(user))
        self.notebook = self._path = str(notebook.resolve())

    def store_notebook(self, kind: Literal["action", "workflow"], name: str) -> None:
        self.services.stored_notebooks.store_again(self.services.definitions.named(kind, name))

    def state(self) -> NotebookSchedulesState:
        notebooks, schedules = self.services.stored_notebooks, self.schedules()
        scheduled = {("workflow", row.workflow) for row in schedules.rows}
        users = [
            NotebookUser.from_row({"kind": each.kind, "name": each.name, "stale": notebooks.is_stale(each)})
            for each in notebooks.users(self._path)[: self.size]
            if each.kind != "schedule" and (each.kind, each.name) not in scheduled
        ]
        return NotebookSchedulesState(self._path, file_version(self._path), schedules, users)

    def html(self, state: NotebookSchedulesState) -> str:
        return _table(f"Schedules of {Path(self._path).name}", state.schedules)


def _table(caption: str, schedules: ScheduleList) -> str:
    rows = (
        [row.name, row.status, row.in_words, row.next, row.recent[-1].outcome if row.recent else None]
        for row in schedules.rows
    )
    return html_table(caption, ["Name", "Status", "When", "Next", "Last"], rows, schedules.total)


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise InvalidInput(f"{text!r} is not a date.") from None
