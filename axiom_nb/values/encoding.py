"""From users' values to stored JSON. Their files are on disk in the home when a call here returns."""

import json
import marshal
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import orjson

from axiom_nb.model.data.markers import CONVERTED, MARKER_TEXT, wrap
from axiom_nb.model.data.plain import ONLY_PLAIN
from axiom_nb.model.errors import AxiomError
from axiom_nb.model.home import Home
from axiom_nb.model.values import Json, JsonObject, checked_size
from axiom_nb.values.exact import Exact
from axiom_nb.values.lossy import Lossy

_NOT_PLAIN: Any = object()


def encode(value: object, what: str, home: Home, limit: str = "value_bytes", *, exact: bool = False) -> Json:
    """Encodes a value that is meant to be JSON, such as an event's payload. `exact` keeps its types."""
    if (plain := _if_plain(value, what, home, limit, exact)) is not _NOT_PLAIN:
        return plain
    stored = Exact(what, home, limit).root(value) if exact else Lossy(what, home, limit).plain(value)
    return _within_limit(stored, what, home, limit)


def encode_output(
    value: object,
    what: str,
    home: Home,
    limit: str = "value_bytes",
    *,
    exact: bool,
    first_rules: bool = False,
) -> tuple[Json, str | None]:
    """Returns the stored result of an action or a workflow, and how it will come back changed, if it will."""
    if (plain := _if_plain(value, what, home, limit, exact)) is not _NOT_PLAIN:
        return plain, None
    if exact:
        return _within_limit(Exact(what, home, limit).root(value), what, home, limit), None
    stored = (walk := Lossy(what, home, limit, first_rules=first_rules)).plain(value)
    if walk.nulls and not first_rules:
        stored = _with_nulls(stored, partial(next, iter(walk.nulls), "."))
    return _within_limit(stored, what, home, limit), walk.change


def encode_inputs(
    inputs: Mapping[Any, object],
    what: str,
    home: Home,
    *,
    exact: Callable[[], bool],
    first_rules: bool = False,
) -> JsonObject:
    """Encodes inputs by name. A converted input is marked, so that its receiver can judge the change.

    `exact` is asked only if the mode makes a difference.
    """
    stored: JsonObject = _if_plain(inputs, what, home, "value_bytes", exact=True)
    if stored is not _NOT_PLAIN:
        return stored
    is_exact, stored = not first_rules and exact(), {}
    names = Lossy(what, home, "value_bytes").plain(dict.fromkeys(inputs))
    for name, (key, value) in zip(names, inputs.items(), strict=True):
        if (plain := _if_plain(value, what, home, "value_bytes", is_exact)) is not _NOT_PLAIN:
            stored[name] = plain
        elif is_exact:
            stored[name] = Exact(what, home, "value_bytes", [key]).encode(value)
        else:
            stored[name] = _converted(value, what, home, [key], first_rules)
    checked_size(stored, what, home.limits)
    return stored


def plain_copy(values: list[object], home: Home) -> list[Json] | None:
    """Returns None unless JSON holds all the values unchanged, within the limits of one value."""
    try:
        copy: list[Json] = _if_plain(values, "", home, "value_bytes", exact=True)
    except AxiomError:
        return None
    return None if copy is _NOT_PLAIN else copy


def conversion_warning(what: str, change: str) -> str:
    return f'{what} {change}. With values="exact", values come back unchanged.'


def _converted(value: object, what: str, home: Home, path: Sequence[object], first_rules: bool) -> Json:
    plain = (walk := Lossy(what, home, "value_bytes", path, first_rules)).plain(value)
    if first_rules or not walk.change:
        return plain
    return wrap(CONVERTED, plain, change=walk.change, nulls=walk.nulls)


def _with_nulls(stored: Json, next_null: Callable[[], str]) -> Json:
    """Wraps each key of a result separately, since a graph passes the keys on one by one."""

    def nulls_in(value: Json) -> str:
        if isinstance(value, dict | list):
            return "".join(map(nulls_in, value.values() if isinstance(value, dict) else value))
        return next_null() if value is None else ""

    def wrapped(value: Json) -> Json:
        return wrap(CONVERTED, value, nulls=nulls) if (nulls := nulls_in(value)).strip(".") else value

    return (
        {key: wrapped(item) for key, item in stored.items()} if isinstance(stored, dict) else wrapped(stored)
    )


def _if_plain(value: object, what: str, home: Home, limit: str, exact: bool) -> Json:
    """Copies a value that JSON holds unchanged, in C. Unless `exact`, the value may contain tuples."""
    try:
        text = orjson.dumps(value, option=ONLY_PLAIN)
        # marshal refuses enums and UUIDs, which orjson would convert.
        marshal.dumps(value)  # type: ignore[arg-type]
        if (copy := orjson.loads(text)) != value:
            if exact:
                return _NOT_PLAIN
            json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return _NOT_PLAIN
    if text.find(MARKER_TEXT) >= 0:
        return _NOT_PLAIN
    # Each level of nesting takes two bytes, so a short text needs no further check.
    if (size := len(text)) > 2 * home.limits.json_depth or size > getattr(home.limits, limit):
        checked_size(copy, what, home.limits, limit)
    return copy


def _within_limit(stored: Json, what: str, home: Home, limit: str) -> Json:
    checked_size(stored, what, home.limits, limit)
    return stored
