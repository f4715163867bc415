"""JSON values: what payloads, inputs, outputs and contexts are made of."""

from typing import Any, Literal, TypeAlias, get_args

import orjson

from axiom_nb.model.errors import UnstorableValue
from axiom_nb.model.limits import Limits

Json: TypeAlias = Any
JsonObject: TypeAlias = dict[str, Any]
# "json" converts what JSON lacks, and warns. "exact" gives back every value as it was.
ValuesMode = Literal["json", "exact"]
VALUES_MODES = list(get_args(ValuesMode))


def checked_size(value: Json, what: str, limits: Limits, limit: str = "value_bytes") -> int:
    """The bytes that a plain JSON value takes. Raises if it is too large or too deep to keep."""
    try:
        text = orjson.dumps(value)
    except orjson.JSONEncodeError as error:
        if nested_deeper_than(value, limits.json_depth):
            raise _too_deep(what, limits) from None
        raise UnstorableValue(f"{what} cannot be stored: {error}.") from None
    if (size := len(text)) > getattr(limits, limit):
        raise limits.exceeded(limit, f"{what} is {size:,} bytes")
    # Counting brackets is far cheaper than walking, and rules out nearly every value.
    depth = limits.json_depth
    if size > depth and text.count(b"[") + text.count(b"{") > depth and nested_deeper_than(value, depth):
        raise _too_deep(what, limits)
    return size


def nested_deeper_than(value: Json, depth: int) -> bool:
    level = [value]
    for _ in range(depth + 1):
        # Keyed by identity, so a value that contains itself cannot multiply.
        containers = {id(item): item for item in level if isinstance(item, dict | list | tuple)}
        if not containers:
            return False
        level = [item for c in containers.values() for item in (c.values() if isinstance(c, dict) else c)]
    return True


def _too_deep(what: str, limits: Limits) -> Exception:
    return limits.exceeded("json_depth", f"{what} is nested too deeply")
