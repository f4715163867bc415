"""How a value is read as a number, a boolean, text or plain JSON."""

import math
import re
from collections.abc import Mapping
from numbers import Integral, Real

import orjson

from axiom_nb.expressions.scope import Fault, Lambda, Scope, Transient, Value
from axiom_nb.model.data.markers import MARKER, is_opaque, json_form
from axiom_nb.model.values import Json, nested_deeper_than

LISTS = (list, tuple)

_WHOLE = re.compile(r"[-+]?[0-9]{1,20}")
_DECIMAL = re.compile(r"[-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?")
_LONGEST_NUMBER = 400


class StoredObject:
    """An array or an object with no JSON form. It is not null, and as text it is its description."""

    def __init__(self, description: str) -> None:
        self.description = description


def readable(value: Value) -> Value:
    """A stored value, without the wrappers that keep its types."""
    if type(value) is not dict or MARKER not in value:
        return value
    return StoredObject(form["description"]) if is_opaque(form := json_form(value, infinities=True)) else form


def described(value: Value) -> str:
    if isinstance(value, Transient):
        return value.described
    if isinstance(value, StoredObject):
        return f"the stored object {shortened(value.description, 60)}, which only an action can read,"
    if isinstance(value, str):
        return f"the text {shortened(value, 40)!r}"
    if value is None or isinstance(value, bool):
        return as_text(value) or "null"
    if isinstance(value, int | float):
        return f"the number {value}"
    if isinstance(value, Mapping):
        return "a map"
    return "a list" if isinstance(value, LISTS) else f"a {type(value).__name__}"


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length] + "…"


def in_range(number: float) -> float:
    """The number, if JSON can hold it."""
    if not (-(2**63) <= number < 2**64 if isinstance(number, int) else math.isfinite(number)):
        raise Fault("a number is out of range")
    return number


def to_number(value: Value) -> float:
    if type(value) is int or type(value) is float:
        return value
    if value is None:
        return 0
    if isinstance(value, str) and len(value) <= _LONGEST_NUMBER:
        if not value or _WHOLE.fullmatch(value):
            return int(value or 0)
        if _DECIMAL.fullmatch(value):
            return in_range(float(value))
    elif isinstance(value, Real) and not isinstance(value, bool):
        return int(value) if isinstance(value, Integral) else float(value)
    raise Fault(f"{described(value)} is not a number")


def to_integer(value: Value) -> int:
    return int(to_number(value))


def to_boolean(value: Value) -> bool:
    if value is True or value is False or value is None:
        return value is True
    if isinstance(value, str):
        return len(value) == 4 and value.lower() == "true"
    raise Fault(f"{described(value)} is not true or false")


def to_lambda(value: Value) -> Lambda:
    if not isinstance(value, Lambda):
        raise Fault(f"{described(value)} is not a lambda")
    return value


def to_text(scope: Scope, value: Value) -> str:
    value = value.description if type(value) is StoredObject else value
    text = value if type(value) is str else as_text(json_form(to_json(scope, value)))
    scope.spend_text(len(text))
    return text


def as_text(value: Json) -> str:
    """A value as text: null is empty, booleans are lower case, lists and maps are JSON."""
    if isinstance(value, str):
        return value
    return "" if value is None else orjson.dumps(value, default=_unwrapped).decode()


def as_key(value: Json) -> str | None:
    """A correlation key, in which 7, 7.0 and "7" agree. Null is no key."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, dict | list):
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()
    return None if value is None else as_text(value)


def to_json(scope: Scope, value: Value) -> Json:
    """A private, plain copy."""
    if type(value) is int or type(value) is float:
        return in_range(value)
    # If no step was spent, nothing was built, so the value is no larger than the variables.
    if scope.steps or isinstance(value, Transient):
        _weigh(scope, value)
    try:
        text = orjson.dumps(value, default=_unwrapped, option=orjson.OPT_SERIALIZE_NUMPY)
    except orjson.JSONEncodeError as error:
        raise Fault(str(error.__cause__ or "") or f"its value is not JSON ({error})") from None
    scope.spend_text(len(text))
    plain, depth = orjson.loads(text), scope.limits.json_depth
    if text.count(b"[") + text.count(b"{") > depth and nested_deeper_than(plain, depth):
        raise Fault(f"its value is nested more deeply than json_depth = {depth}")
    return plain


def _weigh(scope: Scope, value: Value) -> None:
    """Charges the budget for a value as it will be written out. A shared part counts each time it appears."""
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            scope.spend_text(len(item))
        elif isinstance(item, LISTS):
            scope.spend(len(item))
            pending += item
        elif item is None or isinstance(item, int | float):
            continue
        elif isinstance(item, Mapping):
            scope.spend(len(item))
            pending += [*item, *item.values()]
        elif isinstance(item, Transient):
            raise Fault(f"{item.described} is not data")


def _unwrapped(value: object) -> Json:
    if isinstance(value, StoredObject):
        raise TypeError(f"it has {described(value)} in it. Pass that by its name alone, as in context.model")
    if not isinstance(value, Mapping):
        raise TypeError
    return dict(value)
