"""Problems, the causes of failed runs, notices and the heartbeat."""

from datetime import datetime
from typing import Annotated

from axiom_nb.model.operations.notices import MessageKind, MessageStatus, Occasion
from axiom_nb.model.operations.problems import ProblemKind
from axiom_nb.model.runs import RunStatus
from axiom_nb.services.read_models import ReadModel, doc


class ShownProblem(ReadModel):
    """Something that needs a person now. No two have the same kind and name."""

    kind: ProblemKind
    name: Annotated[str, doc("The workflow, schedule, source, action or notice that it is about.")]
    message: str
    since: datetime
    count: Annotated[int, doc("How many runs, firings or messages it stands for.")]
    run_id: Annotated[str | None, doc("The newest of those runs.")]
    due_at: Annotated[datetime | None, doc("The instant of the newest of those firings.")]
    dismissable: bool


class Diagnosis(ReadModel):
    """Why a run or a firing failed, or why a run is blocked. What is not known is null."""

    id: Annotated[str | None, doc("The run's id. A trigger notebook's firing has no run.")]
    title: str
    status: RunStatus
    line: Annotated[str | None, doc("The line of the user's code that failed, and where it is.")]
    reason: str | None
    step: str | None
    traceback: str | None
    log_tail: str | None
    notebook: Annotated[str | None, doc("The path of the executed copy.")]


class NoticeSummary(ReadModel):
    name: str
    paused: bool
    recipients: Annotated[str, doc("Who gets its messages, in words. The address may hold a password.")]
    on: list[Occasion]
    workflows: Annotated[list[str] | None, doc("Null stands for every workflow, schedule and source.")]
    summary_after_seconds: float
    last_sent_at: datetime | None
    unsent: Annotated[int, doc("How many of its messages have yet to reach everybody.")]
    error: Annotated[str | None, doc("Why it cannot send.")]


class SentMessage(ReadModel):
    n: int
    kind: MessageKind
    title: str
    body: str
    person: Annotated[str | None, doc("The one candidate whom it is for.")]
    run_id: str | None
    status: MessageStatus
    error: str | None
    created_at: datetime
    sent_at: datetime | None


class HeartbeatSummary(ReadModel):
    paused: bool
    service: Annotated[str, doc("The host that is called. The rest of the URL is a secret.")]
    every_seconds: float
    called_at: datetime | None
    error: str | None


class NoticeChoice(ReadModel):
    """A notice, as a schedule's form offers it."""

    name: str
    recipients: str
    covers_all: Annotated[bool, doc("It tells of this schedule's failures without naming the schedule.")]
    chosen: bool


class Figures(ReadModel):
    """What `/metrics` reports. Times are in microseconds."""

    # The workflow, the status and the count.
    runs: list[tuple[str, str, int]]
    # The schedule or source, the outcome, the count, and when the last one ended.
    firings: list[tuple[str, str, int, int | None]]
    events: int
    open_tasks: int
    oldest_task_at: int | None
    open_attempts: int
    unsent_messages: dict[str, int]
    disk_free_bytes: int
    now: int
    is_executing: bool
