"""Gives the functions that one process rebuilds the same class for the same definition, as a kernel does."""

import ast
import threading
from collections.abc import Collection, Mapping

from axiom_nb.stored_code.analysis.bytecode import uses_of
from axiom_nb.stored_code.analysis.touches import touches_in

# It is held while statements run, so that two threads do not each make the class.
lock = threading.RLock()
# By key: the value, and what the ids in the key stand for.
known: dict[object, tuple[object, object]] = {}


def bound_by(statement: ast.stmt) -> str | None:
    return (
        ast.unparse(statement.targets[0])
        if isinstance(statement, ast.Assign)
        else getattr(statement, "name", None)
    )


def keys_for(
    tree: ast.Module, namespace: Mapping[str, object], private: Collection[str]
) -> dict[str, object]:
    """Returns a key for each class and for all that it uses.

    A key covers everything that its definition depends on.

    `namespace` has what is imported or made by setups. Whatever uses a `private` name, or a variable that the
    code changes, is not shared.
    """
    statements = {name: each for each in tree.body if (name := bound_by(each))}
    classes = [name for name, each in statements.items() if _makes_a_class(each)]
    if not classes:
        return {}
    uses = {name: uses_of(ast.unparse(each)) for name, each in statements.items()}
    changed = {each.root for each in touches_in(tree, True) if each.in_place or not (each.path or each.call)}
    unshared = {*private, *(changed & statements.keys() - {*classes})}

    def closure(start: str) -> set[str]:
        found, pending = {start}, [start]
        while pending:
            if used := uses.get(pending.pop()):
                pending += (new := {*used.reads, *used.hints, *used.writes} - found)
                found |= new
        return found

    def key(name: str) -> object:
        names = sorted(closure(name))
        parts = (
            ast.dump(statements[each]) if each in statements else id(namespace.get(each)) for each in names
        )
        return name, *zip(names, parts, strict=True)

    wanted = (names for names in map(closure, classes) if names.isdisjoint(unshared))
    return {name: key(name) for name in set[str]().union(*wanted) & statements.keys()}


def _makes_a_class(statement: ast.stmt) -> bool:
    match statement:
        case ast.Assign(value=ast.Call(func=ast.Name(id=maker) | ast.Attribute(attr=maker))):
            return maker in ("namedtuple", "NamedTuple") or maker.endswith(("Enum", "Flag"))
    return isinstance(statement, ast.ClassDef)
