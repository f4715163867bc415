"""CaseHub's work-item protocol: the `create` event that goes out, and the events that come back."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NotRequired, TypedDict

import orjson
from msgspec.structs import asdict

from axiom_nb.model.data.markers import json_form
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.runs import Task
from axiom_nb.model.specs import TaskSpec
from axiom_nb.model.times import SECOND_US, instant_us, to_datetime, to_iso
from axiom_nb.model.values import Json, JsonObject

PREFIX = "io.casehub.work.workitem."
# A result's source is stored after this. Ids are unique by source, so no other event can pass for a result.
RESULTS = "work-service:"
# What each type of event does to a task. Any other only adds to its history.
VERDICTS = {
    "completed": "completed",
    "rejected": "rejected",
    "cancelled": "cancelled",
    "obsolete": "cancelled",
    "expired": "expired",
    "faulted": "faulted",
    "escalated": "faulted",
}

_HOUR_US = 3600 * SECOND_US
_ROUTING = {
    *("scope", "template_id", "payload_type", "resolution_type", "scores", "experiences"),
    *("claim_timeout_us", "reversible", "parameters"),
}
_CALLER_REF = re.compile(r"case:([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})/(?:pi:.+|gate:([0-9]+))")
_ACTORS = ("actorId", "actor", "assigneeId")
_TEXTS = ("callerRef", *_ACTORS, "outcome", "detail", "rationale")
# Names and reasons go into a task's row, which is written whole at each change.
TEXT_CHARACTERS = 2000


@dataclass
class WorkService:
    url: str
    tenant: str
    # The name of a secret.
    secret: str | None
    name: str = "default"


@dataclass
class Item:
    """A row of the outbox: one work item to create."""

    n: int
    id: str
    task: str
    caller_ref: str
    created_at: int
    status: Literal["pending", "sent", "withdrawn"] = "pending"
    attempts: int = 0
    # When it is next tried.
    due_at: int | None = None
    error: str | None = None
    sent_at: int | None = None


class Result(TypedDict):
    """An incoming event, read. With a `fault` there is nothing to read but its envelope."""

    id: str
    source: str
    type: str
    time: int | None
    tenant: Json
    data: Json
    fault: NotRequired[str]
    caller_ref: NotRequired[str]
    by: NotRequired[str | None]
    outcome: NotRequired[str | None]
    reason: NotRequired[str | None]
    # Parsed if it was JSON.
    resolution: NotRequired[Json]
    mapped: NotRequired[JsonObject]


def routing_of(spec: TaskSpec) -> JsonObject:
    """The settings of a task or a gate that only the work service needs."""
    return {key: value for key, value in asdict(spec).items() if key in _ROUTING and value is not None}


def caller_ref(run_id: str, task: Task, n: int) -> str:
    """A reference of its own for the task's next item, which is numbered `n`."""
    if task.gate:
        return f"case:{run_id}/gate:{n}"
    return f"case:{run_id}/pi:{task.id}" + (f".{len(task.items) + 1}" if task.quorum else "")


def create_event(item: Item, task: Task, tenant: str) -> tuple[JsonObject, JsonObject]:
    """The attributes and the data."""
    routing, parts = task.routing or {}, _CALLER_REF.fullmatch(item.caller_ref)
    assert parts is not None
    attributes = {
        "id": item.id,
        "type": f"{PREFIX}create",
        "source": f"/engine/cases/{parts[1]}" + (f"/gates/{parts[2]}" if task.gate else ""),
        "time": to_datetime(item.created_at),
        "datacontenttype": "application/json",
        "tenancyid": tenant,
        "templateid": routing.get("template_id"),
    }
    data = {
        "callerRef": item.caller_ref,
        "title": task.title,
        "candidateGroups": ",".join(task.groups),
        "candidateUsers": ",".join(task.users),
        "scope": routing.get("scope"),
        "templateId": routing.get("template_id"),
        "payloadTypeName": routing.get("payload_type"),
        "resolutionTypeName": routing.get("resolution_type"),
        "payload": _encoded(_gate_payload(task, task.gate, routing) if task.gate else task.shown),
        "candidateScores": _encoded(routing.get("scores")),
        "routingExperiences": _encoded(routing.get("experiences")),
        "expiresAt": task.due_at and to_iso(task.due_at),
        "claimDeadlineBusinessHours": -(-routing.get("claim_timeout_us", 0) // _HOUR_US),
        "permittedOutcomes": [{"name": outcome} for outcome in task.outcomes],
    }
    return _set_only(attributes), _set_only(data)


def read_result(event: object) -> Result:
    """Raises unless it is a CloudEvent of this protocol. A fault in its data is for the ledger."""
    if not isinstance(event, Mapping):
        raise InvalidInput(f"A CloudEvent is a JSON object, not {type(event).__name__}.")
    for name in ("id", "source", "type"):
        if not isinstance(event.get(name), str) or not event[name]:
            raise InvalidInput(f"A CloudEvent needs the attribute {name!r}, as text.")
    if not event["type"].startswith(PREFIX):
        raise InvalidInput(f"A work service sends types that begin with {PREFIX!r}, not {event['type']!r}.")
    data, time = _parsed(event.get("data")), None
    with suppress(InvalidInput):
        time = instant_us(event.get("time"))  # type: ignore[arg-type]
    result = Result(
        id=event["id"], source=event["source"], type=event["type"], time=time,
        tenant=event.get("tenancyid"), data=data,
    )  # fmt: skip
    if fault := _fault(data):
        result["fault"] = fault
        return result
    resolution = _parsed(data.get("resolution"))
    reason = data.get("detail") or data.get("rationale") or (isinstance(resolution, str) and resolution)
    result["caller_ref"], result["resolution"] = data["callerRef"], resolution
    result["by"] = next((name for key in _ACTORS if (name := (data.get(key) or "").strip())), None)
    result["outcome"] = data.get("outcome") or None
    result["reason"] = reason[:TEXT_CHARACTERS] if reason else None
    return result


def _fault(data: Json) -> str | None:
    if not isinstance(data, dict):
        return "Its data is not a JSON object."
    if wrong := [name for name in _TEXTS if not isinstance(data.get(name), str | None)]:
        return f"Its {wrong[0]} is not text."
    if long := [name for name in _ACTORS if len(data.get(name) or "") > TEXT_CHARACTERS]:
        return f"Its {long[0]} is longer than {TEXT_CHARACTERS:,} characters."
    if not _CALLER_REF.fullmatch(data.get("callerRef") or ""):
        return "Its callerRef is neither case:UUID/pi:ID nor case:UUID/gate:NUMBER."
    return None


def _gate_payload(task: Task, gate: JsonObject, routing: JsonObject) -> JsonObject:
    payload = {"description": task.title, "actionType": gate["action"]}
    payload["reversible"] = routing.get("reversible", False)
    return payload | _set_only(
        {"context": routing["parameters"], "output": gate["when"] == "after" and task.shown}
    )


def _parsed(value: Json) -> Json:
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(value) if isinstance(value, str) else value
    return value


def _encoded(value: Json) -> str | None:
    return orjson.dumps(json_form(value)).decode() if value else None


def _set_only(fields: JsonObject) -> JsonObject:
    return {name: value for name, value in fields.items() if value}
