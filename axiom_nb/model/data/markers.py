"""How values that JSON lacks stand in stored JSON.

A *marker* is an object with the key `$axiom`. One kind names a file in the home, such as a table. The other
is a *wrapper*, which holds a value's JSON form and says how to get the value itself back:

    {"$axiom": "exact", "type": "date", "json": "2026-01-02", "$axiom-end": 0}

A container that holds a wrapper is wrapped too, unless it is a whole result, input or context.
A wrapper's keys come in that order, and all before `json` are text. So SQL can unwrap with a pattern.
"""

import math
import re
from typing import Any

import orjson

from axiom_nb.model.values import Json, JsonObject

MARKER = "$axiom"
# Most values have no marker, which a search of their text shows at once. `find` is faster than `in`.
MARKER_TEXT = MARKER.encode()
# Every marker of something that is stored in a file has this in its text.
FILE_TEXT = b'"digest"'
WRAPPER, CONVERTED = "exact", "converted"
_END = "$axiom-end"
_OBJECT = re.compile(rb'"\$axiom":"exact","type":"(?:array|object|custom)"')


def wrap(type: str, json: Json, **details: str) -> JsonObject:
    return {MARKER: WRAPPER, "type": type, **details, "json": json, _END: 0}


def opaque(description: str, files: list[JsonObject] | None = None) -> JsonObject:
    """The JSON form of an object that has no other. `files` has the markers of the files inside it."""
    return {MARKER: "object", "description": description, **({"files": files} if files else {})}


def is_opaque(form: Json) -> bool:
    return isinstance(form, dict) and form.get(MARKER) == "object" and "description" in form


def is_wrapper(value: Any) -> bool:
    return type(value) is dict and _END in value and value.get(MARKER) == WRAPPER and "json" in value


def is_converted(value: Json) -> bool:
    """Whether it is the wrapper in which the mode "json" notes what it has changed."""
    return is_wrapper(value) and value.get("type") == CONVERTED


def is_null(value: Json) -> bool:
    return value is None or (is_converted(value) and value["json"] is None)


def holds_object(value: Json) -> bool:
    """Whether there is an array or a pickled object anywhere in it."""
    return isinstance(value, dict | list) and _OBJECT.search(orjson.dumps(value)) is not None


def unwrapped(value: Json) -> Json:
    """Without its own wrapper. Its parts keep theirs."""
    while is_wrapper(value):
        value = value["json"]
    return value


def json_form(value: Json, infinities: bool = False) -> Json:
    """Without any wrapper: the value as SQL and views have it. Expressions take infinities too."""
    if infinities and is_wrapper(value) and value.get("infinity") in ("+", "-"):
        return math.inf if value["infinity"] == "+" else -math.inf
    if isinstance(value := unwrapped(value), dict):
        return {key: json_form(item, infinities) for key, item in value.items()}
    return [json_form(item, infinities) for item in value] if isinstance(value, list) else value


def part_of(wrapper: JsonObject, key: str | int) -> Json:
    """What stands for one key or position of a wrapped value, with its exact type. None if there is none."""
    form = wrapper["json"]
    if isinstance(form, dict) and MARKER not in form:
        part = form.get(key := str(key))
    elif isinstance(form, list) and type(key) is int and 0 <= key < len(form):
        part = form[key]
    else:
        return None
    if "digest" not in wrapper or is_wrapper(part) or part is None:
        return part
    # Only the file has the part itself, so the reader is told where to find it there.
    details = {name: text for name, text in wrapper.items() if name not in (MARKER, "type", "json", _END)}
    details["part"] = orjson.dumps([*orjson.loads(details.get("part", "[]")), key]).decode()
    return wrap(wrapper["type"], part, **details)


def rewrapped(container: list[Json] | JsonObject) -> Json:
    """A container that the engine has made, wrapped if one of its parts is."""
    parts = container.values() if isinstance(container, dict) else container
    return wrap(type(container).__name__, container) if any(map(is_wrapper, parts)) else container


def as_mapping(value: Json, name: str) -> JsonObject:
    """The keys that a result adds to a context. What is no mapping, such as a table, goes under `name`."""
    if type(value) is dict and MARKER not in value:
        return value
    fields = unwrapped(value)
    return fields if isinstance(fields, dict) and MARKER not in fields else {name: value}
