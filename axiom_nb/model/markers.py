"""How values that JSON lacks stand in stored JSON.

A *marker* is an object with the key `$axiom`. One kind names a file in the home, such as a table. The other
is a *wrapper*, which holds a value's JSON form and says how to get the value itself back:

    {"$axiom": "exact", "type": "date", "json": "2026-01-02", "$axiom-end": 0}

A container that holds a wrapper is wrapped too, unless it is a whole result, input or context.
A wrapper's keys come in that order, and all before `json` are text. So SQL can unwrap with a pattern.
"""

import re
from typing import Any

import orjson

from axiom_nb.model.values import Json, JsonObject

MARKER = "$axiom"
# Most values have no marker, which a search of their text shows at once.
MARKER_TEXT = MARKER.encode()
WRAPPER = "exact"
_END = "$axiom-end"
_OBJECT = re.compile(rb'"\$axiom":"exact","type":"(?:array|object)"')


def wrap(type: str, json: Json, **details: str) -> JsonObject:
    return {MARKER: WRAPPER, "type": type, **details, "json": json, _END: 0}


def opaque(description: str, files: list[JsonObject] | None = None) -> JsonObject:
    """The JSON form of an object that has no other. `files` has the markers of the files inside it."""
    return {MARKER: "object", "description": description, **({"files": files} if files else {})}


def is_opaque(form: Json) -> bool:
    return isinstance(form, dict) and form.get(MARKER) == "object" and "description" in form


def is_wrapper(value: Any) -> bool:
    return type(value) is dict and _END in value and value.get(MARKER) == WRAPPER and "json" in value


def holds_object(value: Json) -> bool:
    """Whether there is an array or a pickled object anywhere in it."""
    return isinstance(value, dict | list) and _OBJECT.search(orjson.dumps(value)) is not None


def unwrapped(value: Json) -> Json:
    """Without its own wrapper. Its parts keep theirs."""
    while is_wrapper(value):
        value = value["json"]
    return value


def json_form(value: Json) -> Json:
    """Without any wrapper: the value as SQL, expressions and views have it."""
    if isinstance(value := unwrapped(value), dict):
        return {key: json_form(item) for key, item in value.items()}
    return [json_form(item) for item in value] if isinstance(value, list) else value


def as_mapping(value: Json, name: str) -> JsonObject:
    """The keys that a result adds to a context. What is no mapping, such as a table, goes under `name`."""
    if type(value) is dict and MARKER not in value:
        return value
    fields = unwrapped(value)
    return fields if isinstance(fields, dict) and MARKER not in fields else {name: value}
