"""A cell or a file, parsed once: its definitions, and the statements that bind each name."""

import ast
import copy
import re
from collections.abc import Iterator
from functools import cached_property
from types import CodeType

from msgspec import Struct

from axiom_nb.platform.interpreter import parse
from axiom_nb.stored_code.analysis.bytecode import codes_in

Def = ast.FunctionDef | ast.AsyncFunctionDef
Function = Def | ast.Lambda
ANY_NAME = "*"  # bound by `from x import *`, and perhaps by a magic


class Binding(Struct, frozen=True):
    """`node` is a definition, an import, the expression assigned, or None for any other way to bind."""

    unit: "Unit"
    line: int
    node: ast.AST | None
    alias: ast.alias | None = None
    amends: bool = False  # `name.x = …` or `@name.register`: changes the object, and leaves the name


class Unit:
    def __init__(self, filename: str, text: str) -> None:
        self.filename = filename
        self.text = text
        self.binds_unnamed = bool(re.search(r"import\s*\*|run_line_magic\('run'", text))
        self._bindings: dict[Function | None, dict[str, list[Binding]]] = {}
        self._texts: dict[object, str] = {}

    @cached_property
    def _words(self) -> set[str]:
        return set(re.findall(r"\w+", self.text))

    def mentions(self, name: str) -> bool:
        """A text search that avoids parsing most cells.

        In a cell magic, escapes such as \\n run into the words.
        """
        return name in self.text and (name in self._words or "run_cell_magic" in self._words)

    @cached_property
    def tree(self) -> ast.Module:
        try:
            return parse(self.text)
        except (SyntaxError, ValueError):  # history also holds the cells that did not compile
            return ast.Module([], [])

    @cached_property
    def codes(self) -> set[CodeType]:
        try:
            return set(codes_in(compile(self.tree, self.filename, "exec", dont_inherit=True)))
        except SyntaxError:
            return set()

    @cached_property
    def enclosing(self) -> dict[ast.AST, tuple[Function, ...]]:
        """Every function and class, with the functions around it, innermost first."""
        found: dict[ast.AST, tuple[Function, ...]] = {}
        pending: list[tuple[ast.AST, tuple[Function, ...]]] = [(self.tree, ())]
        while pending:
            node, around = pending.pop()
            if isinstance(node, Function | ast.ClassDef):
                found[node] = around
            inside = (node, *around) if isinstance(node, Function) else around
            pending.extend((child, inside) for child in ast.iter_child_nodes(node))
        return found

    def function_of(self, code: CodeType) -> Function | None:
        found = [node for node in self.enclosing if isinstance(node, Function) and compiles_to(node, code)]
        if len(found) > 1:  # lambdas on one line
            found = [node for node in found if isinstance(node, ast.Lambda) and _spans(node.body, code)]
        return max(found, key=lambda node: node.col_offset, default=None)

    def bindings(self, within: Function | None = None) -> dict[str, list[Binding]]:
        """The names that the top level, or one function, binds; each with its statements in order."""
        if within not in self._bindings:
            found: dict[str, list[Binding]] = {}
            for node in ast.iter_child_nodes(within or self.tree):
                for name, binding in self._bound_by(node, looping=False):
                    found.setdefault(name, []).append(binding)
            self._bindings[within] = found
        return self._bindings[within]

    def _bound_by(self, node: ast.AST, looping: bool) -> Iterator[tuple[str, Binding]]:
        line = getattr(node, "lineno", 0)
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                yield node.name, Binding(self, first_line(node), node)
                for decorator in node.decorator_list:
                    match decorator.func if isinstance(decorator, ast.Call) else decorator:
                        case ast.Attribute(value=ast.Name(id=name), attr="register"):
                            yield name, Binding(self, line, None, amends=True)
            case ast.Import() | ast.ImportFrom():
                for alias in node.names:
                    yield alias.asname or alias.name.partition(".")[0], Binding(self, line, node, alias)
            case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value) if not looping:
                yield from self._bound_by(value, looping)
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    yield from self._assigned(target, value)
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                yield name, Binding(self, line, None)
            case ast.Attribute(value=ast.Name(id=name), ctx=ast.Store()):
                yield name, Binding(self, line, None, amends=True)
            case ast.Call(func=ast.Attribute(attr="run_cell_magic" | "run_line_magic")):
                yield ANY_NAME, Binding(self, line, node)
            case ast.comprehension() | ast.Lambda() | ast.AnnAssign(value=None):
                pass
            case _:
                if isinstance(node, ast.MatchAs | ast.MatchStar) and node.name:
                    yield node.name, Binding(self, line, None)
                looping = looping or isinstance(node, ast.For | ast.AsyncFor | ast.While)
                for child in ast.iter_child_nodes(node):
                    yield from self._bound_by(child, looping)

    def _assigned(self, target: ast.expr, value: ast.expr) -> Iterator[tuple[str, Binding]]:
        match target, value:
            case ast.Name(id=name), _:
                yield name, Binding(self, target.lineno, value)
            case ast.Tuple(elts=targets), ast.Tuple(elts=values) if len(targets) == len(values):
                for pair in zip(targets, values, strict=True):
                    yield from self._assigned(*pair)
            case _:
                yield from self._bound_by(target, looping=False)

    def assignment(self, name: str, value: ast.expr) -> str:
        if (name, value) not in self._texts:
            meant = ast.Assign([ast.Name(name, ast.Store())], value, lineno=1)
            written = f"{name} = {ast.get_source_segment(self.text, value)}"
            self._texts[name, value] = _faithful(written, meant)
        return self._texts[name, value]

    def definition(self, node: Def | ast.ClassDef, decorators: list[ast.expr]) -> str:
        """The definition as it would stand at the top level, with only these decorators."""
        key = (node, *decorators)
        if key not in self._texts:
            lines = self.text.split("\n")
            spans: list[ast.expr | ast.stmt] = [*decorators, node]
            written = (line for each in spans for line in lines[each.lineno - 1 : each.end_lineno])
            indent = lines[node.lineno - 1][: node.col_offset]
            meant = copy.copy(node)
            meant.decorator_list = decorators
            self._texts[key] = _faithful(
                "\n".join(line.removeprefix(indent) for line in written), _hoisted(meant, self)
            )
        return self._texts[key]


def _hoisted(node: ast.stmt, unit: Unit) -> ast.stmt:
    """Closure variables are stored as globals, so `nonlocal` becomes `global`."""
    if "nonlocal" not in unit.text:
        return node

    def rewrite(parent: ast.AST, inner: set[str], outer: set[str]) -> None:
        if isinstance(parent, Def):
            shared = {n for each in parent.body if isinstance(each, ast.Nonlocal) for n in each.names}
            inner, outer = set(Unit("", "").bindings(parent)) - shared, outer | inner
        for child in ast.iter_child_nodes(parent):
            if isinstance(child, ast.Nonlocal) and outer.isdisjoint(child.names):
                child.__class__ = ast.Global  # type: ignore[assignment]
            rewrite(child, inner, outer)

    rewrite(node := copy.deepcopy(node), set(), set())
    return node


def _faithful(written: str, meant: ast.stmt) -> str:
    """Keeps the author's own layout and comments, unless moving the text has changed what it means."""
    try:
        if [ast.dump(each) for each in parse(written).body] == [ast.dump(meant)]:
            return written
    except SyntaxError:
        pass
    return ast.unparse(meant)


def first_line(node: Function | ast.ClassDef) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


def compiles_to(node: Function, code: CodeType) -> bool:
    return getattr(node, "name", "<lambda>") == code.co_name and first_line(node) == code.co_firstlineno


def _spans(node: ast.expr, code: CodeType) -> bool:
    start, end = (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)
    return all(
        start <= (line, column) and (end_line, end_column) <= end
        for line, end_line, column, end_column in code.co_positions()
        if end_column
    )
