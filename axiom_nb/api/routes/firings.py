"""Firing a schedule by hand, and backfills. The schedule may start a workflow or run a trigger notebook."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import Field

from axiom_nb.api.access import HomeServices, routes_for
from axiom_nb.api.shapes import Given, Page, Paging, Text
from axiom_nb.model.times import to_datetime
from axiom_nb.services.origins import collected_warnings
from axiom_nb.services.read_models import ReadModel, doc
from axiom_nb.services.read_models.backfills import BackfillProgress

router = routes_for("owner", tag="schedules")

_INSTANTS_SHOWN = 1000


class NewFiring(Given):
    at: Text | None = Field(None, description="An ISO 8601 time or date; else now.", examples=["2026-01-01"])
    inputs: dict[str, Any] | None = Field(None, description="These are added to the schedule's own.")


class NewBackfill(Given):
    start: Text = Field(description="An ISO 8601 time or date.", examples=["2026-01-01"])
    end: Text = Field(description="A date includes that whole day.", examples=["2026-01-31"])
    force: bool = Field(False, description="Also fires the instants that have succeeded.")
    dry_run: bool = False
    concurrency: int = Field(1, ge=1)


class StartedBackfill(ReadModel):
    id: Annotated[str | None, doc("Null after a dry run.")]
    total: int
    instants: Annotated[list[datetime], doc("The first thousand.")]
    warnings: list[str]


@router.post("/schedules/{name}/fire", status_code=204)
def fire_schedule(services: HomeServices, name: str, firing: NewFiring) -> None:
    """It fires now, or as soon as the schedule's last firing has ended."""
    services.schedules.fire(name, firing.at, firing.inputs)


@router.post("/schedules/{name}/backfills")
def start_backfill(services: HomeServices, name: str, backfill: NewBackfill) -> StartedBackfill:
    with collected_warnings() as warnings:
        started = services.backfills.start(name, **dict(backfill))
    instants = [to_datetime(instant) for instant in started.instants[:_INSTANTS_SHOWN]]
    return StartedBackfill(started.id, len(started.instants), instants, warnings)


@router.get("/backfills")
def list_backfills(services: HomeServices, paging: Paging) -> Page[BackfillProgress]:
    """Newest first."""
    return Page[BackfillProgress].of(services.backfills.page(paging.window))


@router.get("/backfills/{id}")
def get_backfill(services: HomeServices, id: str) -> BackfillProgress:
    return services.backfills.progress(id)


@router.post("/backfills/{id}/cancel")
def cancel_backfill(services: HomeServices, id: str) -> BackfillProgress:
    """It fires no more instants. The firings that have begun go on to their end."""
    services.backfills.cancel(id)
    return services.backfills.progress(id)
