"""Subscriptions, and a preview of a filter over past events."""

from typing import Any

from pydantic import BaseModel, Field

from axiom_nb.api.access import Ax, HomeServices, routes_for
from axiom_nb.api.routes.definitions import Definition, Replace, Warned, definition_fields
from axiom_nb.api.shapes import Given, Listing, Text, Time
from axiom_nb.model.contents import SubscriptionContent
from axiom_nb.model.values import JsonObject
from axiom_nb.services.definitions.entries import IfActive
from axiom_nb.services.origins import collected_warnings

router = routes_for("owner", tag="subscriptions")


class Batch(Given):
    size: int | None = Field(None, description="The most events in one run.")
    within: str | None = Field(None, description="How long the first of them may wait.", examples=["PT1M"])


class NewSubscription(Given):
    name: Text
    on: list[Text] = Field([], description="Event types. None stands for all.")
    filter: str | None = Field(None, examples=["event.payload.amount > 500"])
    start: list[Text] = Field([], description="The workflows that a matching event starts.")
    dispatch: bool = Field(False, description="Whether a matching event is offered to open waits.")
    if_active: IfActive = "skip"
    debounce: str | None = Field(None, description="Starts one run once the events have paused this long.")
    batch: Batch | None = None
    subject: Text | None = Field(None, description="The ref of one subject for all of its runs.")
    enabled: bool | None = Field(None, description="If absent, a subscription that is paused stays so.")


class Subscription(Definition):
    on: list[str]
    filter: str | None
    start: list[str]
    dispatch: bool
    if_active: IfActive
    debounce: str | None
    batch: Batch | None
    subject: str | None


class DefinedSubscription(Warned, Subscription):
    pass


class Trial(Given):
    filter: str = Field(examples=["event.payload.amount > 500"])
    on: list[Text] = Field([])
    limit: int = Field(1000, ge=1, le=10_000, description="How many of the newest events to try it on.")


class Match(BaseModel):
    id: str
    source: str
    type: str
    ref: str | None
    received_at: Time
    payload: Any


class FilterError(Match):
    error: str


class Preview(BaseModel):
    examined: int
    matches: list[Match]
    errors: list[FilterError] = Field(description="The events for which it could not be evaluated.")


@router.get("/subscriptions")
def list_subscriptions(services: HomeServices) -> Listing[Subscription]:
    found = services.definitions.current("subscription")
    return Listing(items=[_subscription(definition_fields(services, each)) for each in found])


@router.post("/subscriptions")
def define_subscription(
    ax: Ax, services: HomeServices, subscription: NewSubscription, replace: Replace = False
) -> DefinedSubscription:
    """Makes the subscription, or changes the one with that name. It sees the events received from now on."""
    with collected_warnings() as warnings:
        name = ax.subscribe(**subscription.model_dump(), replace=replace).name
    return DefinedSubscription(**dict(get_subscription(services, name)), warnings=warnings)


@router.post("/subscriptions/preview")
def preview_filter(ax: Ax, trial: Trial) -> Preview:
    """Which past events a filter would have matched, newest first. It changes nothing."""
    return Preview.model_validate(ax.preview_filter(trial.filter, trial.on, trial.limit))


@router.get("/subscriptions/{name}")
def get_subscription(services: HomeServices, name: str) -> Subscription:
    return _subscription(definition_fields(services, services.definitions.named("subscription", name)))


@router.delete("/subscriptions/{name}", status_code=204)
def remove_subscription(ax: Ax, name: str) -> None:
    ax.remove(name, kind="subscription")


def _subscription(fields: JsonObject) -> Subscription:
    gathering: JsonObject = {
        "debounce": None,
        "batch": None,
        "subject": None,
        **SubscriptionContent.read(fields).gathering,
    }
    return Subscription(**fields | gathering)
