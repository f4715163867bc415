"""Reads the effects of the statements that have run, and of the user's functions that they called."""

import ast
import inspect
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from types import FunctionType, MethodType, ModuleType
from typing import Any

from axiom_nb.stored_code.analysis.effects import ENVIRONMENT, Effect, split
from axiom_nb.stored_code.analysis.history import History, Pass
from axiom_nb.stored_code.analysis.scopes import MISSING, innermost, is_setup
from axiom_nb.stored_code.analysis.touches import ITEM, RESULT, Touch, cached_in, chain, touches_in
from axiom_nb.stored_code.analysis.units import ANY_NAME, Binding, Function, Unit
from axiom_nb.stored_code.loaded import is_own, loaded
from axiom_nb.stored_code.stored import reference_of

# A library function with such a name, whose result is not used, changes how the library behaves.
_SETTER = re.compile(
    r"(set|register|enable|disable|install|patch|unset|reset)(_\w+)?|set(err|locale|default\w+|context)"
    r"|(manual_)?seed|use|config(ure)?|init(ialize)?|login|authenticate|add_type|pandas|field_size_limit"
)
_WARNING_FILTERS = (("warnings", "filterwarnings"), ("warnings", "simplefilter"))
_DEPTH = 6


def effects_of(history: History) -> list[Effect]:
    """The effects of the cells or the script so far, and of the user's functions that they called."""
    found: list[Effect] = []
    for index, each in enumerate(history.passes):
        # Every request asks for these, and nearly always no further line has run.
        place, inner = (index, each.reached, id(history.namespace)), history.run_by_magics(each.unit)
        if inner or (effects := each.last_effects.get(place)) is None:
            effects = list(_of_pass(history, index, each, inner))
            each.last_effects.clear()
            each.last_effects[place] = effects
        found += effects
    return found


def _of_pass(history: History, index: int, ran: Pass, inner: list[Unit]) -> Iterator[Effect]:
    for unit in (ran.unit, *inner):
        for touch in _top_level(history, unit):
            line = touch.line if unit is ran.unit else 0
            if line <= ran.reached:
                if (known := ran.effects.get(id(touch))) is None:
                    effects = Reader(history, unit).effects(touch)
                    known = touch, [replace(effect, position=(index, line)) for effect in effects]
                    ran.effects[id(touch)] = known
                yield from known[1]


def _top_level(history: History, unit: Unit) -> Sequence[Touch]:
    return touches_in(unit.tree) if history.namespace.get("__name__") == "__main__" else _on_import(unit)


@lru_cache(maxsize=1024)
def _on_import(unit: Unit) -> list[Touch]:
    touches = touches_in(unit.tree)
    guards = [
        each for each in unit.tree.body if isinstance(each, ast.If) and "__main__" in ast.dump(each.test)
    ]
    return [t for t in touches if not any(g.lineno <= t.line <= (g.body[-1].end_lineno or 0) for g in guards)]


@dataclass
class Reader:
    """Works out what the names in some statements stand for."""

    history: History
    unit: Unit
    # The function that the statements are in, if any, and what its parameters were given.
    function: Function | None = None
    arguments: Mapping[str, Effect] = field(default_factory=dict)
    callers: tuple[Function, ...] = ()
    # A variable's value, where that is not simply a global.
    value_of: Callable[[str], object] | None = None

    def all_effects(self) -> list[Effect]:
        touches = touches_in(self.function) if self.function else _top_level(self.history, self.unit)
        return [effect for touch in touches for effect in self.effects(touch)]

    def effects(self, touch: Touch) -> Iterator[Effect]:
        if touch.root == "get_ipython":
            yield from _of_magic(touch)
        elif touch.call and (function := self._users_function(touch)):
            yield from self._of_call(touch, *function)
        elif not touch.call or touch.in_place or touch.bare:
            if start := self._start(touch.root):
                yield from _of_touch(touch, start)
        elif (touch.path or (touch.root,))[-1] == "load_dotenv":
            yield Effect((*ENVIRONMENT, ITEM), imported=True)

    def _value(self, name: str) -> Any:
        if self.value_of:
            return self.value_of(name)
        if local := self.local(name):
            path = _import_path(local[-1], name)
            return _at(path) if path else MISSING
        return self.history.namespace.get(name, MISSING)

    def local(self, name: str) -> list[Binding]:
        if not self.function or name in _declared(self.function):
            return []
        return [each for each in self.unit.bindings(self.function).get(name, ()) if not each.amends]

    def _start(self, name: str, depth: int = 0) -> Effect | None:
        """Resolves a name to an effect on the whole object that it stands for."""
        if name in self.arguments:
            return self.arguments[name]
        if isinstance(value := self._value(name), ModuleType):
            return Effect(tuple(value.__name__.split(".")), imported=True)
        local = self.local(name)
        latest = reversed(local) if local else self.history.bindings(name, self.unit)
        binding = next((each for each in latest if not each.amends and _binds(each, name, value)), None)
        if binding and (path := _import_path(binding, name)):
            return Effect(path, imported=True)
        alias = chain(binding.node) if binding and binding.node else None
        if alias and depth < _DEPTH and alias[0] != name and not {ITEM, RESULT} & {*alias[1]}:
            start = self._start(alias[0], depth + 1)
            return start and replace(start, target=start.target + alias[1])
        if local and self.callers:
            return None
        module = self.history.namespace.get("__name__", "")
        if self.callers and not local and loaded(module):
            return Effect((*module.split("."), name), imported=True)
        return Effect((name,), imported=False)

    def _users_function(self, touch: Touch) -> tuple[FunctionType, bool] | None:
        """Returns the called function if the user wrote it, and whether its first argument is its owner."""
        owner, value = MISSING, self._value(touch.root)
        for attribute in touch.path:
            if value is MISSING or not attribute.isidentifier():
                return None
            owner, value = value, inspect.getattr_static(value, attribute, MISSING)
        # An action that is called by hand is treated like any step.
        if value is MISSING or reference_of(value):
            return None
        is_method = isinstance(value, classmethod) or (
            isinstance(value, FunctionType)
            and owner is not MISSING
            and not isinstance(owner, ModuleType | type)
        )
        if isinstance(value, type):
            value = inspect.getattr_static(value, "__init__")
        function = innermost(value.__func__ if isinstance(value, MethodType) else value)
        if not function or not _is_users(function) or is_setup(function):
            return None
        return function, is_method

    def _of_call(self, touch: Touch, function: FunctionType, is_method: bool) -> Iterator[Effect]:
        same = function.__globals__ is self.history.namespace
        history = self.history if same else History(function.__globals__)
        found = history.locate(function)
        if not found or found[1] in self.callers or len(self.callers) >= _DEPTH:
            return
        assert touch.call
        unit, node = found
        given = [(touch.root, touch.path[:-1])] * is_method + [chain(each) for each in touch.call.args]
        names = [each.arg for each in (*node.args.posonlyargs, *node.args.args)]
        pairs = [
            *zip(names[function.__name__ == "__init__" and not is_method :], given, strict=False),
            *((each.arg, chain(each.value)) for each in touch.call.keywords),
        ]
        changed = {each.root for each in touches_in(node)} | {*names[:is_method]}
        arguments = {
            name: replace(start, target=start.target + path[1])
            for name, path in pairs
            if name in changed and name and path and not {ITEM, RESULT} & {*path[1]}
            if (start := self._start(path[0]))
        }
        reader = Reader(history, unit, node, arguments, (*self.callers, node))
        for each in touches_in(node, touch.decorates):
            if each.root not in cached_in(node) or (each.call and not each.in_place):
                yield from reader.effects(each)


def _of_touch(touch: Touch, start: Effect) -> Iterator[Effect]:
    target = start.target + touch.path
    if not start.imported:
        if not touch.call or touch.in_place:
            yield Effect(target, False, touch.key, bool(touch.call))
    elif target[-1] == "load_dotenv" or target[:2] in (("os", "putenv"), ("os", "unsetenv")):
        yield Effect((*ENVIRONMENT, ITEM), True, None if target[-1] == "load_dotenv" else touch.key)
    elif not touch.call:
        yield Effect(target, True, touch.key, value=touch.value)
    elif target[:2] == ENVIRONMENT:
        if touch.in_place:
            yield from (Effect((*ENVIRONMENT, ITEM), True, key) for key in _keys(touch.call, touch.key))
    elif touch.in_place and not isinstance(_at(target[:-1]), ModuleType | type):
        yield Effect(target, True, touch.key if target[0] != "sys" else None, True, in_place=True)
    elif (
        touch.bare
        and RESULT not in target
        and (_SETTER.fullmatch(target[-1]) or target[-2:] in _WARNING_FILTERS)
    ):
        is_name = re.search("option|register|filter", target[-1])  # Any other text may be a secret.
        yield Effect(target, True, touch.key if is_name else None, is_call=True)


def _keys(call: ast.Call, first: str | None) -> list[str | None]:
    keys = [each.arg for each in call.keywords]
    match call.args:
        case [ast.Dict(keys=written)]:
            return keys + [
                getattr(each, "value", None) if isinstance(each, ast.Constant) else None for each in written
            ]
        case []:
            return keys or [None]
    return [*keys, first]


def _of_magic(touch: Touch) -> Iterator[Effect]:
    match touch.call:
        case ast.Call(args=[ast.Constant("env" | "set_env"), ast.Constant(str(line))]) if line:
            yield Effect((*ENVIRONMENT, ITEM), True, re.split(r"[=\s]", line)[0])
        case ast.Call(args=[ast.Constant("dotenv"), _]):
            yield Effect((*ENVIRONMENT, ITEM), True)


def _binds(binding: Binding, name: str, value: object) -> bool:
    """A star import may have bound any name, so the imported module is checked for it."""
    if binding.alias and binding.alias.name == ANY_NAME:
        return value is not MISSING and _at(_import_path(binding, name) or ()) is value
    return True


def _import_path(binding: Binding, name: str) -> tuple[str, ...] | None:
    match binding.node, binding.alias:
        case ast.Import(), ast.alias(name=module, asname=alias):
            return tuple(module.split(".")) if alias else (name,)
        case ast.ImportFrom(module=str(module), level=0), ast.alias(name=original):
            return (*module.split("."), name if original == ANY_NAME else original)
    return None


def _at(target: tuple[str, ...]) -> Any:
    """The object at an import path, found without running any code."""
    module, rest = split(target)
    value: Any = sys.modules.get(module, MISSING)
    for attribute in rest:
        value = MISSING if value is MISSING else inspect.getattr_static(value, attribute, MISSING)
    return value


def _is_users(function: FunctionType) -> bool:
    namespace = function.__globals__
    module, file = str(namespace.get("__name__")), namespace.get("__file__")
    return module == "__main__" or is_own(module, file if isinstance(file, str) else "")


@lru_cache(maxsize=4096)
def _declared(function: Function) -> frozenset[str]:
    declarations = (each for each in ast.walk(function) if isinstance(each, ast.Global))
    return frozenset(name for each in declarations for name in each.names)
