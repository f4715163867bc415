"""The state of one evaluation: its variables, and how much more it may do."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from axiom_nb.model.limits import Limits

# JSON, or one of the things below that exist only while an expression is evaluated.
Value = Any

CHARACTERS_PER_STEP = 32
_CONTEXT_BYTES_PER_STEP = 8


class Fault(Exception):
    """The cause of a failure, as a phrase. `Expression` adds which expression it was."""


class Scope:
    # Defaults are on the class, since most evaluations never change them.
    arguments: Mapping[str, Value] = {}
    steps = 0
    pattern_seconds = 0.0

    def __init__(self, variables: Mapping[str, Value], limits: Limits) -> None:
        self.variables = variables
        self.limits = limits

    def spend(self, steps: int) -> None:
        """Counts work that the expression's length does not bound. Call it before allocating."""
        self.steps += steps
        if self.steps > (most := self.limits.context_bytes // _CONTEXT_BYTES_PER_STEP):
            raise Fault(f"it takes more than {most:,} steps; do work of this size in an action")

    def spend_text(self, characters: int) -> None:
        self.spend(characters // CHARACTERS_PER_STEP + 1)


Code = Callable[[Scope], Value]


class Transient:
    """A value with no JSON form."""

    described = ""


@dataclass(eq=False)
class Lambda(Transient):
    described = "a lambda"

    parameters: list[str]
    body: Code
    steps: int
    scope: Scope
    enclosing: Mapping[str, Value]

    def __call__(self, *values: Value) -> Value:
        if len(values) < len(self.parameters):
            raise Fault(f"a lambda of {len(self.parameters)} parameters was given {len(values)}")
        scope, outer = self.scope, self.scope.arguments
        scope.spend(self.steps + len(self.enclosing))
        scope.arguments = {**self.enclosing, **dict(zip(self.parameters, values, strict=False))}
        result = self.body(scope)
        scope.arguments = outer
        return result


@dataclass(eq=False)
class Stream(Transient):
    described = "a stream (end it with .toList())"

    items: list[Value]


@dataclass(eq=False)
class Maybe(Transient):
    """Java's Optional."""

    described = "an optional (read it with .get() or .orElse(…))"

    value: Value = None


class MathClass(Transient):
    described = "Math"
