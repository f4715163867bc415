"""Finds the one statement that would give a variable its present value in another process."""

import ast
import builtins
import inspect
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from types import FunctionType, ModuleType
from typing import Any, Literal
from weakref import WeakKeyDictionary

from axiom_nb.platform.interpreter import parse
from axiom_nb.stored_code import modules, setups
from axiom_nb.stored_code.analysis import staleness
from axiom_nb.stored_code.analysis.bytecode import (
    LAZY_ANNOTATIONS,
    Uses,
    code_digest,
    globals_written,
    uses_of,
)
from axiom_nb.stored_code.analysis.constants import evaluates_to
from axiom_nb.stored_code.analysis.history import History
from axiom_nb.stored_code.analysis.scopes import MISSING, Scope, closure_of, innermost, methods_of, scope_of
from axiom_nb.stored_code.analysis.units import Binding, Def, Function, Unit, first_line
from axiom_nb.stored_code.stored import reference_of

Kind = Literal[
    "definition", "import", "reference", "builtin", "setup", "unbound", "computed", "sourceless", "stale"
]
_OUR_DECORATORS = ("action", "workflow", "setup")
_made: WeakKeyDictionary[Callable[..., object], set[str]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Piece:
    kind: Kind
    value: Any = MISSING
    text: str = ""
    scope: Scope | None = None  # where the names in `text` are looked up
    module: str = ""
    lazy_annotations: bool = False
    lines: range = field(default=range(0), compare=False)
    # Running `text` now would not give `value`, since something that it was made from has changed.
    outdated: bool = False

    @property
    def uses(self) -> Uses:
        return uses_of(self.text, self.lazy_annotations) if self.scope else Uses()


class Finder:
    """Finds pieces. An instance is used for a single capture."""

    def __init__(self, setups: Sequence[Callable[..., object]], state: Collection[str] = ()) -> None:
        """`state` names the variables that are stored with their first value, whatever they hold now."""
        self._setups, self._state = setups, state
        self._histories: dict[int, History] = {}
        self._pieces: dict[object, Piece] = {}
        self._lazy_annotations = False

    def variable(self, name: str, scope: Scope) -> Piece:
        value = scope.value(name)
        key = (name, id(value), scope.history, scope.owner(name))
        if key not in self._pieces:
            # `x = x + 1` finds this placeholder when it looks for x.
            self._pieces[key] = Piece("computed", value)
            self._pieces[key] = self._explain(name, value, scope.home_of(name))
        return self._pieces[key]

    def function(
        self, value: object, name: str = "", *, bare: bool = False, registered: bool = False
    ) -> Piece | None:
        """A function under its own name, with the decorators that made this value of it."""
        if not (inner := innermost(value)):
            return None
        if not (found := self._locate(inner)):
            text = f"# {inner.__code__.co_name}: no source; its code is {code_digest(inner.__code__)}"
            return Piece("sourceless", value, text)
        unit, node = found
        scope = scope_of(inner, self._history(inner), unit, node)
        decorators = [] if bare and value is inner else self._below_ours(node, scope)
        # A call has wrapped the function, and its definition does not show that.
        if value is not inner and not decorators:
            if not isinstance(value, FunctionType) or not (found := self._locate(inner := value)):
                return None
            unit, node = found
            scope = scope_of(inner, self._history(inner), unit, node)
        lazy = bool(inner.__code__.co_flags & LAZY_ANNOTATIONS)
        self._lazy_annotations |= lazy
        if isinstance(node, ast.Lambda):
            text = unit.assignment(name or "function", node)
        else:
            text = unit.definition(node, decorators)
        holds = partial(self._holds, scope=scope)
        kind: Kind = "definition" if staleness.defaults_hold(inner, node, holds) else "stale"
        used = [each for each, held in staleness.defaults_of(inner, node) if holds(each, held) is None]
        if registered and not lazy:  # its annotations convert its inputs
            parameters = (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs)
            used += [each.annotation for each in parameters if each.annotation]
        outdated = isinstance(node, Def) and staleness.inputs_changed(node, [*used, *decorators], scope)
        lines = range(first_line(node), (node.end_lineno or 0) + 1)
        return Piece(kind, value, text, scope, lazy_annotations=lazy, lines=lines, outdated=outdated)

    def made_by(self, setup: Callable[..., object]) -> set[str]:
        """The globals that a setup assigns or changes in place, and the keys of the dict that it returns."""
        if setup not in _made:
            _made[setup] = self._made_by(setup)
        return _made[setup]

    def _made_by(self, setup: Callable[..., object]) -> set[str]:
        if not (function := innermost(setup)):
            return set()
        names = set(globals_written(function.__code__))
        changed = {each.target[0] for each in setups.effects_in(setup) if not each.imported}
        names |= changed - {*function.__code__.co_freevars}
        found = self._locate(function)
        pending: list[ast.AST] = list(ast.iter_child_nodes(found[1])) if found else []
        while pending:
            match node := pending.pop():
                case ast.Return(value=ast.Dict(keys=keys)):
                    names.update(str(key.value) for key in keys if isinstance(key, ast.Constant))
                case ast.Return(value=ast.Call(func=ast.Name(id="dict"), keywords=keywords)):
                    names.update(keyword.arg for keyword in keywords if keyword.arg)
                case _ if not isinstance(node, Function):
                    pending.extend(ast.iter_child_nodes(node))
        return names

    def _history(self, function: FunctionType) -> History:
        return self._histories.setdefault(id(function.__globals__), History(function.__globals__))

    def _locate(self, function: FunctionType) -> tuple[Unit, Function] | None:
        return self._history(function).locate(function)

    def _explain(self, name: str, value: Any, scope: Scope) -> Piece:
        if reference_of(value):
            return Piece("reference", value)
        for setup in () if scope.around else reversed(self._setups):
            function = innermost(setup)
            is_here = function and function.__globals__ is scope.history.namespace
            if is_here and name in self.made_by(setup) and self._is_as_made(name, value, setup, scope):
                return Piece("setup", setup)
        if name == "get_ipython":
            return Piece("computed", value)
        if value is MISSING or (not scope.around and scope.history.injected(name) and name in vars(builtins)):
            if name == "display" and not scope.around:
                return Piece("import", text="from IPython.display import display")
            return Piece("builtin" if hasattr(builtins, name) and not scope.around else "unbound")
        if name == "__file__":
            return Piece("definition", value, f"__file__ = {value!r}", scope)
        if isinstance(value, ModuleType) and (text := modules.import_module(value, name)):
            return Piece("import", value, text, module=value.__name__)
        if name in self._state and not any(scope.bindings(name)):
            return Piece("unbound")
        return self._by_statement(name, value, scope) or self._by_value(name, value, scope)

    def _is_as_made(self, name: str, value: object, setup: Callable[..., object], scope: Scope) -> bool:
        if not (run := setups.runs.get(setup)) or (run.made or {}).get(name, value) is value:
            return True
        return value is not MISSING and not setups.rebound(run, name, scope.history, scope.unit)

    def _by_statement(self, name: str, value: Any, scope: Scope) -> Piece | None:
        """A statement that does not fit the value cannot have run last, so the one before it is tried."""
        amended = False
        for binding in scope.bindings(name):
            node, piece = binding.node, None
            if binding.amends:
                amended = True
            elif binding.alias:
                package = scope.history.namespace.get("__package__")
                if found := modules.imported_by(binding, name, value, package):
                    module, text, current = found
                    return Piece(
                        "import", value, text, module=module, outdated=not staleness.same_code(value, current)
                    )
            elif isinstance(node, Def | ast.ClassDef):
                if not scope.around and modules.import_path(value):
                    return None
                piece = self._defined(binding, node, value, scope)
                if piece and amended:
                    return Piece("computed", value)
            elif isinstance(node, ast.expr):
                text = binding.unit.assignment(name, node)
                if (holds := self._holds(node, value, scope)) is None:
                    return None
                piece = Piece("definition", value, text, scope) if holds or name in self._state else None
            else:
                return None
            if piece:
                return piece
        return None

    def _by_value(self, name: str, value: Any, scope: Scope) -> Piece:
        """Finds a function or a class by its own name and module, however the variable got it."""
        if path := modules.import_path(value):
            return Piece("import", value, modules.import_from(*path, name), module=path[0])
        piece, inner = None, innermost(value)
        if isinstance(value, type):
            if value.__name__ != name and scope.value(value.__name__) is value:
                return Piece("definition", value, f"{name} = {value.__name__}", scope)
        elif inner and not (closure_of([inner]) and not scope.around):
            piece = self.function(value, name, bare=True)
        if not piece or not piece.scope or (own := defined_name(piece)) == name:
            return piece or Piece("computed", value)
        return replace(piece, text=_renamed(piece.text, own, name))

    def _defined(self, binding: Binding, node: Def | ast.ClassDef, value: Any, scope: Scope) -> Piece | None:
        unit = binding.unit
        if isinstance(node, ast.ClassDef):
            if not isinstance(value, type) or value.__name__ != node.name:
                return None
            methods = methods_of(value)
            fields = {ast.unparse(each.target) for each in node.body if isinstance(each, ast.AnnAssign)}
            annotated = inspect.get_annotations(value).keys()
            if any(not field.startswith("__") for field in fields - annotated):
                return None
            if any(each.__code__.co_filename != unit.filename for each in methods):
                return None
            history = self._history(methods[0]) if methods else scope.history
            scope = replace(
                scope, history=history, unit=unit, variables=scope.variables | closure_of(methods)
            )
            lazy = self._lazy_annotations or "annotations" in unit.bindings()
            text = unit.definition(node, node.decorator_list)
            holds = node.name in self._state or staleness.attributes_hold(
                value, node, partial(self._holds, scope=scope)
            )
            outdated = not holds or staleness.inputs_changed(node, [node], scope)
            return Piece("definition", value, text, scope, lazy_annotations=lazy, outdated=outdated)
        inner = innermost(value)
        if inner and inner.__code__.co_name == node.name and (piece := self.function(value)):
            inherited = piece.scope and replace(
                piece.scope, variables=scope.variables | piece.scope.variables
            )
            return replace(piece, scope=inherited)
        if callable(value) and self._below_ours(node, scope) and not modules.import_path(value):
            # A decorator hides the function, so only the statement can be used.
            text = unit.definition(node, self._below_ours(node, scope))
            scope = replace(scope, unit=unit)
            outdated = staleness.inputs_changed(node, [node], scope)
            return Piece("definition", value, text, scope, "", self._lazy_annotations, outdated=outdated)
        return None

    def _holds(self, expression: ast.expr, value: object, scope: Scope) -> bool | None:
        variables = {"__name__": scope.history.namespace.get("__name__")}
        if any(isinstance(node, ast.Await | ast.Yield | ast.YieldFrom) for node in ast.walk(expression)):
            return None
        for name in uses_of(ast.unparse(expression)).at_once:
            piece = self.variable(name, scope)
            if piece.kind in ("setup", "unbound", "computed"):
                return None
            if piece.value is not MISSING:
                variables[name] = piece.value
        return evaluates_to(expression, variables, value)

    def _below_ours(self, node: Function, scope: Scope) -> list[ast.expr]:
        """The decorators below ours, which have been applied when ours receives the function."""
        kept: list[ast.expr] = []
        for decorator in getattr(node, "decorator_list", ()):
            kept.append(decorator)
            match decorator.func if isinstance(decorator, ast.Call) else decorator:
                case ast.Attribute(value=owner, attr=attribute):
                    holder = _peek(owner, scope)
                    # The name of the `Axiom` object may be gone, or taken by `fig, ax = plt.subplots()`.
                    ours = attribute in _OUR_DECORATORS and not hasattr(holder, attribute)
                case ast.Name(id=name):  # action = ax.action
                    holder, ours = getattr(scope.value(name), "__self__", None), False
                case _:
                    continue
            if ours or reference_of(holder) == ("home", ""):
                kept = []
        return kept


def _peek(node: ast.expr, scope: Scope) -> object:
    if isinstance(node, ast.Attribute) and (owner := _peek(node.value, scope)) is not MISSING:
        return getattr(owner, node.attr, MISSING)
    return scope.value(node.id) if isinstance(node, ast.Name) else MISSING


def defined_name(piece: Piece) -> str:
    statement = parse(piece.text).body[0]
    return statement.name if isinstance(statement, Def) else piece.text.partition(" ")[0]


def _renamed(text: str, old: str, new: str) -> str:
    return text.replace(f"def {old}(", f"def {new}(", 1)
