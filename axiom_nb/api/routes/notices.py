"""Notices and the heartbeat. No response holds an address, since an address may hold a password."""

from typing import Annotated

from fastapi import Query
from msgspec.structs import asdict
from pydantic import Field

from axiom_nb.api.access import Ax, HomeServices, routes_for
from axiom_nb.api.routes.definitions import Replace
from axiom_nb.api.shapes import Given, Listing, Text
from axiom_nb.model.errors import NotFound
from axiom_nb.model.operations.notices import DEFAULT_OCCASIONS, HEARTBEAT, Occasion
from axiom_nb.services.definitions.notices import USUAL_INTERVAL
from axiom_nb.services.origins import collected_warnings
from axiom_nb.services.read_models import doc
from axiom_nb.services.read_models.operations import HeartbeatSummary, NoticeSummary, SentMessage

router = routes_for("owner", tag="notices")

Warnings = Annotated[list[str], doc("The request was carried out, but may have these mistakes.")]


class NewNotice(Given):
    name: Text
    address: Text = Field(description="An Apprise address.", examples=["${secret:TEAM_MAIL}"])
    on: list[Occasion] = Field(list(DEFAULT_OCCASIONS))
    workflows: list[Text] | None = Field(None, description="Workflows, schedules and sources. Null is all.")
    summary_after: Text = USUAL_INTERVAL
    enabled: bool | None = Field(None, description="If absent, a notice that is paused stays so.")


class DefinedNotice(NoticeSummary):
    warnings: Warnings


class NewHeartbeat(Given):
    url: Text = Field(examples=["${secret:HEALTHCHECKS_URL}"])
    every: Text = USUAL_INTERVAL
    enabled: bool | None = Field(None, description="If absent, a heartbeat that is paused stays so.")


class DefinedHeartbeat(HeartbeatSummary):
    warnings: Warnings


@router.get("/notices")
def list_notices(services: HomeServices) -> Listing[NoticeSummary]:
    return Listing[NoticeSummary](items=services.notices.summaries())


@router.post("/notices")
def define_notice(
    ax: Ax, services: HomeServices, notice: NewNotice, replace: Replace = False
) -> DefinedNotice:
    """Makes the notice, or changes the one with that name."""
    with collected_warnings() as warnings:
        name = ax.notify(**dict(notice), replace=replace).name
    return DefinedNotice(**asdict(services.notices.summary(name)), warnings=warnings)


@router.get("/notices/{name}")
def get_notice(services: HomeServices, name: str) -> NoticeSummary:
    return services.notices.summary(name)


@router.delete("/notices/{name}", status_code=204)
def remove_notice(ax: Ax, name: str) -> None:
    ax.remove(name, kind="notice")


@router.post("/notices/{name}/test", status_code=204)
def send_test_message(ax: Ax, name: str) -> None:
    """Waits until the message has been sent. The status is 409 if it could not be."""
    ax.test_notice(name)


@router.get("/notices/{name}/messages")
def list_notice_messages(
    services: HomeServices, name: str, limit: Annotated[int, Query(ge=1, le=1000)] = 100
) -> Listing[SentMessage]:
    """The newest first."""
    notice = services.definitions.named("notice", name)
    return Listing[SentMessage](items=services.notices.messages(notice.name, limit))


@router.get("/heartbeat")
def get_heartbeat(services: HomeServices) -> HeartbeatSummary:
    if (found := services.notices.heartbeat()) is None:
        raise NotFound("This home has no heartbeat.")
    return found


@router.post("/heartbeat")
def define_heartbeat(
    ax: Ax, services: HomeServices, heartbeat: NewHeartbeat, replace: Replace = False
) -> DefinedHeartbeat:
    with collected_warnings() as warnings:
        ax.heartbeat(**dict(heartbeat), replace=replace)
    return DefinedHeartbeat(**asdict(get_heartbeat(services)), warnings=warnings)


@router.delete("/heartbeat", status_code=204)
def remove_heartbeat(ax: Ax) -> None:
    ax.remove(HEARTBEAT, kind="heartbeat")
