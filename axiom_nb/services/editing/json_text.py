"""Reads JSON and numbers that a user has typed."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import orjson

from axiom_nb.graph.node_types.labels import with_labels
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.limits import Limits
from axiom_nb.model.values import Json, JsonObject


def read_json(what: str, text: str, limits: Limits) -> Json:
    if len(text) > limits.context_bytes:
        raise limits.exceeded("context_bytes", f"{what} is {len(text):,} characters")
    try:
        return orjson.loads(text.removeprefix("\ufeff"))
    except orjson.JSONDecodeError as error:
        raise InvalidInput(
            f"{what} is not JSON: {error.msg}, at line {error.lineno}, column {error.colno}."
        ) from None


def read_object(what: str, text: str, limits: Limits, example: str = '{"limit": 10}') -> JsonObject:
    """Blank text is an empty object."""
    if not isinstance(value := read_json(what, text.strip() or "{}", limits), dict):
        raise InvalidInput(f"{what} must be a JSON object of names and values, such as {example}.")
    return value


def whole_number(label: str, text: str) -> int | None:
    """Reads the box with that label, which may be empty."""
    if not (digits := text.strip()):
        return None
    if not re.fullmatch("[1-9][0-9]{0,8}", digits):
        raise InvalidInput(f"“{label}” takes a whole number above zero, not {text!r}.")
    return int(digits)


@contextmanager
def refused_in_form_words() -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(with_labels(str(error))) from None
