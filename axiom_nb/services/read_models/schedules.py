"""Schedules as the screens show them: summaries, calendars and the form."""

from datetime import date, datetime
from typing import Annotated, Literal

from axiom_nb.model.definitions import TimeInput
from axiom_nb.services.read_models import ReadModel, doc
from axiom_nb.services.read_models.backfills import BackfillProgress
from axiom_nb.services.read_models.definitions import CatchUp
from axiom_nb.services.read_models.operations import NoticeChoice

# "kernel" means that only notebooks execute the home, so schedules stop when those close.
Executor = Literal["lasting", "kernel", "none"]


class FiringMark(ReadModel):
    due_at: datetime
    local_time: Annotated[str, doc("The instant in the schedule's time zone.")]
    outcome: str
    run_id: str | None


class QueuedRange(ReadModel):
    first: str
    last: str
    count: int
    has_more: Annotated[bool, doc("Whether the counting stopped at its limit.")]


class ShownBackfill(ReadModel):
    progress: BackfillProgress
    days: Annotated[str, doc("Its first and last days, in the schedule's time zone.")]


class ScheduleSummary(ReadModel):
    name: str
    revision: int
    status: Literal["active", "paused", "failing", "cannot run"]
    fault: Annotated[str | None, doc("What is wrong with its workflow or its notebook.")]
    cron: str
    timezone: str
    in_words: str
    next: str | None
    workflow: str | None
    is_workflow_removed: bool
    notebook: str | None
    stale: Annotated[str | None, doc("The name of the notebook's file, if it differs from the stored copy.")]
    file_version: str | None
    report_to: Annotated[str, doc("The mail addresses that get its report, or nothing.")]
    told: Annotated[list[str], doc("For each notice of its failures, the mail addresses or else its name.")]
    recent: Annotated[list[FiringMark], doc("Oldest first.")]
    last_detail: str | None
    last_warnings: list[str]
    queued: list[QueuedRange]
    backfills: Annotated[list[ShownBackfill], doc("Those that are active, or else one that ended lately.")]
    version: Annotated[str, doc("Changes whenever the schedule's calendar may have.")]


class CronPreview(ReadModel):
    cron: str
    in_words: str
    next: list[str]


class CalendarDay(ReadModel):
    date: date
    is_due: bool
    counts: Annotated[dict[str, int], doc("Firings by outcome. Any number of queued ones counts as 1.")]


class CalendarMonth(ReadModel):
    month: Annotated[date, doc("Its first day.")]
    today: date
    days: list[CalendarDay]


class BackfillPlan(ReadModel):
    due: int
    succeeded: int
    has_more: Annotated[bool, doc("Whether the counting stopped at its limit.")]
    firings: Annotated[list[FiringMark], doc("The newest of those days' firings.")]


class Parameter(ReadModel):
    name: str
    kind: Literal["text", "number", "boolean", "any"]
    required: bool = False
    default: str | None = None
    description: str | None = None


class InputText(ReadModel):
    name: str
    text: str
    is_added: Annotated[bool, doc("Whether the user typed its name.")] = False
    time: Annotated[TimeInput | None, doc("If set, it gets this time of each firing, and not the text.")] = (
        None
    )


class ScheduleDraft(ReadModel):
    name: str
    revision: Annotated[int | None, doc("The revision that is being edited. A new schedule has none.")] = None
    workflow: str | None = None
    notebook: str | None = None
    cron: str = "0 9 * * MON-FRI"
    timezone: str = "UTC"
    subject: str = ""
    catch_up: CatchUp = "latest"
    inputs: list[InputText] = []  # noqa: RUF012
    live: bool = False
    retries: int = 0
    report: bool = False
    report_to: Annotated[str, doc("Mail addresses, with commas between them.")] = ""
    expect_within_s: float | None = None
    notices: list[str] = []  # noqa: RUF012


class ScheduleForm(ReadModel):
    draft: ScheduleDraft
    parameters: list[Parameter]
    workflows: Annotated[list[str] | None, doc("Those that can be chosen, if there is a choice.")]
    notices: list[NoticeChoice]
    is_trigger: bool
    is_file_missing: bool
    shared_with: Annotated[list[str], doc("The other schedules of the same notebook workflow.")]


class ScheduleSaved(ReadModel):
    name: str
    question: Annotated[str | None, doc("If set, nothing was saved: the user must agree to replace.")] = None


class NotebookUser(ReadModel):
    kind: Literal["action", "workflow", "schedule"]
    name: str
    stale: bool
