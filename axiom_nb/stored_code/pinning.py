"""Shields a live function from later cells that rebind what it uses."""

import builtins
import functools
from collections.abc import Callable
from types import CellType, FunctionType
from typing import Any, cast

from axiom_nb.model.stored_source import StoredSource
from axiom_nb.stored_code.analysis.bytecode import globals_written, uses_of
from axiom_nb.stored_code.analysis.constants import CachedFunction
from axiom_nb.stored_code.analysis.scopes import closure_of, innermost
from axiom_nb.stored_code.stored import reference_of


def pinned(function: Callable[..., Any], source: StoredSource) -> Callable[..., Any]:
    """A copy that keeps the captured globals as they are now, and reads every other one live."""
    inner = innermost(function)
    if source["module"] or not inner:
        return function
    return cast(Callable[..., Any], _Pins(source, inner).copy(function))


class _Live(dict[str, object]):
    """Stands in for the builtins, where Python looks for any global that it does not find."""

    def __init__(self, namespace: dict[str, Any], live: list[str]) -> None:
        hidden = {*namespace, *live} - {"__import__", "__build_class__"}
        super().__init__({name: value for name, value in vars(builtins).items() if name not in hidden})
        self._namespace = namespace

    def __missing__(self, name: str) -> object:
        return self._namespace[name] if name in self._namespace else vars(builtins)[name]


class _Pins:
    def __init__(self, source: StoredSource, function: FunctionType) -> None:
        ours = [name for name, (kind, _) in source["references"].items() if kind != "home"]
        # A variable that the code itself assigns is state, whatever its first value was.
        self._names = {*source["names"], *ours} - uses_of(source["text"]).writes
        self._real = function.__globals__
        self._copies: dict[int, object] = {}
        live = [*source["unbound"], *(name for setup in source["setups"] for name in setup["makes"])]
        self._globals: dict[str, Any] = {
            name: self._real[name] for name in ("__name__", "__package__") if name in self._real
        }
        self._globals["__builtins__"] = _Live(self._real, live)
        self._globals.update({name: self.copy(self._real[name]) for name in self._names & self._real.keys()})

    def copy(self, value: Any) -> Any:
        if id(value) in self._copies:
            return self._copies[id(value)]
        if isinstance(value, CachedFunction) and self._is_ours(value):
            copy: object = functools.lru_cache(**value.cache_parameters())(self.copy(value.__wrapped__))
            return self._copies.setdefault(id(value), copy)
        if isinstance(value, functools.partial) and self._is_ours(value.func):
            return functools.partial(self.copy(value.func), *value.args, **value.keywords)
        if isinstance(value, FunctionType) and self._is_ours(value):
            return self._copy_function(value)
        return value

    def _is_ours(self, value: object) -> bool:
        functions = (value, innermost(value)) if not reference_of(value) else ()
        return any(getattr(each, "__globals__", None) is self._real for each in functions)

    def _copy_function(self, function: FunctionType) -> FunctionType:
        code = function.__code__
        # An assignment to a global cannot be redirected, so a function that assigns one keeps the real
        # globals.
        movable = function.__globals__ is self._real and not globals_written(code)
        held = {
            name: value
            for name, value in closure_of([function]).items()
            if name in self._names or (callable(value) and self._is_ours(value))
        }
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        cells.update({name: CellType() for name in held})
        namespace = self._globals if movable else function.__globals__
        copy = FunctionType(code, namespace, None, function.__defaults__, tuple(cells.values()))
        copy.__kwdefaults__ = function.__kwdefaults__
        for attribute in functools.WRAPPER_ASSIGNMENTS:
            setattr(copy, attribute, getattr(function, attribute))
        vars(copy).update(vars(function))
        self._copies[id(function)] = copy
        for name, value in held.items():
            cells[name].cell_contents = self.copy(value)
        return copy
