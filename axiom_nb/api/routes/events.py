"""Past events, and the ledger of what each one did."""

from typing import Annotated, Any

from fastapi import Query
from pydantic import BaseModel, Field

from axiom_nb.api.access import Ax, routes_for
from axiom_nb.api.shapes import Page, Paging, Time
from axiom_nb.model.errors import InvalidInput, NotFound

router = routes_for("owner", tag="events")

Source = Annotated[str | None, Query(description="Needed only if several sources have used the id.")]


class Event(BaseModel):
    id: str
    source: str
    type: str
    ref: str | None
    payload: Any
    actor: str | None
    repository: str | None
    time: Time = Field(description="When it happened, or else when it was received.")
    received_at: Time


class LedgerEntry(BaseModel):
    subscription: str | None
    outcome: str = Field(examples=["started", "resumed", "skipped", "no-match"])
    run_id: str | None
    detail: str | None
    recorded_at: Time


@router.get("/events")
def list_events(
    ax: Ax, paging: Paging, type: str | None = None, ref: str | None = None, source: str | None = None
) -> Page[Event]:
    """Newest first."""
    rows = ax._read("api_events", id=None, source=source, type=type, ref=ref, **paging.window)
    return Page[Event].of(rows, paging)


@router.get("/events/{id}")
def get_event(ax: Ax, id: str, source: Source = None) -> Event:
    match ax._read("api_events", id=id, source=source, type=None, ref=None, cursor=None, size=2):
        case []:
            raise NotFound(f"There is no event with the id {id!r}. GET /api/v1/events lists them.")
        case [one, other]:
            raise InvalidInput(
                f"{one['source']!r} and {other['source']!r} each have an event {id!r}. Add ?source=."
            )
        case rows:
            return Event(**rows[0])


@router.get("/events/{id}/ledger")
def list_ledger(ax: Ax, id: str, paging: Paging, source: Source = None) -> Page[LedgerEntry]:
    """Why the event did what it did, or nothing. Oldest first."""
    rows = ax._read("api_ledger", id=id, source=get_event(ax, id, source).source, **paging.window)
    return Page[LedgerEntry].of(rows, paging)
