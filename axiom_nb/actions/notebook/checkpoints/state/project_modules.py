"""Where one of the project's modules keeps state, and which of it another import would not give again."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from axiom_nb.actions.notebook.checkpoints.pickling.private_apis import (
    CachedFunction,
    CacheEntries,
    cache_entries,
)
from axiom_nb.platform.interpreter import parse

# In place of an attribute's name, for the entries of an `lru_cache`.
CACHE = "(cache)"
# Functions that give another result each time.
_VARIES = re.compile(
    r"(utc)?now|today|time(_ns)?|(strf|local|gm|c)time|perf_counter|monotonic|uuid[1467]|mk[ds]temp|token_.*"
    r"|u?rand.*|default_rng|Random(State)?|choices?|sample|uniform|normal|permutation"
)


def paths_in(module: ModuleType) -> Iterator[list[str]]:
    """The ways to its attributes, and to what its own classes and functions hold."""
    for name, value in _own_attributes(module):
        if not isinstance(value, ModuleType):
            yield [name]
        if isinstance(value, type | FunctionType | CachedFunction) and value.__module__ == module.__name__:
            yield from ([name, *path] for path in _paths_inside(value))


def _paths_inside(value: Any) -> Iterator[list[str]]:
    if isinstance(value, CachedFunction):
        if type(vars(value).get("__wrapped__")) is FunctionType:
            yield [CACHE]
        return
    yield from ([name] for name, _ in _own_attributes(value))
    if isinstance(value, FunctionType):
        yield from ([name] for name in ("__defaults__", "__kwdefaults__") if getattr(value, name))
        yield from (["__closure__", str(at), "cell_contents"] for at in range(len(value.__closure__ or ())))


def _own_attributes(owner: object) -> list[tuple[str, object]]:
    return [
        (name, each) for name, each in list(vars(owner).items()) if name[:2] != "__" and name != "_abc_impl"
    ]


def note_varying(module: ModuleType, varying: set[str]) -> None:
    """Adds the names that its import sets from the clock, from random numbers, or from another such name."""
    try:
        pending = parse(Path(str(module.__file__)).read_bytes()).body[::-1]
    except (OSError, SyntaxError, ValueError):
        return
    while pending:
        statement = pending.pop()
        nodes = list(ast.walk(statement))
        called = (_last_name(each.func) for each in nodes if isinstance(each, ast.Call))
        varies = any(map(_VARIES.fullmatch, called)) or not varying.isdisjoint(map(_last_name, nodes))
        if varies and isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
            varying.update(
                each.id for each in nodes if isinstance(each, ast.Name) and type(each.ctx) is ast.Store
            )
        elif varies and isinstance(statement, ast.FunctionDef | ast.ClassDef):
            varying.add(statement.name)
        if varies and not isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
            pending += [each for each in ast.iter_child_nodes(statement) if isinstance(each, ast.stmt)][::-1]


def _last_name(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def fill_cache(cached: Any, entries: CacheEntries) -> None:
    """A cache takes an entry only from its function, whose code is therefore replaced meanwhile."""
    function, entries = cached.__wrapped__, [*entries, *cache_entries(cached)]
    own = function.__code__, function.__kwdefaults__
    cached.cache_clear()
    try:
        function.__code__ = _give_result.__code__.replace(co_freevars=function.__code__.co_freevars)
        for arguments, keywords, result in entries:
            function.__kwdefaults__ = {"_axiom_result": result}
            cached(*arguments, **keywords)
    finally:
        function.__code__, function.__kwdefaults__ = own


def _give_result(*_: object, _axiom_result: object, **__: object) -> object:
    return _axiom_result
