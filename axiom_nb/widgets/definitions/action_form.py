"""An action type as a form, and back. What JavaScript could alter, such as long integers, travels as text."""

import json

import orjson

from axiom_nb.client import action_types
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.times import SECOND_US
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.widgets.text import as_text

# The stored key of each key of Axiom's JSON. These have a box of their own, and the others share one.
_TEXTS = {
    "description": "description",
    "scriptTemplate": "script",
    "url": "url",
    "method": "method",
    "promptTemplate": "prompt",
    "model": "model",
    "path": "path",
    "python": "interpreter",
}
_OTHERS = {
    key: key
    for key in (
        "labels",
        "environment",
        "concurrency",
        "headers",
        "query",
        "body",
        "engine",
        "price",
        "kernel",
    )
} | {
    "preload": "preload",
    "executor": "executor",
    "resources": "resources",
    "allowedTools": "allowed_tools",
    "maxSteps": "max_steps",
    "maxBudgetUsd": "max_budget_usd",
    "baseUrl": "base_url",
}


def form_of(content: JsonObject) -> JsonObject:
    others = other_settings(content)
    return {
        "executionMode": content.get("mode", "script"),
        "texts": {key: content.get(stored) or "" for key, stored in _TEXTS.items()}
        | {"timeoutSeconds": as_text(_seconds(content.get("timeout_us")) or "")},
        "inputs": [_row(field) for field in content.get("inputs") or ()],
        "outputs": [_row(field) for field in content.get("outputs") or ()],
        "notebook": _notebook_options(content),
        "others": as_text(others, indent=2) if others else "",
    }


def other_settings(content: JsonObject) -> JsonObject:
    """Those that are set, as Axiom's JSON has them."""
    settings = {key: content.get(stored) for key, stored in _OTHERS.items()}
    if retry := content.get("retry"):
        grows = retry["multiplier"] > 1
        settings["retry"] = _set(
            {
                "maxAttempts": retry["max_attempts"],
                "delay": _seconds(retry["delay_us"]),
                "backoff": "exponential" if grows else None,
                "multiplier": retry["multiplier"] if grows else None,
                "maxDelay": _seconds(retry["max_delay_us"]),
                "jitter": retry["jitter"] or None,
            }
        )
    if rate := content.get("rate"):
        settings["rate"] = [rate["count"], _seconds(rate["per_us"])]
    if content.get("on_crash") == "fail":
        settings["onCrash"] = "fail"
    if "path" in content and content["notebook"] is None:
        settings["live"] = True
    # An empty body is not the same as none.
    return _set(settings) | ({} if content.get("body") is None else {"body": content["body"]})


def entry_of(name: str, form: JsonObject, old: JsonObject) -> JsonObject:
    """The catalog's entry. `old` is the content that was edited, and gives what the form does not hold."""
    others = _object(form["others"])
    document = others | {key: text for key, text in form["texts"].items() if text.strip()}
    document |= {"name": name, "executionMode": form["executionMode"]}
    document |= {key: [_field(row) for row in form[key]] for key in ("inputs", "outputs")}
    if form["executionMode"] == "notebook":
        document |= _notebook_settings(form["notebook"])
    if timeout := form["texts"]["timeoutSeconds"].strip():
        try:
            document["timeoutSeconds"] = float(timeout)
        except ValueError:  # It may be a duration, and is refused by name if not.
            document["timeoutSeconds"] = timeout
    entry = action_types.action_document(document, None)
    # The stored `python` is the interpreter of whoever defined it, and is no setting.
    kept = ["python"] if "gate" in others else ["python", "gate"]
    entry["content"] |= {key: old[key] for key in kept if key in old}
    return entry


def _notebook_options(content: JsonObject) -> JsonObject:
    report = content.get("report") or {}
    return {
        "exact": content.get("values") == "exact",
        "fork": content.get("fork", True),
        "report": bool(report),
        "title": report.get("title") or "",
        "to": "\n".join(report.get("to", ())),
        "code": report.get("code", False),
    }


def _notebook_settings(options: JsonObject) -> JsonObject:
    """Defaults are left out, so that they override none of the other settings."""
    addresses = [line for line in options["to"].splitlines() if line.strip()]
    report = {"title": options["title"] or None, "to": addresses, "code": options["code"]}
    return _set(
        {
            "values": "exact" if options["exact"] else None,
            "fork": None if options["fork"] else False,
            "report": report if options["report"] else None,
        }
    )


def _row(field: JsonObject) -> JsonObject:
    shown = {
        "name": field["name"],
        "type": field.get("type") or "any",
        "required": bool(field.get("required")),
    }
    return shown | {"stored": json.dumps(field)}


def _field(row: JsonObject) -> JsonObject:
    stored: JsonObject = json.loads(row["stored"] or '{"name": ""}')
    before = _row(stored)
    return stored | {key: row[key] for key in ("name", "type", "required") if row[key] != before[key]}


def _object(text: str) -> JsonObject:
    try:
        value = orjson.loads(text.strip() or "{}")
    except orjson.JSONDecodeError as error:
        raise InvalidInput(
            f"The other settings are not JSON: {error.msg}, at line {error.lineno}, column {error.colno}."
        ) from None
    if not isinstance(value, dict):
        raise InvalidInput('The other settings are a JSON object, as in {"retry": 3}.')
    return value


def _seconds(microseconds: int | None) -> Json:
    if not microseconds:
        return None
    return microseconds / SECOND_US if microseconds % SECOND_US else microseconds // SECOND_US


def _set(settings: JsonObject) -> JsonObject:
    return {key: value for key, value in settings.items() if value not in (None, [], {})}
