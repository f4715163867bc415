"""Checks an answer against its form's JSON Schema. The cost has no bound, so the writer never does this."""

from collections.abc import Callable, Iterator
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

_Errors = Iterator[ValidationError]


def schema_faults(answers: JsonObject, schema: JsonObject) -> dict[str, str]:
    """What is wrong with each field that does not fit."""
    given = {name: value for name, value in answers.items() if value is not None}
    faults = {}
    for error in _Validator(schema, registry=Registry()).iter_errors(given):
        if error.path:
            faults[str(error.path[0])] = clipped(error.message, _FAULT_BYTES)
        if error.cause:  # The next item of a list may take as long again.
            break
    return faults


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
        "pattern": _with_patterns(_pattern),
        "patternProperties": _with_patterns(_pattern_properties),
        "additionalProperties": _with_patterns(_additional_properties),
    },
)
