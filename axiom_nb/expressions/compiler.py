"""Turns each rule of the grammar into a closure, as the parser reduces it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from axiom_nb.expressions.coercion import in_range, readable, to_boolean, to_lambda, to_number, to_text
from axiom_nb.expressions.methods import call_method
from axiom_nb.expressions.operators import BINARY, UNARY, distinct, look_up
from axiom_nb.expressions.scope import Code, Fault, Lambda, MathClass, Scope, Value
from axiom_nb.model.data.markers import MARKER, is_wrapper, part_of, rewrapped

_CONSTANTS = {"true": True, "false": False, "null": None, "Math": MathClass()}
_OPERATOR_WORDS = {"and", "or", "instanceof", *BINARY, *UNARY}
_ESCAPE = re.compile(r"""\\([\\'"])""")


class BadToken(Exception):
    """A token that the grammar admits and the language does not. `args` are the cause and its offset."""


@dataclass(frozen=True)
class Node:
    # `Code`; or for a suffix, a function of the scope and the value before it.
    code: Callable[..., Value]
    size: int = 1
    depth: int = 0
    free: frozenset[str] = frozenset()
    assigned: frozenset[str] = frozenset()
    # Works like `code`, but leaves the wrapper on a stored value that it only selects or collects.
    carry: Callable[..., Value] | None = None

    @property
    def carried(self) -> Callable[..., Value]:
        return self.carry or self.code


def _node(code: Callable[..., Value], parts: Sequence[Node], *, nests: bool = False) -> Node:
    """A node made of `parts`, which are evaluated in that order."""
    free: set[str] = set()
    assigned: set[str] = set()
    for part in parts:
        free |= part.free - assigned
        assigned |= part.assigned
    depth = max((part.depth for part in parts), default=0) + nests
    return Node(code, 1 + sum(part.size for part in parts), depth, frozenset(free), frozenset(assigned))


def _constant(value: Value) -> Node:
    return Node(lambda scope: value)


def _values(parts: Sequence[Node]) -> Callable[[Scope], list[Value]]:
    codes = [part.code for part in parts]

    def run(scope: Scope) -> list[Value]:
        scope.spend(len(codes))
        return [code(scope) for code in codes]

    return run


def _carrying(build: Callable[[Any, list[Node]], Node]) -> Callable[[Any, list[Node]], Node]:
    """Builds `carry` for a list or a map, whose parts go into it unchanged."""

    def rule(compiler: Any, parts: list[Node]) -> Node:
        gather = build(compiler, [replace(part, code=part.carried) for part in parts]).code
        return replace(build(compiler, parts), carry=lambda scope: rewrapped(gather(scope)))

    return rule


def _choice(parts: list[Node], carry: bool) -> Code:
    *codes, otherwise = (part.carried if carry else part.code for part in parts)
    arms = list(zip((part.code for part in parts[:-1:2]), codes[1::2], strict=True))

    def run(scope: Scope) -> Value:
        for condition, arm in arms:
            if to_boolean(condition(scope)):
                return arm(scope)
        return otherwise(scope)

    return run


def _path(first: Code, *suffixes: Callable[..., Value]) -> Code:
    def run(scope: Scope) -> Value:
        value = first(scope)
        for suffix in suffixes:
            value = suffix(scope, value)
        return value

    return run


def _part(scope: Scope, base: Value, key: Value) -> Value:
    """`base[key]`, with its wrapper."""
    if type(base) is not dict or MARKER not in base:
        return base.get(key) if type(base) is dict and type(key) is str else look_up(scope, base, key)
    part = part_of(base, key) if is_wrapper(base) and type(key) in (str, int) else None
    return look_up(scope, readable(base), key) if part is None else part


def _lazy(parts: list[Node], decisive: bool) -> Node:
    codes = [part.code for part in parts]

    def run(scope: Scope) -> bool:
        for code in codes:
            if to_boolean(code(scope)) is decisive:
                return decisive
        return not decisive

    return _node(run, parts)


class Compiler:
    """Has a method for each rule of grammar.lark, and no state."""

    def sequence(self, parts: list[Node]) -> Node:
        values = _values(parts)
        return _node(lambda scope: values(scope)[-1], parts)

    def assignment(self, parts: list[Any]) -> Node:
        token, value = parts
        name, code = str(token), value.code
        if name in ("context", "event", *_CONSTANTS, *_OPERATOR_WORDS):
            raise BadToken(f"{name!r} cannot be assigned", token.start_pos)

        def run(scope: Scope) -> Value:
            result = code(scope)
            scope.spend(len(scope.variables))
            scope.variables = {**scope.variables, name: result}
            return result

        # The name is not free in the value, since a lambda may call itself.
        return _node(run, [Node(code, assigned=frozenset([name])), value], nests=True)

    def function(self, parts: list[Any]) -> Node:
        token, body = parts
        names = re.findall(r"[^\s(),>-]+", token)
        if reserved := {*_CONSTANTS, *_OPERATOR_WORDS}.intersection(names):
            raise BadToken(f"{min(reserved)!r} cannot be a parameter", token.start_pos)
        code, steps = body.code, body.size + len(names) + 1
        node = _node(lambda scope: Lambda(names, code, steps, scope, scope.arguments), [body], nests=True)
        return replace(node, free=node.free.difference(names))

    def choice(self, parts: list[Node]) -> Node:
        return replace(_node(_choice(parts, False), parts, nests=True), carry=_choice(parts, True))

    def either(self, parts: list[Node]) -> Node:
        return _lazy(parts, decisive=True)

    def both(self, parts: list[Node]) -> Node:
        return _lazy(parts, decisive=False)

    def chain(self, parts: list[Any]) -> Node:
        first = parts[0].code
        rest = [(BINARY[sign], operand.code) for sign, operand in zip(parts[1::2], parts[2::2], strict=True)]

        def run(scope: Scope) -> Value:
            value = first(scope)
            for apply, operand in rest:
                value = apply(scope, value, operand(scope))
            return value

        return _node(run, parts[::2])

    def unary(self, parts: list[Any]) -> Node:
        apply, operand = UNARY[parts[0]], parts[1].code
        return _node(lambda scope: apply(operand(scope)), parts[1:], nests=True)

    def path(self, parts: list[Node]) -> Node:
        # A method or a call reads its value, so the path carries only if it has none.
        carry = _path(*(part.carried for part in parts)) if all(part.carry for part in parts) else None
        return replace(_node(_path(*(part.code for part in parts)), parts), carry=carry)

    def member(self, parts: list[str]) -> Node:
        key = str(parts[0])

        def run(scope: Scope, base: Value) -> Value:
            return readable(base.get(key) if type(base) is dict else look_up(scope, base, key))

        return Node(run, carry=lambda scope, base: _part(scope, base, key))

    def method(self, parts: list[Any]) -> Node:
        name, arguments = str(parts[0]), _values(parts[1:])

        def run(scope: Scope, base: Value) -> Value:
            return None if base is None else call_method(scope, base, name, arguments(scope))

        return _node(run, parts[1:], nests=True)

    def index(self, parts: list[Node]) -> Node:
        key = parts[0].code
        node = _node(lambda scope, base: readable(look_up(scope, base, key(scope))), parts, nests=True)
        return replace(node, carry=lambda scope, base: _part(scope, base, key(scope)))

    def call(self, parts: list[Node]) -> Node:
        arguments = _values(parts)
        return _node(lambda scope, base: to_lambda(base)(*arguments(scope)), parts, nests=True)

    def number(self, parts: list[Any]) -> Node:
        try:
            number = to_number(str(parts[0]))
            return _constant(in_range(int(number) if parts[0].isdigit() else number))
        except Fault:
            raise BadToken("the number is out of range", parts[0].start_pos) from None

    def text(self, parts: list[str]) -> Node:
        return _constant(_ESCAPE.sub(r"\1", parts[0][1:-1]))

    def name(self, parts: list[Any]) -> Node:
        name = str(parts[0])
        if name in _CONSTANTS:
            return _constant(_CONSTANTS[name])
        if name in _OPERATOR_WORDS:
            raise BadToken(f"unexpected {name!r}", parts[0].start_pos)
        stored = _variable(name)
        return Node(lambda scope: readable(stored(scope)), free=frozenset([name]), carry=stored)

    def group(self, parts: list[Node]) -> Node:
        return replace(parts[0], depth=parts[0].depth + 1)

    @_carrying
    def list_of(self, parts: list[Node]) -> Node:
        return _node(_values(parts), parts, nests=True)

    def set_of(self, parts: list[Node]) -> Node:
        values = _values(parts)
        return _node(lambda scope: distinct(scope, values(scope)), parts, nests=True)

    @_carrying
    def map_of(self, parts: list[Node]) -> Node:
        values = _values(parts)

        def run(scope: Scope) -> Value:
            flat = values(scope)
            return {to_text(scope, key): value for key, value in zip(flat[::2], flat[1::2], strict=True)}

        return _node(run, parts, nests=True)


def _variable(name: str) -> Code:
    def run(scope: Scope) -> Value:
        try:
            return (scope.arguments if name in scope.arguments else scope.variables)[name]
        except KeyError:
            known = ", ".join({**scope.variables, **scope.arguments}) or "none"
            advice = f"the variables here are {known}, and text needs quotes"
            raise Fault(f"{name!r} is not a variable; {advice}") from None

    return run
