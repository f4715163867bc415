"""What each operator does to its operands."""

import math
import operator
from collections.abc import Callable, Hashable, Mapping
from numbers import Real

from axiom_nb.expressions.coercion import (
    LISTS,
    as_key,
    described,
    in_range,
    to_boolean,
    to_integer,
    to_number,
    to_text,
)
from axiom_nb.expressions.scope import CHARACTERS_PER_STEP, Fault, MathClass, Scope, Value

Binary = Callable[[Scope, Value, Value], Value]

_MATH_CONSTANTS = {"PI": math.pi, "E": math.e}


def look_up(scope: Scope, base: Value, key: Value) -> Value:
    """Both `base.key` and `base[key]`."""
    if base is None or key is None:
        return None
    if isinstance(base, LISTS):
        if isinstance(key, str) and key.isidentifier():
            raise Fault(f"a list has no property {key[:40]!r}; use an index, or a method such as size()")
        return base[position] if 0 <= (position := to_integer(key)) < len(base) else None
    name = to_text(scope, key) if type(key) is not str or len(key) > CHARACTERS_PER_STEP else key
    if isinstance(base, Mapping):
        return base.get(name)
    if isinstance(base, MathClass) and name in _MATH_CONSTANTS:
        return _MATH_CONSTANTS[name]
    raise Fault(f"{described(base)} has no property {name[:40]!r}")


def identity(scope: Scope, value: Value) -> Hashable:
    """Equal for values that are the same without coercion, as Java's `equals` has it; but 1 is 1.0."""
    if isinstance(value, str):
        scope.spend_text(len(value))
        return value
    scope.spend(1)
    if value is None or isinstance(value, int | float):
        # The number is kept as text, whose hash is salted, and in which true is not 1.
        return (int, as_key(value))
    scope.spend(3)
    if isinstance(value, LISTS):
        return tuple([identity(scope, item) for item in value])
    if isinstance(value, Mapping):
        return frozenset([(key, identity(scope, item)) for key, item in value.items()])
    return value  # type: ignore[no-any-return]


def distinct(scope: Scope, items: list[Value]) -> list[Value]:
    first: dict[Hashable, Value] = {}
    for item in items:
        first.setdefault(identity(scope, item), item)
    return list(first.values())


def compare(scope: Scope, left: Value, right: Value) -> int:
    """Negative, zero or positive."""
    if _is_number(left) or _is_number(right):
        left, right = to_number(left), to_number(right)
    elif isinstance(left, str) or isinstance(right, str):
        left, right = to_text(scope, left), to_text(scope, right)
    elif not (isinstance(left, bool) and isinstance(right, bool)):
        raise Fault(f"{described(left)} and {described(right)} have no order")
    return int(left > right) - int(left < right)


def _is_number(value: Value) -> bool:
    kind = type(value)
    return kind is int or kind is float or (kind is not str and kind is not bool and isinstance(value, Real))


def _equal(scope: Scope, left: Value, right: Value) -> bool:
    if type(left) is str and type(right) is str and len(right) <= CHARACTERS_PER_STEP:
        return left == right
    if left is None or right is None:
        return left is right
    if _is_number(left) or _is_number(right):
        return to_number(left) == to_number(right)
    if isinstance(left, bool) or isinstance(right, bool):
        return to_boolean(left) == to_boolean(right)
    return identity(scope, left) == identity(scope, right)


def _ordering(holds: Callable[[int, int], bool]) -> Binary:
    def apply(scope: Scope, left: Value, right: Value) -> bool:
        if left is None or right is None:
            return left is right and holds(0, 0)
        return holds(compare(scope, left, right), 0)

    return apply


def _arithmetic(calculate: Callable[[float, float], float]) -> Binary:
    return lambda scope, left, right: in_range(calculate(to_number(left), to_number(right)))


def _remainder(left: float, right: float) -> float:
    """Takes the sign of the dividend, as in Java."""
    return abs(left) % abs(right) * (-1 if left < 0 else 1)


def _is_empty(value: Value) -> bool:
    return value is None or (isinstance(value, str | list | tuple | Mapping) and not value)


BINARY: dict[str, Binary] = {
    spelling: apply
    for spellings, apply in {
        "== eq": _equal,
        "!= ne": lambda scope, left, right: not _equal(scope, left, right),
        "< lt": _ordering(operator.lt),
        "> gt": _ordering(operator.gt),
        "<= le": _ordering(operator.le),
        ">= ge": _ordering(operator.ge),
        "+=": lambda scope, left, right: to_text(scope, left) + to_text(scope, right),
        "+": _arithmetic(operator.add),
        "-": _arithmetic(operator.sub),
        "*": _arithmetic(operator.mul),
        "/ div": _arithmetic(operator.truediv),
        "% mod": _arithmetic(_remainder),
    }.items()
    for spelling in spellings.split()
}

UNARY: dict[str, Callable[[Value], Value]] = {
    "-": lambda value: in_range(-to_number(value)),
    **dict.fromkeys(["!", "not"], lambda value: not to_boolean(value)),
    "empty": _is_empty,
}
