"""Tells a constant from a computed value, by evaluating its expression again with only harmless calls."""

import ast
import copy
import dataclasses
import datetime
import enum
import functools
import os
import string
import sys
from collections import deque
from collections.abc import Mapping
from pathlib import PurePath
from types import CodeType, FunctionType
from typing import Any, NewType, TypeVar

from axiom_nb.stored_code.analysis.bytecode import outline
from axiom_nb.stored_code.stored import reference_of

# What `functools.cache` and `lru_cache` return has no public name.
CachedFunction: Any = type(functools.cache(len))

_BUILDERS = {
    "builtins": "abs bool bytes chr complex dict enumerate float frozenset int len list max min object ord"
    " range reversed round set slice sorted str sum tuple zip",
    "collections": "Counter OrderedDict defaultdict deque namedtuple",
    "datetime": "date datetime time timedelta timezone",
    "decimal": "Decimal",
    "fractions": "Fraction",
    "functools": "cache partial",
    "logging": "getLogger",
    "math": "ceil exp floor log log10 log2 pow radians sqrt",
    "pandas": "DateOffset Timedelta",
    "pathlib": "Path PosixPath PurePath PurePosixPath",
    "posixpath": "abspath basename dirname expanduser join",
    "pydantic": "Field",
    "re": "compile escape",
    "string": "Template",
    "textwrap": "dedent",
    "types": "MappingProxyType SimpleNamespace",
    "typing": "NamedTuple NewType TypeVar",
    "uuid": "UUID",
    "zoneinfo": "ZoneInfo",
}
_METHODS: dict[type, str] = {
    PurePath: "absolute as_posix expanduser home joinpath resolve with_name with_stem with_suffix",
    dict: "copy fromkeys get items keys values",
    datetime.date: "date fromisoformat isoformat replace strftime strptime",
    datetime.timedelta: "total_seconds",
}
_ATTRIBUTES = ("__wrapped__", "func", "args", "keywords", "template")


class _Computed(Exception):
    pass


def evaluates_to(expression: ast.expr, variables: dict[str, object], value: object) -> bool | None:
    """Whether the expression still gives this value. Returns None if it is not a constant expression."""
    try:
        again = eval(_guarded(expression), {**variables, "<call>": _harmless, "<read>": _settled})
    except _Computed:
        return None
    except Exception:
        return False
    try:
        return _same(again, value)
    except Exception:  # such as an array that was put into a literal list
        return False


class _Guard(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Await | ast.Yield | ast.YieldFrom | ast.NamedExpr):
            raise _Computed
        if isinstance(node, ast.Lambda):
            return node
        self.generic_visit(node)
        if isinstance(node, ast.Call):
            node.func = ast.Call(ast.Name("<call>", ast.Load()), [node.func], [])
        elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
            return ast.Call(ast.Name("<read>", ast.Load()), [node], [])
        return node


@functools.lru_cache(maxsize=4096)
def _guarded(expression: ast.expr) -> CodeType:
    tree = ast.Expression(_Guard().visit(copy.deepcopy(expression)))
    return compile(ast.fix_missing_locations(tree), "<constant>", "eval", dont_inherit=True)


def _settled(value: object) -> object:
    """Refuses a value that differs from one process to the next."""
    if any(value is each for each in (os.environ, os.environb, sys.argv, sys.path, sys.modules, sys.stdin)):
        raise _Computed
    return value


def _harmless(function: Any) -> Any:
    name = getattr(function, "__name__", "")
    receiver = getattr(function, "__self__", None)
    kind = receiver if isinstance(receiver, type) else type(receiver)
    if (
        issubclass(kind, str | bytes | frozenset)
        or any(issubclass(kind, base) and name in names.split() for base, names in _METHODS.items())
        or any(
            name in names.split() and getattr(sys.modules.get(module), name, None) is function
            for module, names in _BUILDERS.items()
        )
        or (isinstance(function, type) and _is_record(function))
    ):
        return function
    raise _Computed


def _is_record(cls: type) -> bool:
    """Whether making an instance only stores the arguments."""
    if cls.__module__.startswith("axiom_nb.model."):
        return True
    if dataclasses.is_dataclass(cls):
        generated = getattr(getattr(cls.__init__, "__code__", None), "co_filename", "") == "<string>"
        return generated and not hasattr(cls, "__post_init__")
    if issubclass(cls, model := getattr(sys.modules.get("pydantic.main"), "BaseModel", ())):
        return all(getattr(cls, hook) is getattr(model, hook) for hook in ("__init__", "model_post_init"))
    return issubclass(cls, enum.Enum) or (issubclass(cls, tuple) and hasattr(cls, "_fields"))


def _same(fresh: Any, live: Any) -> bool:
    if fresh is live or (reference_of(fresh) and reference_of(fresh) == reference_of(live)):
        return True
    if type(fresh) is not type(live):
        return False
    if isinstance(fresh, functools.partial | string.Template | CachedFunction):
        return all(_same(getattr(fresh, name, None), getattr(live, name, None)) for name in _ATTRIBUTES)
    if isinstance(fresh, Mapping):
        return len(fresh) == len(live) and _same(list(fresh.items()), list(live.items()))
    if isinstance(fresh, list | tuple | deque):
        return len(fresh) == len(live) and all(map(_same, fresh, live))
    if isinstance(fresh, FunctionType):
        return _same_function(fresh, live)
    if isinstance(fresh, type | TypeVar | NewType):  # made by a call, such as namedtuple()
        return bool(_outline(fresh) == _outline(live))
    if isinstance(fresh, float) or type(fresh).__module__ == "typing":  # nan; Annotated[…, Field()]
        return repr(fresh) == repr(live)
    return type(fresh) is object or bool(fresh == live)


def _same_function(fresh: FunctionType, live: FunctionType) -> bool:
    ours, theirs = fresh.__code__, live.__code__
    if ours.co_filename == "<constant>":  # Evaluating a lambda again gives a new function from the same line.
        same_place = (ours.co_name, ours.co_firstlineno) == (theirs.co_name, theirs.co_firstlineno)
        return same_place and (bool(live.__closure__) or outline(ours) == outline(theirs))
    # The function's cell has been run again without a change.
    plain = fresh.__globals__ is live.__globals__ and not fresh.__closure__ and not live.__closure__
    defaults = [(each.__defaults__, each.__kwdefaults__) for each in (fresh, live)]
    return plain and outline(ours) == outline(theirs) and _same(*defaults)


def _outline(made: Any) -> object:
    return made.__name__, getattr(made, "_fields", None), list(getattr(made, "__members__", ()))
