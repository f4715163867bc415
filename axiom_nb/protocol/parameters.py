"""A query's parameters, in a form that can travel to the host and keep their types."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from axiom_nb.model.data.plain import to_plain
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.limits import DEFAULT_LIMITS
from axiom_nb.model.values import Json

# For each type that JSON lacks: how to write and read it. A datetime is a date too, so it comes first.
_FORMS: dict[type, tuple[Callable[[Any], Json], Callable[[Json], object]]] = {
    datetime: (datetime.isoformat, datetime.fromisoformat),
    date: (date.isoformat, date.fromisoformat),
    time: (time.isoformat, time.fromisoformat),
    timedelta: (timedelta.total_seconds, lambda seconds: timedelta(seconds=seconds)),
    Decimal: (str, Decimal),
    float: (float.hex, float.fromhex),
    bytes: (bytes.hex, bytes.fromhex),
    list: (lambda items: [_pack(item) for item in items], lambda items: [_unpack(item) for item in items]),
}
_READERS = {kind.__name__: read for kind, (_, read) in _FORMS.items()}


def packed(params: Sequence[Any] | Mapping[str, Any] | None) -> Json:
    if isinstance(params, Mapping):
        return {name: _pack(value) for name, value in params.items()}
    if isinstance(params, list | tuple):
        return [_pack(value) for value in params]
    if params is not None:
        raise InvalidInput(f"params is a list for ? marks or a dict for $names, not {params!r}.")
    return None


def unpacked(params: Json) -> Any:
    if isinstance(params, dict):
        return {name: _unpack(value) for name, value in params.items()}
    return params and [_unpack(value) for value in params]


def _pack(value: object) -> Json:
    for kind, (write, _) in _FORMS.items():
        if isinstance(value, kind):
            return [kind.__name__, write(value)]
    return [None, to_plain(value, "A query's parameter", DEFAULT_LIMITS)]


def _unpack(pair: Json) -> object:
    return _READERS[pair[0]](pair[1]) if pair[0] else pair[1]
