"""Runs and their steps."""

from typing import Annotated, Any, Literal

from fastapi import Query
from pydantic import BaseModel, Field

from axiom_nb.api.access import Ax, routes_for
from axiom_nb.api.shapes import Given, Page, Paging, Text, Time
from axiom_nb.client.origins import collected_warnings
from axiom_nb.model.errors import NotFound
from axiom_nb.model.runs import RunStatus
from axiom_nb.model.steps import StepKind, StepStatus
from axiom_nb.model.values import JsonObject

router = routes_for("owner", tag="runs")


class Cause(Given):
    id: Text
    source: Text | None = None


class NewRun(Given):
    workflow: Text
    subject: Text = Field(description="A ref. The subject is made if it does not exist.")
    inputs: dict[str, Any] = Field({})
    title: Text | None = None
    labels: list[Text] = Field([])
    event: Cause | None = Field(None, description="A stored event to start it from.")
    id: Text | None = Field(None, description="A key. Sent again, it gives the earlier run.")


class Cancellation(Given):
    reason: Text | None = None


class Retry(Given):
    upgrade: bool = Field(
        False,
        description="Go on with the workflow's newest revision, and with notebooks as their files are now.",
    )


class RunSummary(BaseModel):
    id: str
    workflow: str
    revision: int
    version: str | None
    subject: str = Field(description="The subject's ref.")
    status: RunStatus
    title: str
    labels: list[str]
    failure_reason: str | None
    blocked_reason: str | None
    warnings: list[str] = Field(description="Its own and its steps', oldest first.")
    started_at: Time
    ended_at: Time | None


class Run(RunSummary):
    inputs: dict[str, Any]
    context: dict[str, Any]
    trigger_event_id: str | None
    schedule: str | None
    trace_id: str


class Failure(BaseModel):
    type: str
    message: str
    traceback: str | None = None


class Step(BaseModel):
    name: str
    title: str
    kind: StepKind
    status: StepStatus
    attempt: int
    input: Any
    output: Any
    error: Failure | None
    warnings: list[str]
    started_at: Time
    due_at: Time | None
    ended_at: Time | None


@router.get("/runs")
def list_runs(
    ax: Ax,
    paging: Paging,
    status: Annotated[list[Literal[RunStatus, "active"]] | None, Query(description="Any of these.")] = None,
    workflow: str | None = None,
    subject: Annotated[str | None, Query(description="A ref.")] = None,
    label: Annotated[list[str] | None, Query(description="All of these.")] = None,
) -> Page[RunSummary]:
    """Newest first. The status `active` stands for running, waiting and blocked."""
    before = {"before": int(paging.cursor)} if paging.cursor else {}
    runs = ax.runs(status, workflow, subject, label)._page(paging.limit + 1, **before)
    warnings = dict(ax._read("api_run_warnings", ids=[run.id for run in runs]))
    rows = [run._start | (run._last_state or {}) | {"warnings": warnings.get(run.id, [])} for run in runs]
    return Page[RunSummary].of(rows, paging)


@router.post("/runs", status_code=201)
def start_run(ax: Ax, run: NewRun) -> Run:
    """The reply's `warnings` begin with those of this request, such as that its `id` had been used."""
    given: JsonObject = dict(run) | {"event": run.event and dict(run.event)}
    with collected_warnings() as warnings:
        id = ax.start(**given).id
    return _warned(get_run(ax, id), warnings)


@router.get("/runs/{id}")
def get_run(ax: Ax, id: str) -> Run:
    for row in ax._read("api_run", id=id):
        return Run(**row, warnings=dict(ax._read("api_run_warnings", ids=[id])).get(id, []))
    raise _unknown(id)


@router.get("/runs/{id}/steps")
def list_steps(ax: Ax, id: str, paging: Paging) -> Page[Step]:
    """In the order in which they were opened."""
    if not ax._read("run", id=id):
        raise _unknown(id)
    return Page[Step].of(ax._read("api_steps", run=id, **paging.window), paging)


@router.post("/runs/{id}/cancel")
def cancel_run(ax: Ax, id: str, cancellation: Cancellation | None = None) -> Run:
    ax.run(get_run(ax, id).id).cancel(cancellation.reason if cancellation else None)
    return get_run(ax, id)


@router.post("/runs/{id}/retry")
def retry_run(ax: Ax, id: str, retry: Retry | None = None) -> Run:
    """Goes on from the failed or blocked step, and keeps the completed ones."""
    with collected_warnings() as warnings:
        ax.run(get_run(ax, id).id).retry(upgrade=bool(retry and retry.upgrade))
    return _warned(get_run(ax, id), warnings)


def _warned(run: Run, warnings: list[str]) -> Run:
    run.warnings = list(dict.fromkeys([*warnings, *run.warnings]))
    return run


def _unknown(id: str) -> NotFound:
    return NotFound(f"There is no run {id!r}. GET /api/v1/runs lists them.")
