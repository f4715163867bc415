"""Reads CloudEvents from a request in any of the three modes of their HTTP binding."""

import base64
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from email.message import Message
from urllib.parse import unquote_to_bytes

from cloudevents.core.exceptions import CloudEventValidationError
from cloudevents.core.v1.event import REQUIRED_ATTRIBUTES, CloudEvent

from axiom_nb.api.access import is_json, media_type, parsed
from axiom_nb.api.errors import Refused
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.limits import Limits
from axiom_nb.model.values import Json, JsonObject

STRUCTURED, BATCH = "application/cloudevents+json", "application/cloudevents-batch+json"


def read(headers: Mapping[str, str], body: bytes, limits: Limits) -> list[JsonObject]:
    """Each event in its structured form. One that is not valid refuses them all."""
    kind = media_type(headers.get("content-type"))
    if kind == STRUCTURED:
        return [_checked(parsed(body), "The CloudEvent")]
    if kind == BATCH:
        if not isinstance(batch := parsed(body), list):
            raise InvalidInput("A batch of CloudEvents is a JSON array.")
        if len(batch) > limits.request_events:
            raise limits.exceeded("request_events", f"The batch has {len(batch):,} events")
        return [_checked(event, f"CloudEvent {number} of the batch") for number, event in enumerate(batch, 1)]
    if kind.startswith("application/cloudevents") or not any(name.startswith("ce-") for name in headers):
        raise Refused(415, f"Send a CloudEvent with ce-* headers, or as {STRUCTURED} or {BATCH}.")
    return [_checked(_from_binary(headers, body), "The CloudEvent")]


def payload(event: JsonObject) -> Json:
    """Its data. Bytes that are neither JSON nor text stay as they came."""
    if "data_base64" not in event:
        return event.get("data")
    if is_json(event.get("datacontenttype")):
        raise InvalidInput(f"The data of the CloudEvent {event['id']!r} is said to be JSON, and is not.")
    return {"data_base64": event["data_base64"]}


def _from_binary(headers: Mapping[str, str], body: bytes) -> JsonObject:
    # The time stays text here, as it is in the other modes.
    event: JsonObject = {k[3:]: _header_text(k, v) for k, v in headers.items() if k.startswith("ce-")}
    if "data" in event or "data_base64" in event:
        raise InvalidInput("In binary mode a CloudEvent's data is the body, not a header.")
    event["datacontenttype"] = headers.get("content-type")
    return event | {"data_base64": base64.b64encode(body).decode() or None}


def _header_text(name: str, value: str) -> str:
    """The binding asks for a quoted string to be unquoted first, and then for strict percent-decoding."""
    if quoted := re.fullmatch(r'"((?:[^"\\]|\\.)*)"', value):
        value = re.sub(r"\\(.)", r"\1", quoted[1])
    try:
        # The server has read the header's bytes as Latin-1.
        return unquote_to_bytes(value.encode("latin-1")).decode()
    except UnicodeError:
        raise InvalidInput(f"The header {name} is not UTF-8 once it is percent-decoded: {value!r}.") from None


def _checked(given: Json, what: str) -> JsonObject:
    if not isinstance(given, dict):
        raise InvalidInput(f"{what} must be a JSON object, not {type(given).__name__}.")
    event = {name: value for name, value in given.items() if value is not None}
    # The library would make up an id, and a repeat of the event would then not be known for one.
    if missing := [name for name in REQUIRED_ATTRIBUTES if name not in event]:
        raise InvalidInput(f"{what} lacks {', '.join(missing)}.")
    attributes = {name: value for name, value in event.items() if name not in ("data", "data_base64")}
    if "time" in event:
        try:
            # RFC 3339 allows a lower-case "t" and "z", and a leap second. Python allows neither.
            event["time"] = re.sub(r"(T\d\d:\d\d):60(\.\d+)?", r"\1:59.999999", str.upper(event["time"]))
            attributes["time"] = datetime.fromisoformat(event["time"])
        except (ValueError, TypeError):
            raise InvalidInput(f"{what} has the time {given['time']!r}, which is not RFC 3339.") from None
    try:
        CloudEvent(attributes)
    except CloudEventValidationError as error:
        causes = "; ".join(str(faults[0]) for faults in error.errors.values())
        raise InvalidInput(f"{what} is not valid. {causes}.") from None
    return _with_readable_data(event, what) if "data_base64" in event else event


def _with_readable_data(event: JsonObject, what: str) -> JsonObject:
    if "data" in event:
        raise InvalidInput(f"{what} has both data and data_base64.")
    try:
        data = base64.b64decode(event["data_base64"], validate=True)
    except (ValueError, TypeError):
        raise InvalidInput(f"{what} has data_base64 that is not base64.") from None
    header = Message()
    header["content-type"] = event.get("datacontenttype", "application/json")
    kind, charset = media_type(header["content-type"]), header.get_content_charset()
    is_text = charset or kind.startswith("text/") or kind.endswith(("/xml", "+xml"))
    with suppress(UnicodeError, LookupError, Refused):
        if is_json(kind) or is_text:
            event["data"] = parsed(data) if is_json(kind) else data.decode(charset or "utf-8")
            del event["data_base64"]
    return event
