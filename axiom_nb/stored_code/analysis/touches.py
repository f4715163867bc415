"""What statements assign to and call, read from their syntax alone."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

_IN_PLACE = frozenset(
    [
        "add",
        "addFilter",
        "addHandler",
        "append",
        "appendleft",
        "clear",
        "difference_update",
        "discard",
        "extend",
        "extendleft",
        "fill",
        "fit",
        "fit_transform",
        "insert",
        "intersection_update",
        "move_to_end",
        "partial_fit",
        "pop",
        "popitem",
        "popleft",
        "put",
        "register",
        "remove",
        "reverse",
        "rotate",
        "set_params",
        "setLevel",
        "setdefault",
        "sort",
        "subtract",
        "update",
    ]
)
# These change their first argument.
_CHANGERS = frozenset({"heappush", "heappop", "heapify", "insort", "shuffle"})
ITEM, RESULT = "[]", "()"


@dataclass(frozen=True)
class Touch:
    """An assignment to, or a call of, `root` followed by `path`."""

    line: int
    root: str
    # Attributes, with ITEM for a subscript and RESULT for a call.
    path: tuple[str, ...]
    # The literal text in the last subscript, or in the call's first argument.
    key: str | None = None
    call: ast.Call | None = None
    # What is assigned, if that is a plain expression.
    value: ast.expr | None = None
    # Nothing is done with the call's result.
    bare: bool = False
    decorates: bool = False

    @property
    def in_place(self) -> bool:
        """Whether the statement changes an object that can be reached from the root."""
        if RESULT in self.path or not self.path:
            return False
        if not self.call:
            return True
        flags = (each for each in self.call.keywords if each.arg == "inplace")
        return self.path[-1] in _IN_PLACE or any(getattr(each.value, "value", True) for each in flags)


@lru_cache(maxsize=16384)
def touches_in(node: ast.AST, deep: bool = False) -> tuple[Touch, ...]:
    """The assignments and calls in a cell or a function's body.

    With `deep`, nested functions are included.
    """
    if isinstance(node, ast.Lambda):
        return tuple(_walk([node.body], deep))
    return tuple(_walk(getattr(node, "body", ()), deep))


def _walk(nodes: Iterable[ast.AST], deep: bool) -> Iterator[Touch]:
    pending = list(nodes)[::-1]
    bare: set[ast.AST] = set()
    assigned: dict[ast.AST, ast.expr | None] = {}
    shared: set[str] = set()
    while pending:
        children = list(ast.iter_child_nodes(node := pending.pop()))
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                for each in node.decorator_list:
                    call = each if isinstance(each, ast.Call) else ast.Call(each, [], [])
                    if found := chain(call.func):
                        yield Touch(each.lineno, *found, _key(call), call, bare=True, decorates=call is each)
                if not deep and not isinstance(node, ast.ClassDef):
                    continue
            case ast.Lambda() if not deep:
                continue
            case ast.Global(names=names) | ast.Nonlocal(names=names):
                shared.update(names)
            case ast.Name(id=name, ctx=ast.Store() | ast.Del()) if name in shared:
                yield Touch(node.lineno, name, ())
            case ast.Expr(value=value) | ast.Assign(targets=[ast.Name(id="_")], value=value):
                bare.add(value)
            case ast.Assign(targets=targets, value=value):
                assigned.update(dict.fromkeys(targets, value))
            case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
                if found := chain(node):
                    key = _text(node.slice) if isinstance(node, ast.Subscript) else None
                    yield Touch(node.lineno, *found, key, value=assigned.get(node))
            case ast.Call():
                yield from _called(node, node in bare)
        pending.extend(reversed(children))


def _called(call: ast.Call, bare: bool) -> Iterator[Touch]:
    if not (callee := chain(call.func)):
        return
    root, path = callee
    first = chain(call.args[0]) if call.args else None
    if first and root in ("setattr", "delattr") and not path and len(call.args) > 1:
        yield Touch(call.lineno, first[0], (*first[1], _text(call.args[1]) or ITEM))
    elif first and (path[-1] if path else root) in _CHANGERS:
        yield Touch(call.lineno, first[0], (*first[1], ITEM))
    else:
        yield Touch(call.lineno, root, path, _key(call), call, bare=bare)


def chain(node: ast.AST) -> tuple[str, tuple[str, ...]] | None:
    """The name that an expression such as `a.b[0].c` starts from, and the path from there."""
    path: list[str] = []
    while not isinstance(node, ast.Name):
        match node:
            case ast.Attribute(value=node, attr=attribute):
                path.append(attribute)
            case ast.Subscript(value=node):
                path.append(ITEM)
            case ast.Call(func=node):
                path.append(RESULT)
            case _:
                return None
    return node.id, tuple(reversed(path))


def _key(call: ast.Call) -> str | None:
    return _text(call.args[0]) if call.args else None


def _text(node: ast.expr) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


@lru_cache(maxsize=4096)
def cached_in(function: ast.AST) -> frozenset[str]:
    """The names that a function both tests and returns. It uses those as a cache."""
    nodes = list(ast.walk(function))
    tested = [node.test for node in nodes if isinstance(node, ast.If)]
    returned = [node.value for node in nodes if isinstance(node, ast.Return) and node.value]
    return frozenset(_names(tested) & _names(returned))


def _names(expressions: list[ast.expr]) -> set[str]:
    return {node.id for each in expressions for node in ast.walk(each) if isinstance(node, ast.Name)}
