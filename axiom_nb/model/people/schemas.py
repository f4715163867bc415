"""Checks an answer against its form's JSON Schema. That can be slow, so the writer never does it."""

import reprlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

import regex
from jsonschema import Draft202012Validator, ValidationError, validators
from pydantic_core import SchemaError, SchemaValidator, core_schema
from referencing import Registry

from axiom_nb.model.logs import clipped
from axiom_nb.model.values import Json, JsonObject

_PATTERN_S = 2
_FAULT_BYTES = 1000
_MOST_FAULTS = 100

_TYPES = {
    "string": "text",
    "number": "a number",
    "integer": "a whole number",
    "boolean": "true or false",
    "array": "a list",
    "object": "an object",
}
_LIMITS = {
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be more than {}",
    "exclusiveMaximum": "must be less than {}",
    "multipleOf": "must be a multiple of {}",
    "minLength": "must have at least {} character{s}",
    "maxLength": "must have at most {} character{s}",
    "minItems": "must have at least {} item{s}",
    "maxItems": "must have at most {} item{s}",
    "uniqueItems": "must not have the same item twice",
}
_FORMATS: dict[str, tuple[core_schema.CoreSchema, str]] = {
    "date": (core_schema.date_schema(), "a date such as 2026-01-31"),
    "time": (core_schema.time_schema(), "a time such as 14:30"),
    "date-time": (core_schema.datetime_schema(), "a date and time such as 2026-01-31T14:30Z"),
    "local-date-time": (
        core_schema.datetime_schema(tz_constraint="naive"),
        "a date and time with no time zone, such as 2026-01-31T14:30",
    ),
    "duration": (core_schema.timedelta_schema(), "a duration such as 02:30:00 or P3D"),
    "uuid": (core_schema.uuid_schema(), "a UUID"),
    "uri": (core_schema.url_schema(), "an address such as https://example.org"),
}

_Errors = Iterator[ValidationError]
# The keys and positions that lead to a part of an answer.
Path = Sequence[str | int]


def schema_faults(answers: JsonObject, schema: JsonObject) -> dict[str, str]:
    """What is wrong with each field that does not fit, with one line for each fault."""
    given = {name: value for name, value in answers.items() if value is not None}
    found: list[tuple[Path, str]] = []
    for error in _Validator(schema, registry=Registry()).iter_errors(given):
        found += _described(error) if error.path else []
        # The next item of a list may take as long again.
        if error.cause or len(found) >= _MOST_FAULTS:
            break
    return by_field(found)


def by_field(faults: Iterable[tuple[Path, str]]) -> dict[str, str]:
    """A fault inside a field begins with the way to it, as in "item 2: amount: is required"."""
    lines: dict[str, list[str]] = {}
    for (field, *inside), cause in faults:
        way = [f"item {key + 1}" if isinstance(key, int) else key for key in inside]
        lines.setdefault(str(field), []).append(clipped(": ".join([*way, cause]), _FAULT_BYTES))
    return {field: "\n".join(dict.fromkeys(each)) for field, each in lines.items()}


def _described(error: ValidationError) -> list[tuple[Path, str]]:
    path, rule, value = list(error.absolute_path), error.validator, error.instance
    limit: Any = error.validator_value
    # Of a union's alternatives, the first one that takes this type of value says the most.
    if error.context:
        wrong_type = {
            e.relative_schema_path[0] for e in error.context if e.validator == "type" and not e.path
        }
        alternatives = [each.relative_schema_path[0] for each in error.context]
        chosen = next((each for each in alternatives if each not in wrong_type), alternatives[0])
        causes = (each for each in error.context if each.relative_schema_path[0] == chosen)
        return [fault for cause in causes for fault in _described(cause)]
    if rule == "required" and isinstance(value, dict):
        return [([*path, name], "is required") for name in limit if name not in value]
    if rule == "type" and str(limit) in _TYPES:
        return [(path, f"must be {_TYPES[limit]}, not {reprlib.repr(value)}")]
    if rule == "enum":
        return [(path, f"must be one of {', '.join(map(repr, limit))}, not {reprlib.repr(value)}")]
    if rule in _LIMITS:
        return [(path, _LIMITS[str(rule)].format(limit, s="" if limit == 1 else "s"))]
    return [(path, error.message)]


def _format(validator: Any, name: str, value: Json, schema: JsonObject) -> _Errors:
    """Pydantic reads the answer later, so its own parsers decide what is valid."""
    if name in _FORMATS and isinstance(value, str):
        parser, example = _FORMATS[name]
        if not SchemaValidator(parser).isinstance_python(value):
            yield ValidationError(f"must be {example}, not {reprlib.repr(value)}")


@lru_cache(maxsize=256)
def _searcher(pattern: str) -> Callable[[str], object]:
    """Python's `re` can take for ever, and holds up every other thread meanwhile.

    Pydantic's own engine takes linear time. A model can ask for Python's, to have look-arounds.
    """
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern)).isinstance_python
    except SchemaError:
        return partial(regex.compile(pattern).search, timeout=_PATTERN_S, concurrent=True)


def _with_patterns(check: Callable[..., _Errors]) -> Callable[..., _Errors]:
    def checked(*args: Any) -> _Errors:
        try:
            yield from check(*args)
        except TimeoutError as error:
            yield ValidationError(f"it could not be matched to its pattern in {_PATTERN_S} s", cause=error)
        except regex.error as error:
            yield ValidationError(f"its pattern is not valid ({error})", cause=error)

    return checked


def _pattern(validator: Any, pattern: str, value: Json, schema: JsonObject) -> _Errors:
    if isinstance(value, str) and not _searcher(pattern)(value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, parts: JsonObject, value: Json, schema: JsonObject) -> _Errors:
    for pattern, part in parts.items() if isinstance(value, dict) else ():
        for key in filter(_searcher(pattern), value):
            yield from validator.descend(value[key], part, path=key)


def _additional_properties(validator: Any, part: Json, value: Json, schema: JsonObject) -> _Errors:
    if isinstance(value, dict):
        searchers = [_searcher(pattern) for pattern in schema.get("patternProperties", ())]
        others = {key: item for key, item in value.items() if not any(found(key) for found in searchers)}
        named = {"properties": schema.get("properties", {})}
        yield from Draft202012Validator.VALIDATORS["additionalProperties"](validator, part, others, named)


_Validator = validators.extend(
    Draft202012Validator,
    {
        "format": _format,
        "pattern": _with_patterns(_pattern),
        "patternProperties": _with_patterns(_pattern_properties),
        "additionalProperties": _with_patterns(_additional_properties),
    },
)
