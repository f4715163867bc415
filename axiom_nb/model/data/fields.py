"""Fields: the declared inputs and outputs of a node or an action, and the rows of a form."""

import math
from collections.abc import Mapping, Sequence
from typing import Required, TypedDict

import orjson

from axiom_nb.model.data.markers import is_null
from axiom_nb.model.errors import InvalidAnswer
from axiom_nb.model.values import Json, JsonObject


class Field(TypedDict, total=False):
    """Flow's field, as its JSON has it. Forms written in Python may also use the type `integer`."""

    name: Required[str]
    type: str | None
    required: bool | None
    contextKey: str | None
    label: str | None
    description: str | None
    widget: str | None
    defaultValue: Json
    options: list[JsonObject] | None
    # Set on a function's parameters that follow `*args`.
    keywordOnly: bool


def renamed(values: JsonObject, fields: Sequence[Field]) -> JsonObject:
    """`values` under their context keys. Undeclared ones keep their names."""
    if not fields:
        return values
    keys = {field["name"]: key for field in fields if (key := field.get("contextKey")) and key.strip()}
    return {keys.get(name, name): value for name, value in values.items()} if keys else values


def missing(values: JsonObject, fields: Sequence[Field]) -> list[str]:
    """The required fields that are absent or null."""
    return [field["name"] for field in fields if field.get("required") and is_null(values.get(field["name"]))]


def checked_answers(answers: Json, form: Sequence[Field], only_these: bool) -> JsonObject:
    """The answers converted to the form's types, with defaults filled in. The error names each bad field."""
    if not isinstance(answers, Mapping):
        names = ", ".join(field["name"] for field in form) or "none"
        raise InvalidAnswer(f"An answer maps field names ({names}) to values; {answers!r} does not.")
    checked, faults = dict(answers), {}
    for field in form:
        name = field["name"]
        try:
            value = _converted(checked.get(name), field)
        except ValueError as fault:
            faults[name] = str(fault)
        else:
            if value is not None or name in checked:
                checked[name] = value
    if only_these:
        declared = [field["name"] for field in form]
        stray = f"is not in the form, which has {', '.join(declared)}"
        faults |= {name: stray for name in answers if name not in declared}
    if faults:
        causes = "; ".join(f"{name!r} {fault}" for name, fault in faults.items())
        raise InvalidAnswer(f"The answer was refused and the task is still open: {causes}.", faults)
    return checked


def refused_by_schema(faults: dict[str, str]) -> InvalidAnswer:
    causes = "; ".join(f"{name!r}: {fault}" for name, fault in faults.items())
    return InvalidAnswer(f"The answer was refused and the task is still open: {causes}.", faults)


def _converted(value: Json, field: Field) -> Json:
    kind = field.get("type") or "string"
    blank = isinstance(value, str) and not value.strip()
    if value is None or (blank and (kind != "string" or field.get("required") or field.get("options"))):
        value = field.get("defaultValue")
    if value is None:
        if field.get("required"):
            raise ValueError("is required")
        return None
    if kind in _CONVERTERS:
        value = _CONVERTERS[kind](value)
    choices = [option.get("value") for option in field.get("options") or ()]
    if choices and value not in choices and str(value) not in choices:
        raise ValueError(f"must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def _text(value: Json) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError(f"must be text, not {value!r}")
    return str(value)


def _number(value: Json) -> float:
    number = _parsed(value)
    if isinstance(number, bool) or not isinstance(number, int | float) or not math.isfinite(number):
        raise ValueError(f"must be a number, not {value!r}")
    return number


def _integer(value: Json) -> int:
    if (number := _number(value)) != int(number) or abs(number) >= 2**63:
        raise ValueError(f"must be a whole number, not {value!r}")
    return int(number)


def _boolean(value: Json) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "yes", "false", "no"):
        raise ValueError(f"must be true or false, not {value!r}")
    return word in ("true", "yes")


def _object(value: Json) -> Json:
    if not isinstance(parsed := _parsed(value), dict | list):
        raise ValueError(f"must be a JSON object or list, not {value!r}")
    return parsed


def _list(value: Json) -> Json:
    if not isinstance(parsed := _parsed(value), list):
        raise ValueError(f'must be a list, such as ["a", "b"], not {value!r}')
    return parsed


def _parsed(value: Json) -> Json:
    """Forms and command lines give text for every type."""
    try:
        return orjson.loads(value) if isinstance(value, str) else value
    except orjson.JSONDecodeError:
        return value


_CONVERTERS = {
    "string": _text,
    "number": _number,
    "integer": _integer,
    "boolean": _boolean,
    "object": _object,
    "array": _list,
}
