"""The values that an expression reads from its variables, to explain why a condition was false."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from typing import TYPE_CHECKING

from axiom_nb.expressions.expression import evaluate
from axiom_nb.model.data.markers import json_form
from axiom_nb.model.data.spelling import nearest
from axiom_nb.model.values import Json

if TYPE_CHECKING:
    from lark import Lark, ParseTree

# A variable's name, followed by the keys and positions that lead into its value.
_Path = tuple[str | int, ...]


@dataclass(frozen=True)
class Read:
    # As in `event.payload.amount`.
    path: str
    value: Json
    is_missing: bool = False
    # For a missing path, an existing one that is spelled almost the same.
    meant: str | None = None


def values_read(expression: str, variables: Mapping[str, Json]) -> list[Read]:
    """One for each path that the expression names, in the order of its text. The expression must parse."""
    return [_read(path, variables) for path in _paths(expression) if path[0] in variables]


def _read(path: _Path, variables: Mapping[str, Json]) -> Read:
    value: Json = json_form(variables[str(path[0])])
    for depth, key in enumerate(path[1:], 1):
        if isinstance(value, dict) and str(key) in value:
            value = value[str(key)]
        elif isinstance(value, list) and isinstance(key, int) and key < len(value):
            value = value[key]
        else:
            near = nearest(str(key), value, 0.6) if isinstance(value, dict) else None
            meant = _written((*path[:depth], near, *path[depth + 1 :])) if near else None
            return Read(_written(path), None, is_missing=True, meant=meant)
    return Read(_written(path), value)


def _written(path: _Path) -> str:
    parts = (f".{key}" if isinstance(key, str) and key.isidentifier() else f"[{key!r}]" for key in path[1:])
    return f"{path[0]}{''.join(parts)}"


@lru_cache(maxsize=256)
def _paths(expression: str) -> list[_Path]:
    if not expression.strip():
        return []
    found = [
        (str(tree.children[0].children[0]), *_constant_keys(tree))
        for tree in _parser().parse(expression).iter_subtrees_topdown()  # type: ignore[no-untyped-call]
        if tree.data == "path" and getattr(tree.children[0], "data", None) == "name"
    ]
    return list(dict.fromkeys(found))


def _constant_keys(path: "ParseTree") -> Iterator[str | int]:
    """The keys up to the first method call or computed index."""
    from lark import Token, Tree

    for suffix in path.children[1:]:
        match suffix:
            case Tree(data="member", children=[Token() as name]):
                yield str(name)
            case Tree(data="index", children=[Tree(data="text", children=[Token() as text])]):
                yield evaluate(str(text))
            case Tree(data="index", children=[Tree(data="number", children=[Token() as n])]) if n.isdigit():
                yield int(n)
            case _:
                return


@cache
def _parser() -> "Lark":
    """Unlike the compiler's parser, this one keeps the tree."""
    from lark import Lark

    grammar = files(__package__).joinpath("grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, start="sequence", parser="lalr")
