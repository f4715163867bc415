"""Runs, the subjects they are about, and the tasks they put to people."""

from dataclasses import dataclass, field
from typing import Literal

from axiom_nb.model.data.fields import Field
from axiom_nb.model.rows import Row
from axiom_nb.model.steps import Step
from axiom_nb.model.values import Json, JsonObject

RunStatus = Literal["running", "waiting", "blocked", "completed", "failed", "cancelled"]
TaskStatus = Literal[
    "open", "claimed", "delegated", "completed", "rejected", "expired", "cancelled", "faulted"
]

ACTIVE = ("running", "waiting", "blocked")
ENDED = ("completed", "failed", "cancelled")
# How values and parameters reach users' code. Runs that began in format 1 have no number.
RULES = 2


class Subject(Row):
    n: int
    id: str
    ref: str
    title: str
    created_at: int
    updated_at: int
    metadata: JsonObject
    body: str | None = None
    type: str | None = None
    ref_source: str | None = None
    repository: str | None = None

    def view(self) -> JsonObject:
        """The subject as expressions and workflows see it."""
        return {
            "id": self.id,
            "name": self.title,
            "type": self.type,
            "ref": self.ref,
            "refSource": self.ref_source,
            "repository": self.repository,
        }


@dataclass
class Task:
    """What waits for a person: a task step's task, or a gate on an action step."""

    n: int
    id: str
    run: int
    step: int
    title: str
    shown: Json
    created_at: int
    description: str | None = None
    body: str | None = None
    form: list[Field] = field(default_factory=list)
    outcomes: list[str] = field(default_factory=list)
    priority: str | None = None
    groups: list[str] = field(default_factory=list)
    users: list[str] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)
    due_at: int | None = None
    claim_due_at: int | None = None
    # The `groups` and `users` that it goes to when `claim_due_at` passes.
    escalate_to: JsonObject | None = None
    # `required` and `of`.
    quorum: JsonObject | None = None
    # For a gate: the `action`, the `revision` that it shows, and `when`.
    gate: JsonObject | None = None
    # For one that is handed to the work service: what to tell it, and whether each item's answer is awaited.
    routing: JsonObject | None = None
    items: dict[str, bool] = field(default_factory=dict)
    status: TaskStatus = "open"
    assignee: str | None = None
    answers: Json = None
    outcome: str | None = None
    reason: str | None = None
    # Each has `by`, `vote`, `reason` and `at`.
    votes: list[JsonObject] = field(default_factory=list)
    # Each has `what`, `by`, `detail` and `at`.
    history: list[JsonObject] = field(default_factory=list)
    ended_at: int | None = None

    @property
    def kind(self) -> Literal["task", "gate"]:
        return "gate" if self.gate else "task"

    def admits(self, user: str | None, groups: list[str] | None) -> bool:
        """Whether that person is a candidate. With their groups unknown, they may be in any."""
        if user in self.excluded:
            return False
        in_group = bool(self.groups) if groups is None else any(group in self.groups for group in groups)
        return in_group or user in self.users or not (self.users or self.groups)


class RunStart(Row):
    """What never changes about a run, so it is written once however large the inputs are."""

    n: int
    id: str
    workflow: str
    subject: str
    title: str
    labels: list[str]
    inputs: JsonObject
    # The subject, the schedule and a batch's events, as the context began with them.
    about: JsonObject
    trace_id: str
    started_at: int
    # Started by one of the engine's own events, so it causes none.
    quiet: bool
    event: int | None = None
    event_id: str | None = None
    schedule: str | None = None
    due_at: int | None = None
    # For a fork: the id and start time of the first run in its line.
    forked_from: JsonObject | None = None
    # `RULES` as it was when the run began. A run keeps its rules to its end, so that its replays agree.
    rules: int | None = None
    # None stands for 0.
    priority: int | None = None
    # For a child run: the number and the id of its parent, and how many runs are above it.
    parent: int | None = None
    parent_id: str | None = None
    nesting: int | None = None

    def first_context(self, event: JsonObject | None) -> JsonObject:
        subject = self.about["subject"]
        context = {**self.inputs, **self.about, "subjectId": subject["id"], "ref": self.subject}
        if event is not None:
            context["event"] = event
        return context


class RunState(Row):
    n: int
    revision: int
    status: RunStatus
    # The length of the chain of events that last moved it.
    depth: int
    version: str | None = None
    failure_reason: str | None = None
    blocked_reason: str | None = None
    ended_at: int | None = None
    # While the run is active: when it times out, and the number of the parent's step that waits for it.
    timeout_at: int | None = None
    parent_step: int | None = None


@dataclass(slots=True, eq=False)
class Run:
    """All that the engine holds of a run while it is in memory."""

    start: RunStart
    state: RunState
    context: JsonObject
    context_bytes: int
    # Open steps and their tasks, by step number.
    steps: dict[int, Step] = field(default_factory=dict)
    tasks: dict[int, Task] = field(default_factory=dict)
    # Its notes. A key is stored, so it never changes. A `$` in one has no meaning.
    memory: dict[str, Json] = field(default_factory=dict)
    consumed_events: set[int] = field(default_factory=set)
    # The rest is never stored. These two hold step numbers, and the run's own number for its function.
    busy: set[int] = field(default_factory=set)
    blocks: dict[int, str] = field(default_factory=dict)
    # For each list of past events, the number up to which this run has consumed them all.
    looked_back: dict[object, int] = field(default_factory=dict)

    @property
    def active(self) -> bool:
        return self.state.ended_at is None
