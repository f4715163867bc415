"""Runs and their steps."""

from typing import Annotated, Any, Literal, TypeVar

from fastapi import Query
from pydantic import Field

from axiom_nb.api.access import HomeServices, routes_for
from axiom_nb.api.shapes import Given, Page, Paging, Text
from axiom_nb.model.errors import NotFound
from axiom_nb.model.runs import RunStatus
from axiom_nb.model.values import JsonObject
from axiom_nb.services.origins import collected_warnings
from axiom_nb.services.read_models.runs import Run, RunSummary, Step

_T = TypeVar("_T")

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
    refresh: bool = Field(False, description="Ignore the cache.")
    priority: int | None = Field(
        None, description="A higher number goes first. The default is the workflow's."
    )


class Cancellation(Given):
    reason: Text | None = None


class Retry(Given):
    upgrade: bool = Field(
        False,
        description="Use the workflow's newest revision, and its notebooks as their files are now.",
    )


class Fork(Retry):
    step: Text | None = Field(None, description="The step to do again. It may be left out with `inputs`.")
    only: bool = Field(False, description="Also reuse the later steps whose inputs are unchanged.")
    also: list[Text] = Field([], description="Further steps to do again.")
    inputs: dict[str, Any] = Field({}, description="These replace some of the run's inputs.")


@router.get("/runs")
def list_runs(
    services: HomeServices,
    paging: Paging,
    status: Annotated[list[Literal[RunStatus, "active"]] | None, Query(description="Any of these.")] = None,
    workflow: str | None = None,
    subject: Annotated[str | None, Query(description="A ref.")] = None,
    label: Annotated[list[str] | None, Query(description="All of these.")] = None,
) -> Page[RunSummary]:
    """Newest first. The status `active` stands for running, waiting and blocked."""
    filters = services.runs.filters(status, workflow, subject, label)
    return Page[RunSummary].of(services.runs.summaries(filters, paging.window))


@router.post("/runs", status_code=201)
def start_run(services: HomeServices, run: NewRun) -> Run:
    """The reply's `warnings` begin with those of this request, such as that its `id` had been used."""
    given: JsonObject = dict(run) | {"event": run.event and dict(run.event)}
    with collected_warnings() as warnings:
        id = services.runs.start(**given).id
    return _with_warnings(get_run(services, id), warnings)


@router.get("/runs/{id}")
def get_run(services: HomeServices, id: str) -> Run:
    return _required(services.runs.detail(id), id)


@router.get("/runs/{id}/steps")
def list_steps(services: HomeServices, id: str, paging: Paging) -> Page[Step]:
    """In the order in which they began."""
    _required(services.runs.get(id), id)
    return Page[Step].of(services.runs.step_details(id, paging.window))


@router.post("/runs/{id}/cancel")
def cancel_run(services: HomeServices, id: str, cancellation: Cancellation | None = None) -> Run:
    _required(services.runs.get(id), id)
    services.runs.cancel(id, cancellation.reason if cancellation else None)
    return get_run(services, id)


@router.post("/runs/{id}/retry")
def retry_run(services: HomeServices, id: str, retry: Retry | None = None) -> Run:
    """Resumes the run at the failed or blocked step, and keeps the completed steps."""
    with collected_warnings() as warnings:
        services.runs.retry(_required(services.runs.get(id), id).start, bool(retry and retry.upgrade))
    return _with_warnings(get_run(services, id), warnings)


@router.post("/runs/{id}/fork", status_code=201)
def fork_run(services: HomeServices, id: str, fork: Fork) -> Run:
    """Starts a new run that does a step again, and reuses the results before it."""
    with collected_warnings() as warnings:
        new = services.runs.fork(_required(services.runs.get(id), id).start, **dict(fork))
    return _with_warnings(get_run(services, new.id), warnings)


@router.delete("/cache", status_code=204)
def clear_cache(services: HomeServices, action: str | None = None) -> None:
    """Forgets the cached results of that action, or of all."""
    services.runs.clear_cache(action)


def _with_warnings(run: Run, warnings: list[str]) -> Run:
    run.warnings = list(dict.fromkeys([*warnings, *run.warnings]))
    return run


def _required(found: _T | None, id: str) -> _T:
    if found is None:
        raise NotFound(f"There is no run {id!r}. GET /api/v1/runs lists them.")
    return found
