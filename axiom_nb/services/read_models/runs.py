"""Runs and their steps, in JSON form."""

from datetime import datetime
from typing import Annotated, Any

from axiom_nb.model.runs import RunStatus
from axiom_nb.model.steps import StepKind, StepStatus
from axiom_nb.services.read_models import ReadModel, doc


class RunSummary(ReadModel):
    id: str
    workflow: str
    revision: int
    version: str | None
    subject: Annotated[str, doc("The subject's ref.")]
    status: RunStatus
    title: str
    labels: list[str]
    failure_reason: str | None
    blocked_reason: str | None
    warnings: Annotated[list[str], doc("The warnings of the run and of its steps, oldest first.")]
    started_at: datetime
    ended_at: datetime | None
    parent_id: Annotated[str | None, doc("The run that called it, if it is a child.")]


class Run(RunSummary):
    inputs: dict[str, Any]
    context: dict[str, Any]
    trigger_event_id: str | None
    schedule: str | None
    trace_id: str
    priority: int
    timeout_at: datetime | None
    children: Annotated[list[str], doc("The ids of the runs that it has called, oldest first.")]


class Failure(ReadModel):
    type: str
    message: str
    traceback: str | None = None


class Step(ReadModel):
    name: str
    title: str
    kind: StepKind
    status: StepStatus
    attempt: int
    input: Any
    output: Any
    error: Failure | None
    warnings: list[str]
    started_at: datetime
    due_at: datetime | None
    cached: Annotated[bool, doc("Whether its result came from the cache.")]
    reused_from: Annotated[str | None, doc("In a fork, the run whose result it reuses.")]
    ended_at: datetime | None
    child_run_id: str | None
    map: Annotated[str | None, doc("For an item of a map, the name of the map.")]
