"""The fixed table of methods, with Java's names and meanings. Nothing else can be called on a value."""

import math
from collections.abc import Callable, Mapping
from functools import cmp_to_key, reduce

from axiom_nb.expressions import patterns
from axiom_nb.expressions.coercion import (
    LISTS,
    described,
    in_range,
    to_boolean,
    to_integer,
    to_lambda,
    to_number,
    to_text,
)
from axiom_nb.expressions.operators import compare, distinct, identity, look_up
from axiom_nb.expressions.scope import Fault, Lambda, MathClass, Maybe, Scope, Stream, Value
from axiom_nb.model.errors import unknown

# Each method is its parameters and a function of the scope, the receiver and the coerced arguments.
# A parameter is a letter: Text, Integer, Number, Lambda or Value; lower case if it may be left out.
Table = dict[str, tuple[str, Callable[..., Value]]]

_COERCIONS: dict[str, Callable[[Scope, Value], Value]] = {
    "T": to_text,
    "I": lambda scope, value: to_integer(value),
    "N": lambda scope, value: to_number(value),
    "L": lambda scope, value: to_lambda(value),
    "V": lambda scope, value: value,
}
_CONTROLS_AND_SPACE = "".join(map(chr, range(33)))


def call_method(scope: Scope, receiver: Value, name: str, arguments: list[Value]) -> Value:
    table = _table(scope, receiver)
    if (method := table.get(name) or _ANY.get(name)) is None:
        known = [*table, *_ANY]
        advice = unknown("method", name, known, f"It has {', '.join(known)}.")
        raise Fault(f"{described(receiver)} cannot do that. {advice}")
    parameters, function = method
    if not (least := sum(map(str.isupper, parameters))) <= len(arguments) <= len(parameters):
        wanted = " or ".join(map(str, range(least, len(parameters) + 1)))
        raise Fault(f"{name}() takes {wanted} argument{'s' * (wanted != '1')}, not {len(arguments)}")
    coerced = [_COERCIONS[p](scope, value) for p, value in zip(parameters.upper(), arguments, strict=False)]
    return function(scope, receiver, *coerced)


def _table(scope: Scope, receiver: Value) -> Table:
    """The receiver's methods. A method of text or of a stream may read all of it, which is charged here."""
    scope.spend(4)
    if isinstance(receiver, str):
        scope.spend_text(len(receiver))
        return _TEXT
    if isinstance(receiver, Stream):
        scope.spend(len(receiver.items))
        return _STREAM
    if isinstance(receiver, Mapping) and not isinstance(receiver, dict):
        # A chain of maps reads all its keys to count them.
        scope.spend_text(len(receiver))
    return next((table for kinds, table in _OTHER_TABLES if isinstance(receiver, kinds)), {})


def _slice(scope: Scope, whole: Value, start: int, end: int | None = None) -> Value:
    end = len(whole) if end is None else end
    if not 0 <= start <= end <= len(whole):
        raise Fault(f"{start} to {end} is outside {described(whole)}, whose length is {len(whole)}")
    if not isinstance(whole, str):
        scope.spend(end - start)
    return whole[start:end]


def _replace(scope: Scope, text: str, old: str, new: str) -> str:
    scope.spend_text(text.count(old) * (len(new) + 4))
    return text.replace(old, new)


def _repeat(scope: Scope, text: str, count: int) -> str:
    scope.spend_text(len(text) * _not_negative(count))
    return text * count


def _last_index(scope: Scope, text: str, part: str) -> int:
    # Unlike find, rfind can take quadratic time.
    found = text[::-1].find(part[::-1])
    return found if found < 0 else len(text) - found - len(part)


def _compare_text(scope: Scope, left: str, right: str) -> int:
    scope.spend(min(len(left), len(right)))
    differences = (ord(a) - ord(b) for a, b in zip(left, right, strict=False) if a != b)
    return next(differences, len(left) - len(right))


def _not_negative(count: int) -> int:
    if count < 0:
        raise Fault(f"the count {count} is negative")
    return count


def _position(scope: Scope, items: Value, wanted: Value) -> int:
    key = identity(scope, wanted)
    return next((n for n, item in enumerate(items) if identity(scope, item) == key), -1)


def _contains_all(scope: Scope, items: Value, wanted: Value) -> bool:
    present = {identity(scope, item) for item in items}
    return all(identity(scope, item) in present for item in _listed(scope, wanted))


def _listed(scope: Scope, items: Value) -> list[Value]:
    if not isinstance(items, LISTS):
        raise Fault(f"{described(items)} is not a list")
    scope.spend(len(items))
    return list(items)


def _flat_map(scope: Scope, stream: Stream, expand: Lambda) -> Stream:
    parts = (part.items if isinstance(part, Stream) else part for part in map(expand, stream.items))
    return Stream([item for part in parts for item in _listed(scope, part)])


def _order(scope: Scope, comparator: Lambda | None) -> Callable[[Value], Value]:
    def compared(left: Value, right: Value) -> Value:
        scope.spend(1)
        return to_number(comparator(left, right)) if comparator else compare(scope, left, right)

    return cmp_to_key(compared)


def _reduce(scope: Scope, stream: Stream, *arguments: Value) -> Value:
    *seed, combine = arguments
    if seed:
        return reduce(to_lambda(combine), stream.items, seed[0])
    return Maybe(reduce(to_lambda(combine), stream.items) if stream.items else None)


def _sum(scope: Scope, stream: Stream) -> float:
    return in_range(sum(map(to_number, stream.items)))


def _present(scope: Scope, maybe: Maybe) -> Value:
    if maybe.value is None:
        raise Fault("get() found no value; use orElse(…)")
    return maybe.value


def _math(parameters: str, function: Callable[..., float]) -> tuple[str, Callable[..., Value]]:
    return parameters, lambda scope, _, *numbers: in_range(function(*numbers))


_ANY: Table = {
    "equals": ("V", lambda scope, value, other: identity(scope, value) == identity(scope, other)),
    "toString": ("", to_text),
}
_TEXT: Table = {
    "length": ("", lambda _, text: len(text)),
    "isEmpty": ("", lambda _, text: not text),
    "isBlank": ("", lambda _, text: not text.strip()),
    "contains": ("T", lambda _, text, part: part in text),
    "startsWith": ("Ti", lambda _, text, part, start=0: start >= 0 and text.startswith(part, start)),
    "endsWith": ("T", lambda _, text, part: text.endswith(part)),
    "indexOf": ("Ti", lambda _, text, part, start=0: text.find(part, max(start, 0))),
    "lastIndexOf": ("T", _last_index),
    "equalsIgnoreCase": ("T", lambda _, text, other: text.lower() == other.lower()),
    "compareTo": ("T", _compare_text),
    "toLowerCase": ("", lambda _, text: text.lower()),
    "toUpperCase": ("", lambda _, text: text.upper()),
    "trim": ("", lambda _, text: text.strip(_CONTROLS_AND_SPACE)),
    "strip": ("", lambda _, text: text.strip()),
    "stripLeading": ("", lambda _, text: text.lstrip()),
    "stripTrailing": ("", lambda _, text: text.rstrip()),
    "substring": ("Ii", _slice),
    "charAt": ("I", lambda scope, text, position: _slice(scope, text, position, position + 1)),
    "concat": ("T", lambda _, text, more: text + more),
    "repeat": ("I", _repeat),
    "replace": ("TT", _replace),
    "matches": ("T", patterns.matches),
    "replaceAll": ("TT", patterns.replace),
    "replaceFirst": ("TT", lambda scope, text, old, new: patterns.replace(scope, text, old, new, 1)),
    "split": ("Ti", patterns.split),
}
_SIZED: Table = {
    "size": ("", lambda _, items: len(items)),
    "isEmpty": ("", lambda _, items: not items),
    "get": ("V", look_up),
}
_LIST: Table = {
    **_SIZED,
    "contains": ("V", lambda scope, items, item: _position(scope, items, item) >= 0),
    "containsAll": ("V", _contains_all),
    "indexOf": ("V", _position),
    "subList": ("II", _slice),
    "stream": ("", lambda scope, items: Stream(_listed(scope, items))),
}
_MAP: Table = {
    **_SIZED,
    "containsKey": ("T", lambda _, entries, key: key in entries),
    "containsValue": ("V", lambda scope, entries, item: _position(scope, entries.values(), item) >= 0),
    "getOrDefault": ("TV", lambda _, entries, key, default: entries.get(key, default)),
    "keySet": ("", lambda scope, entries: _listed(scope, [*entries])),
    "values": ("", lambda scope, entries: _listed(scope, [*entries.values()])),
    "entrySet": ("", lambda s, entries: [{"key": k, "value": v} for k, v in _listed(s, [*entries.items()])]),
}
_STREAM: Table = {
    "filter": ("L", lambda _, stream, test: Stream([x for x in stream.items if to_boolean(test(x))])),
    "map": ("L", lambda _, stream, change: Stream([change(x) for x in stream.items])),
    "flatMap": ("L", _flat_map),
    "distinct": ("", lambda scope, stream: Stream(distinct(scope, stream.items))),
    "sorted": ("l", lambda scope, stream, by=None: Stream(sorted(stream.items, key=_order(scope, by)))),
    "limit": ("I", lambda _, stream, count: Stream(stream.items[: _not_negative(count)])),
    "skip": ("I", lambda _, stream, count: Stream(stream.items[_not_negative(count) :])),
    "substream": ("Ii", lambda _, stream, start, end=None: Stream(stream.items[:end][max(start, 0) :])),
    "anyMatch": ("L", lambda _, stream, test: any(to_boolean(test(x)) for x in stream.items)),
    "allMatch": ("L", lambda _, stream, test: all(to_boolean(test(x)) for x in stream.items)),
    "noneMatch": ("L", lambda _, stream, test: not any(to_boolean(test(x)) for x in stream.items)),
    "count": ("", lambda _, stream: len(stream.items)),
    "sum": ("", _sum),
    "average": ("", lambda s, stream: Maybe(_sum(s, stream) / len(stream.items) if stream.items else None)),
    "min": ("l", lambda s, stream, by=None: Maybe(min(stream.items, key=_order(s, by), default=None))),
    "max": ("l", lambda s, stream, by=None: Maybe(max(stream.items, key=_order(s, by), default=None))),
    "findFirst": ("", lambda _, stream: Maybe(*stream.items[:1])),
    "reduce": ("Vv", _reduce),
    **dict.fromkeys(["toList", "toArray"], ("", lambda _, stream: stream.items)),
}
_MAYBE: Table = {
    "get": ("", _present),
    "orElse": ("V", lambda _, maybe, other: other if maybe.value is None else maybe.value),
    "orElseGet": ("L", lambda _, maybe, supply: supply() if maybe.value is None else maybe.value),
    "isPresent": ("", lambda _, maybe: maybe.value is not None),
    "isEmpty": ("", lambda _, maybe: maybe.value is None),
}
# Jakarta's anyMatch gives an optional, so files written for it say `anyMatch(…).get()`.
_BOOLEAN: Table = {"get": ("", lambda _, truth: truth), "orElse": ("V", lambda _, truth, other: truth)}
_NUMBER: Table = {
    **dict.fromkeys(["intValue", "longValue"], ("", lambda _, number: in_range(int(number)))),
    "doubleValue": ("", lambda _, number: float(number)),
}
_MATH: Table = {
    "abs": _math("N", abs),
    "min": _math("NN", min),
    "max": _math("NN", max),
    "round": _math("N", lambda number: math.floor(number) + int(number % 1 >= 0.5)),
    "floor": _math("N", lambda number: float(math.floor(number))),
    "ceil": _math("N", lambda number: float(math.ceil(number))),
    "signum": _math("N", lambda number: float((number > 0) - (number < 0))),
    "floorDiv": _math("II", lambda left, right: left // right),
    "floorMod": _math("II", lambda left, right: left % right),
    **{name: _math("NN", getattr(math, name)) for name in ["pow", "hypot"]},
    **{
        name: _math("N", getattr(math, name)) for name in ["sqrt", "exp", "log", "log10", "sin", "cos", "tan"]
    },
}
_OTHER_TABLES: list[tuple[type | tuple[type, ...], Table]] = [
    (LISTS, _LIST),
    (Maybe, _MAYBE),
    (MathClass, _MATH),
    (bool, _BOOLEAN),
    ((int, float), _NUMBER),
    (Mapping, _MAP),
]
