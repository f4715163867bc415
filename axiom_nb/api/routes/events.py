"""Past events, and the ledger of what each one did."""

from typing import Annotated

from fastapi import Query

from axiom_nb.api.access import HomeServices, routes_for
from axiom_nb.api.shapes import Page, Paging
from axiom_nb.model.errors import InvalidInput, NotFound
from axiom_nb.services.read_models import Window
from axiom_nb.services.read_models.events import Event, LedgerEntry

router = routes_for("owner", tag="events")

Source = Annotated[str | None, Query(description="Needed only if several sources have used the id.")]


@router.get("/events")
def list_events(
    services: HomeServices,
    paging: Paging,
    type: str | None = None,
    ref: str | None = None,
    source: str | None = None,
) -> Page[Event]:
    """Newest first."""
    return Page[Event].of(services.past_events.page(paging.window, source=source, type=type, ref=ref))


@router.get("/events/{id}")
def get_event(services: HomeServices, id: str, source: Source = None) -> Event:
    match services.past_events.page(Window(2), id=id, source=source).items:
        case []:
            raise NotFound(f"There is no event with the id {id!r}. GET /api/v1/events lists them.")
        case [one, other]:
            raise InvalidInput(
                f"{one.source!r} and {other.source!r} each have an event {id!r}. Add ?source=."
            )
        case events:
            return events[0]


@router.get("/events/{id}/ledger")
def list_ledger(services: HomeServices, id: str, paging: Paging, source: Source = None) -> Page[LedgerEntry]:
    """What the event did, or why it did nothing. Oldest first."""
    event = get_event(services, id, source)
    return Page[LedgerEntry].of(services.past_events.ledger(event, paging.window))
