"""The routes that receive events: plain JSON, CloudEvents and GitHub's webhooks."""

from typing import Any

from fastapi import Depends, Request, Response
from pydantic import BaseModel, Field

from axiom_nb.api import cloudevents
from axiom_nb.api.access import Ax, Body, Caller, HomeServices, routes_for
from axiom_nb.api.errors import Refused
from axiom_nb.api.shapes import Given, Text
from axiom_nb.model.errors import InvalidSignature, NotFound
from axiom_nb.model.events import ENGINE_SOURCE, NewEvent
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol import casehub
from axiom_nb.services import Services
from axiom_nb.services.events import EventOptions
from axiom_nb.services.stored_values import as_name

events = routes_for("owner", "emitter", tag="events")
cloud_events = routes_for("owner", "emitter", "work-service", tag="events")
webhooks = routes_for(tag="events", credential="signature")


class Emission(Given):
    type: Text = Field(examples=["order.placed"])
    payload: Any = None
    ref: Text | None = Field(None, description="The subject that it is about.")
    id: Text | None = Field(None, description="An event with the same source and id is stored once.")
    source: Text | None = Field(None, description="If absent, the token's name.")
    time: str | None = Field(None, json_schema_extra={"format": "date-time"})
    actor: Text | None = None
    repository: Text | None = None


class Emitted(BaseModel):
    id: str
    source: str
    duplicate: bool = Field(description="It had been stored before, so nothing happened.")


class Counts(BaseModel):
    accepted: int
    duplicates: int


_TEXT = {"type": "string", "minLength": 1}
_CLOUD_EVENT = {
    "type": "object",
    "required": ["specversion", "id", "source", "type"],
    "properties": {
        "specversion": {"const": "1.0"},
        **dict.fromkeys(["id", "source", "type", "subject", "datacontenttype"], _TEXT),
        "time": {"type": "string", "format": "date-time"},
        "data": {},
        "data_base64": {"type": "string"},
    },
}
_MODES = {
    cloudevents.STRUCTURED: {"schema": _CLOUD_EVENT},
    cloudevents.BATCH: {"schema": {"type": "array", "items": _CLOUD_EVENT}},
    "application/json": {"schema": {"description": "Binary mode: the data, with `ce-*` headers."}},
}


@events.post("/events")
def emit_event(ax: Ax, caller: Caller, event: Emission) -> Emitted:
    """It is stored and routed when this returns."""
    source = event.source or caller.name
    _require_ordinary(event.type, source)
    return Emitted(**ax.emit(**dict(event) | {"source": source}))


@cloud_events.options("/cloudevents", response_class=Response)
def allow_deliveries(request: Request) -> Response:
    """The handshake by which a webhook's sender asks whether it may deliver here."""
    origin = request.headers.get("webhook-request-origin")
    allowed = {"WebHook-Allowed-Origin": origin, "WebHook-Allowed-Rate": "*"} if origin else {}
    return Response(headers={"Allow": "OPTIONS, POST", **allowed})


@cloud_events.post(
    "/cloudevents",
    response_model=Counts,
    responses={202: {"description": "Stored. The request has `Prefer: reply` or `Prefer: return=minimal`."}},
    openapi_extra={"requestBody": {"content": _MODES}},
)
def receive_cloudevents(
    services: HomeServices, caller: Caller, request: Request, body: Body
) -> Counts | Response:
    """CloudEvents 1.0 in binary, structured or batch mode. A batch is stored whole or not at all.

    A work service sends the results of tasks here, and nothing else. No other role can send those.
    """
    counts = _store(services, caller, cloudevents.read(request.headers, body, services.home.limits))
    # Knative says that it prefers a reply, and takes a body that is not an event for a failed delivery.
    preferences = {each.strip() for each in request.headers.get("prefer", "").lower().split(",")}
    return Response(status_code=202) if preferences & {"reply", "return=minimal"} else counts


def _store(services: Services, caller: Caller, received: list[JsonObject]) -> Counts:
    if caller.role != "work-service":
        return Counts(**services.events.store([_ordinary(services, event) for event in received]))
    for event in received:
        if not event["type"].startswith(casehub.PREFIX):
            raise Refused(403, f"A work service sends only {casehub.PREFIX}* events, not {event['type']!r}.")
        _require_outside(event["source"])
    return Counts(**services.work_service.receive(received))


async def _signed(request: Request) -> None:
    if "x-hub-signature-256" not in request.headers:
        raise Refused(401, "The delivery has no X-Hub-Signature-256 header. Give the webhook a secret.")


@webhooks.post(
    "/sources/{name}/webhook",
    dependencies=[Depends(_signed)],
    openapi_extra={"requestBody": {"content": {"application/json": {"schema": {"type": "object"}}}}},
)
def receive_webhook(services: HomeServices, name: str, request: Request, body: Body) -> Counts:
    """A delivery from GitHub. One of a kind that makes no event is acknowledged, and counts as nothing."""
    try:
        event = services.sources.receive_github_webhook(name, request.headers, body)
    except (NotFound, InvalidSignature):
        # Both get the same answer, so that a caller without a token cannot learn which sources exist.
        raise Refused(
            401, f"The signature was not made with the webhook_secret of a GitHub source named {name!r}."
        ) from None
    duplicate = bool(event and event.duplicate)
    return Counts(accepted=int(event is not None and not duplicate), duplicates=int(duplicate))


def _ordinary(services: Services, event: JsonObject) -> NewEvent:
    _require_ordinary(event["type"], event["source"])
    options = EventOptions(
        id=event["id"],
        source=event["source"],
        ref=event.get("subject"),
        time=event.get("time"),
        actor=event.get("actor"),
        repository=event.get("repository"),
    )
    kind = as_name("An event's type", event["type"], services.home.limits)
    return services.events.new_event(kind, cloudevents.payload(event), options, event["source"])


def _require_ordinary(kind: str, source: str) -> None:
    if kind.startswith(casehub.PREFIX):
        raise Refused(403, f"{kind!r} is the result of a task, which only a work service's token can send.")
    if kind.startswith(f"{ENGINE_SOURCE}."):
        raise Refused(403, f"Types that begin with '{ENGINE_SOURCE}.' are the engine's own. Choose another.")
    _require_outside(source)


def _require_outside(source: str) -> None:
    if source == ENGINE_SOURCE or source.startswith(casehub.RESULTS):
        raise Refused(403, f"The source {source!r} is the engine's own. Choose another.")
