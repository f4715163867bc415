"""The variables that a definition can see: those of the functions around it, then the globals."""

import ast
import inspect
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from types import FunctionType
from typing import Any

from axiom_nb.platform.interpreter import frames_from
from axiom_nb.stored_code.analysis.history import History
from axiom_nb.stored_code.analysis.units import Binding, Function, Unit, compiles_to

MISSING: Any = object()


@dataclass(eq=False)
class Scope:
    history: History
    unit: Unit
    around: tuple[Function, ...] = ()
    variables: dict[str, object] = field(default_factory=dict)
    remembered: dict[str, object] = field(default_factory=dict)

    def owner(self, name: str) -> Function | None:
        """The enclosing function that the name is local to."""
        for function in self.around:
            if any(not binding.amends for binding in self.unit.bindings(function).get(name, ())):
                declared = (each for each in ast.iter_child_nodes(function) if isinstance(each, ast.Global))
                return None if any(name in each.names for each in declared) else function
        return None

    def value(self, name: str) -> Any:
        if name == "__file__" and not self.owner(name):
            return self.history.file or MISSING
        if not self.owner(name):
            return self.history.namespace.get(name, MISSING)
        if name in self.variables:
            self.remembered[name] = self.variables[name]
        return self.variables.get(name, MISSING)

    def home_of(self, name: str) -> "Scope":
        """The scope that holds the statement which binds the name."""
        owner = self.owner(name)
        around = self.around[self.around.index(owner) :] if owner else ()
        return replace(self, around=around)

    def bindings(self, name: str) -> Iterator[Binding]:
        if owner := self.owner(name):
            return reversed(self.unit.bindings(owner)[name])
        return self.history.bindings(name, self.unit)

    def comes_later(self, name: str, line: int) -> bool:
        """Whether the name is first bound below the line."""
        found = [] if self.owner(name) else self.unit.bindings().get(name, [])
        return min((each.line for each in found if not each.amends), default=0) > line


def scope_of(function: FunctionType, history: History, unit: Unit, node: Function) -> Scope:
    around = unit.enclosing[node]
    if not around:
        return Scope(history, unit)
    # Decorators, defaults and annotations use variables that the closure does not hold. Only the frame that
    # defines the function has those, so they are remembered for a capture that comes after it has returned.
    remembered = vars(function).setdefault("_axiom_variables", {}).setdefault(function.__code__, {})
    frames = (frame for frame in frames_from(sys._getframe()) if frame.f_code.co_filename == unit.filename)
    visible = next((dict(frame.f_locals) for frame in frames if compiles_to(around[0], frame.f_code)), {})
    return Scope(history, unit, around, visible | remembered | closure_of([function]), remembered)


def closure_of(functions: Iterable[FunctionType]) -> dict[str, object]:
    variables = {}
    for function in functions:
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # not assigned yet
                variables[name] = cell.cell_contents
    return variables


def innermost(value: object) -> FunctionType | None:
    """The function under any decorators.

    It is found statically, since a proxy claims to have every attribute.
    """
    for _ in range(100):
        if (wrapped := inspect.getattr_static(value, "__wrapped__", None)) is None:
            break
        value = getattr(value, "__wrapped__", wrapped)
    return value if isinstance(value, FunctionType) else None


def is_setup(function: FunctionType) -> bool:
    return "_axiom_setup" in vars(function)


def methods_of(cls: type) -> list[FunctionType]:
    """The functions written in the class's own body."""
    members = (each.fget if isinstance(each, property) else each for each in vars(cls).values())
    functions = (innermost(member) for member in members if callable(member) or type(member) is classmethod)
    prefix = f"{cls.__qualname__}."
    return [each for each in functions if each and each.__code__.co_qualname.startswith(prefix)]
