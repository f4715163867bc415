"""Works out which names code may read, so that what cannot be saved is missed only if it is needed.

Besides the names of variables, there are these:

- `import pandas`: code that uses a library or one of the project's packages.
- `cursor.result`: the rows of the last query of the variable `cursor`.
- `.rollback`: any use of an attribute that is in `_WATCHED_ATTRIBUTES`, or that sets a random seed.
- `random()`, `setseed()`, `changes()` and a few more: those functions of SQL.
- `insert()` and `write()`: a statement of SQL that adds rows, and one that changes any.
- `ALWAYS`, which all code reads, and `EVERYTHING`, which code reads if it looks up variables by text.
"""

import ast
import dis
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from types import CodeType

from axiom_nb.platform.interpreter import parse

ALWAYS, EVERYTHING = "", "*"
_WATCHED_ATTRIBUTES = re.compile(r"commit|rollback|sample|shuffle|total_changes|.*seed.*")
_RESULT_ATTRIBUTES = re.compile(r"fetch.*|df|pl|arrow|to_arrow.*|description|rowcount|lastrowid")
_RESULT_READERS = {"list", "tuple", "set", "dict", "next", "iter", "sorted", "enumerate", "zip"}
_RUNS_TEXT = {"eval", "exec", "run_line_magic", "run_cell_magic", "run_cell", "system", "getoutput"}
_LISTS_VARIABLES = {"globals", "locals", "vars", "dir"}
# DuckDB and Polars look up a table by its variable's name, and so does pandas with `@name`.
_NAMED_IN_QUERY = re.compile(r"(?:\b(?:from|join)\s+|@)([^\W\d]\w*)", re.IGNORECASE)
_FUNCTION_IN_QUERY = re.compile(
    r"\b(random|setseed|last_insert_rowid|(?:total_)?changes)\s*\(", re.IGNORECASE
)
_STATEMENTS = {
    "insert()": re.compile(r"\b(insert|replace)\s+into\b|\binsert\s+or\b", re.IGNORECASE),
    "write()": re.compile(
        r"\b(insert|replace)\s+(into|or)\b|\bdelete\s+from\b|\bupdate\s+\S+\s+set\b", re.IGNORECASE
    ),
}
_WORD = re.compile(r"[^\W\d]\w*")
_Scope = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


@lru_cache(maxsize=1024)
def parsed(source: str) -> ast.Module:
    """The cell as Python. A cell that has a syntax error runs nothing, so it is empty."""
    try:
        return parse(source)
    except (SyntaxError, ValueError):
        from IPython.core.inputtransformer2 import TransformerManager

    try:
        return parse(TransformerManager().transform_cell(source))  # type: ignore[no-untyped-call]
    except (SyntaxError, ValueError):
        return ast.Module([], [])


def reads_of_cells(sources: Sequence[str]) -> list[set[str]]:
    """For each cell, the names that it may read before it or an earlier one of these cells has set them."""
    bound: set[str] = set()
    found = []
    for source in sources:
        reads, binds = _reads_and_binds(source)
        found.append({name for name in reads if not _is_bound(name, bound)})
        bound |= binds
    return found


@lru_cache(maxsize=4096)
def reads_of_code(code: CodeType) -> frozenset[str]:
    """The names that a function may read."""
    instructions = list(dis.get_instructions(code))
    names = {each.argval for each in instructions if each.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    if names & {"globals", "eval", "exec"}:
        names.add(EVERYTHING)
    names |= {library_name(each.argval) for each in instructions if each.opname == "IMPORT_NAME"}
    names |= {f".{name}" for name in code.co_names if _WATCHED_ATTRIBUTES.fullmatch(name)}
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names |= reads_of_code(constant)
        elif isinstance(constant, str):
            names.update(_reads_of_text(constant))
    return frozenset(names)


def reached(names: Iterable[str], reads: Mapping[str, Iterable[str]]) -> set[str]:
    """The names, and all that they lead to: a function leads to the variables that it reads, for example."""
    found: set[str] = set()
    pending = list(names)
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += reads.get(name, ())
            if name == EVERYTHING:
                pending += [each for each in reads if each.isidentifier()]
    return found


def library_name(module: str) -> str:
    return f"import {module.partition('.')[0]}"


def dotted(node: ast.expr) -> list[str]:
    """The parts of `a.b.c`. Empty for any other expression."""
    if isinstance(node, ast.Attribute) and (owner := dotted(node.value)):
        return [*owner, node.attr]
    return [node.id] if isinstance(node, ast.Name) else []


def _reads_of_text(text: str) -> list[str]:
    functions = (f"{name.lower()}()" for name in _FUNCTION_IN_QUERY.findall(text))
    statements = (name for name, pattern in _STATEMENTS.items() if pattern.search(text))
    return [*_NAMED_IN_QUERY.findall(text), *functions, *statements]


def _is_bound(name: str, bound: set[str]) -> bool:
    return name in bound or name.partition(".")[0] in bound


@lru_cache(maxsize=1024)
def _reads_and_binds(source: str) -> tuple[set[str], set[str]]:
    flow = _Flow()
    try:
        flow.visit(parsed(source))
    except RecursionError:
        return {ALWAYS, EVERYTHING, *_WORD.findall(source)}, set()
    return flow.reads | {ALWAYS}, flow.bound


class _Flow(ast.NodeVisitor):
    """Visits code in the order that it runs. A name counts as bound only if it is bound on every path."""

    def __init__(self) -> None:
        self.reads: set[str] = set()
        self.bound: set[str] = set()

    def _read(self, *names: str) -> None:
        self.reads.update(name for name in names if not _is_bound(name, self.bound))

    def _visit(self, *nodes: ast.AST | None) -> None:
        for node in filter(None, nodes):
            self.visit(node)

    def _branch(self, *nodes: ast.AST | None, given: Iterable[str] = ()) -> set[str]:
        """Visits code that may not run, and returns what is bound if it does."""
        before, self.bound = self.bound, self.bound | set(given)
        self._visit(*nodes)
        after, self.bound = self.bound, before
        return after

    def _read_rows(self, node: ast.expr) -> None:
        if isinstance(node, ast.Name):
            self._read(f"{node.id}.result")

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Store):
            self.bound.add(node.id)
        else:
            self._read(node.id)

    def visit_Constant(self, node: ast.Constant) -> None:
        if isinstance(node.value, str):
            self._read(*_reads_of_text(node.value))

    def visit_Attribute(self, node: ast.Attribute) -> None:
        self.visit(node.value)
        if _WATCHED_ATTRIBUTES.fullmatch(node.attr):
            self._read(f".{node.attr}")
        if node.attr in ("user_ns", "f_globals"):
            self._read(EVERYTHING)
        if _RESULT_ATTRIBUTES.fullmatch(node.attr):
            self._read_rows(node.value)

    def visit_Call(self, node: ast.Call) -> None:
        self.generic_visit(node)
        path = dotted(node.func)
        name = node.func.attr if isinstance(node.func, ast.Attribute) else "".join(path)
        if name in _RUNS_TEXT:
            texts = [each.value for each in node.args if isinstance(each, ast.Constant)]
            self._read(*_WORD.findall(" ".join(map(str, texts))))
            runs_file = name == "run_line_magic" and texts[:1] == ["run"] and "-i" in str(texts[-1]).split()
            if runs_file or (len(path) == 1 and not texts):
                self._read(EVERYTHING)
        if len(path) == 1 and name in _LISTS_VARIABLES and not node.args:
            self._read(EVERYTHING)
        if len(path) == 1 and name in _RESULT_READERS:
            for argument in node.args:
                self._read_rows(argument)
        if len(path) == 2 and name.startswith("execute"):
            self.bound.add(f"{path[0]}.result")

    def visit_Assign(self, node: ast.Assign) -> None:
        self._visit(node.value, *node.targets)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        self._visit(node.annotation, node.value, node.value and node.target)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        self._read(*dotted(node.target)[:1])
        self._visit(node.value, node.target)

    def visit_NamedExpr(self, node: ast.NamedExpr) -> None:
        self.visit(node.value)  # It may stand where it is skipped, so it binds nothing for certain.

    def visit_Import(self, node: ast.Import) -> None:
        self._read(*(library_name(alias.name) for alias in node.names))
        self.bound.update(alias.asname or alias.name.partition(".")[0] for alias in node.names)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        self._read(library_name(node.module or ""))
        self.bound.update(alias.asname or alias.name for alias in node.names if alias.name != "*")

    def visit_If(self, node: ast.If) -> None:
        self.visit(node.test)
        self.bound = self._branch(*node.body) & self._branch(*node.orelse)

    def visit_IfExp(self, node: ast.IfExp) -> None:
        self._branch(node.test, node.body)
        self._branch(node.orelse)

    def visit_For(self, node: ast.For | ast.AsyncFor) -> None:
        self.visit(node.iter)
        self._read_rows(node.iter)
        self._branch(node.target, *node.body)
        self._branch(*node.orelse)

    def visit_While(self, node: ast.While) -> None:
        self._branch(node.test, *node.body)
        self._branch(*node.orelse)

    def visit_Try(self, node: ast.Try | ast.TryStar) -> None:
        ends = [self._branch(*node.body, *node.orelse)]
        ends += [self._branch(each, given=filter(None, [each.name])) - {each.name} for each in node.handlers]
        self.bound = self._branch(*node.finalbody) | set.intersection(*ends)

    def visit_withitem(self, node: ast.withitem) -> None:
        self.generic_visit(node)
        if isinstance(node.context_expr, ast.Name):  # `with connection:` rolls back on an error.
            self._read(".rollback")

    def visit_match_case(self, node: ast.match_case) -> None:
        self._branch(node.pattern, node.guard, *node.body)

    def visit_FunctionDef(self, node: _Scope) -> None:
        self.visit(node.args)
        inner = list(ast.walk(node))
        own = {each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)}
        own |= {each.id for each in inner if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
        own -= {name for each in inner if isinstance(each, ast.Global) for name in each.names}
        if isinstance(node, ast.Lambda):
            self._branch(node.body, given=own)
        else:
            self._visit(*node.decorator_list, node.returns)
            self.bound.add(node.name)
            self._branch(*node.body, given=own)

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self._visit(*node.decorator_list, *node.bases, *node.keywords)
        self._branch(*node.body)
        self.bound.add(node.name)

    def visit_ListComp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> None:
        self._read_rows(node.generators[0].iter)
        loops = [part for loop in node.generators for part in (loop.iter, loop.target, *loop.ifs)]
        self._branch(*loops, *([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]))

    visit_AsyncFor = visit_For
    visit_TryStar = visit_Try
    visit_AsyncFunctionDef = visit_Lambda = visit_FunctionDef
    visit_SetComp = visit_GeneratorExp = visit_DictComp = visit_ListComp
