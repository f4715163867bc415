"""Whether a definition's text would still make the same object, given what its names now stand for."""

import abc
import ast
import inspect
from collections.abc import Callable, Iterable, Iterator
from types import FunctionType
from typing import Any

from axiom_nb.stored_code.analysis.bytecode import outline
from axiom_nb.stored_code.analysis.scopes import Scope, innermost, methods_of
from axiom_nb.stored_code.analysis.units import Binding, Def, Function, first_line

# Says whether an expression still gives a value, or None if that cannot be told.
Holds = Callable[[ast.expr, object], bool | None]
_PLAIN = (bool, bytes, dict, float, frozenset, int, list, set, str, tuple, type(None))


def defaults_of(function: FunctionType, node: Function) -> list[tuple[ast.expr, object]]:
    keywords = function.__kwdefaults__ or {}
    return [
        *zip(node.args.defaults, function.__defaults__ or (), strict=False),
        *zip(filter(None, node.args.kw_defaults), keywords.values(), strict=False),
    ]


def defaults_hold(function: FunctionType, node: Function, holds: Holds) -> bool:
    """False when a default was made from a variable that has been given another value since."""
    return all(
        holds(default, value) is not False
        for default, value in defaults_of(function, node)
        if isinstance(default, ast.Name) or (names_in([default]) and not isinstance(value, dict | list | set))
    )


def attributes_hold(cls: type, node: ast.ClassDef, holds: Holds) -> bool:
    """False when a class's attribute differs from what its body assigns."""
    decorated = any("dataclass" not in ast.unparse(each) for each in node.decorator_list)
    hooked = any("__init_subclass__" in vars(base) for base in cls.__mro__[1:-1])
    if decorated or hooked or type(cls) not in (type, abc.ABCMeta):
        return True
    stores = [
        each.id for each in _at_once(node.body) if isinstance(each, ast.Name) and type(each.ctx) is ast.Store
    ]
    for statement in node.body:
        match statement:
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ) if stores.count(name) == 1 and names_in([value]).isdisjoint(stores):
                if type(live := vars(cls).get(name, ...)) in _PLAIN and holds(value, live) is False:
                    return False
    return True


def inputs_changed(node: Def | ast.ClassDef, used: Iterable[ast.AST], scope: Scope) -> bool:
    """Whether a name that these parts of a definition read has been bound to something else since."""
    if scope.around:
        return False
    history = scope.history
    pending, seen = list(names_in(used) - {node.name}), set()
    position = history.position(scope.unit, first_line(node)) if pending else (-1, 0)
    while pending and position[0] >= 0:
        if (name := pending.pop()) in seen:
            continue
        seen.add(name)
        now, then = (
            next((each for each in history.bindings(name, scope.unit, before) if not each.amends), None)
            for before in (None, position)
        )
        if now and then and now is not then and _said(now) != _said(then):
            return True
        if now and isinstance(now.node, ast.expr | ast.ClassDef):
            pending += names_in([now.node]) - {node.name}
        elif (function := innermost(scope.value(name))) and function.__globals__ is history.namespace:
            pending += {*function.__code__.co_names} & history.namespace.keys() - {node.name}
    return False


def _said(binding: Binding) -> object:
    if binding.alias:
        return getattr(binding.node, "module", None), binding.alias.name
    return ast.dump(binding.node) if binding.node else binding


def names_in(nodes: Iterable[ast.AST]) -> set[str]:
    """The names that are read at once, and not by a later call."""
    return {each.id for each in _at_once(nodes) if isinstance(each, ast.Name) and type(each.ctx) is ast.Load}


def _at_once(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    pending = list(nodes)
    while pending:
        yield (node := pending.pop())
        if isinstance(node, Function):
            pending += [*getattr(node, "decorator_list", ()), *node.args.defaults]
            pending += filter(None, node.args.kw_defaults)
        else:
            pending += ast.iter_child_nodes(node)


def same_code(old: Any, new: Any) -> bool:
    """Whether reloading a module left a function or a class as it was."""
    return old is new or _outline(old) == _outline(new)


def _outline(value: Any) -> object:
    if isinstance(value, type):
        plain = {
            name: repr(each) for name, each in vars(value).items() if type(each) in _PLAIN and name[0] != "_"
        }
        return plain, list(inspect.get_annotations(value)), [_outline(each) for each in methods_of(value)]
    function = innermost(value)
    return function and (outline(function.__code__), repr((function.__defaults__, function.__kwdefaults__)))
