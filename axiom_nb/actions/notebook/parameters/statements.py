"""A cell's top-level statements, and the global names that each reads and binds."""

import ast
import dis
import re
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from types import CodeType

from axiom_nb.model.values import JsonObject
from axiom_nb.platform.interpreter import parse

INJECTED = "injected-parameters"
_FILE = "<notebook cell>"
_DEEPEST = 200
_WORD = re.compile(r"[^\W\d]\w*")
_MAGIC = re.compile(rb"(\s*)((?:[^=#'\"!%]+=\s*)?)([%!].*|\?.*|[\w.]+\?\??\s*)")
_ASSIGNED = re.compile(r"^(\w+)[ \t]*=(?!=)", re.MULTILINE)
_TIMED = re.compile(rb"(\s*)%time ")
# The bodies of these cell magics are Python, and run among the notebook's variables.
_PYTHON_CELL_MAGIC = re.compile(rb"%%(time|capture|prun)\b")
# How other magics and shell lines take a variable. `:name` is SQL's way, and `-i name` is R's.
_EXPANDED = re.compile(r"[$:]\w+|\{[^{}]*\}| -i [\w,]+")
_TAKES_PYTHON = re.compile(r"%%?(time|timeit|prun|debug)\b")
_BY_NAME = {"globals", "locals", "vars", "dir", "eval", "exec", "get_ipython"}
_RUNS_OTHER_CODE = re.compile(r"%(run|load|store|reset|reset_selective|xdel)\b")


@dataclass(frozen=True)
class Statement:
    """Magics and shell lines stand in `node` as `0`, and a cell that is not Python has no node."""

    node: ast.stmt | None
    magics: tuple[str, ...]

    @cached_property
    def uses(self) -> list[tuple[str, bool]]:
        """Each name as it is used, in order, with whether that binds it. A function's body is included."""
        found = [(name, False) for magic in self.magics for name in _mentioned(magic)]
        if self.node is None:
            assigned = [] if self.magics[0].startswith("%") else _ASSIGNED.findall(self.magics[0])
            return [(name, True) for name in assigned] + found
        found += _uses(self._code)
        texts = [n.value for n in ast.walk(self.node) if isinstance(n, ast.Constant) and type(n.value) is str]
        # As in `table.query("region == @region")` and `globals().get("region")`.
        names = [name for text in texts for name in re.findall(r"@(\w+)", text)]
        if any(name in _BY_NAME for name, _ in found):
            names += [name for text in texts for name in _WORD.findall(text)]
        return [(name, False) for name in names] + found

    @cached_property
    def is_dynamic(self) -> bool:
        """Whether it may read or bind names that it does not mention."""
        return (
            any(_reaches_any_name(self.node) if self.node else ())
            or any(_RUNS_OTHER_CODE.search(magic) for magic in self.magics)
            or self.imports_all
        )

    @cached_property
    def imports_all(self) -> bool:
        nodes = ast.walk(self.node) if self.node else ()
        return any(isinstance(node, ast.alias) and node.name == "*" for node in nodes)

    @property
    def defines(self) -> str | None:
        """The name of the function or class that it defines, whose body runs only later."""
        match self.node:
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
                return name
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Lambda()):
                return name
        return None

    @cached_property
    def uses_now(self) -> list[tuple[str, bool]]:
        if not self.defines:
            return self.uses
        return list(_uses(self._code, depth=isinstance(self.node, ast.ClassDef)))

    @cached_property
    def _code(self) -> CodeType:
        # The compiler knows exactly which names are global.
        with suppress(SyntaxError):
            module = ast.Module([self.node] if self.node else [], [])
            code: CodeType = compile(module, _FILE, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, True)
            return code
        return compile("", _FILE, "exec")


@dataclass(frozen=True)
class ParsedCell:
    # In UTF-8, in which the nodes count their columns.
    lines: tuple[bytes, ...]
    statements: tuple[Statement, ...]


def will_run(cell: JsonObject) -> bool:
    return cell["cell_type"] == "code" and not {INJECTED, "skip-execution"} & set(cell["metadata"]["tags"])


@lru_cache(maxsize=512)
def parsed(source: str) -> ParsedCell:
    """Every line and column stays where it is, which IPython's own transformer does not promise."""
    # The kernel gives these warnings when it runs the cell.
    warnings.filterwarnings("ignore", module=re.escape(_FILE))
    if source.lstrip("\r\n").startswith((" ", "\t")):  # IPython runs a cell that is indented as a whole.
        source = textwrap.dedent(source)
    lines = tuple(source.encode().splitlines(keepends=True))
    python, magics = [line.rstrip(b"\r\n") for line in lines], dict[int, str]()
    while True:
        try:
            body = _shallow(parse(b"\n".join(python).decode(), _FILE)).body
            break
        except SystemError:  # Python 3.11 can raise this when two threads parse at once.
            continue
        except (SyntaxError, ValueError, RecursionError) as error:
            if not _blank_magic(python, (getattr(error, "lineno", None) or 1) - 1, magics):
                return ParsedCell(lines, (Statement(None, (source.strip(),)),))
    spans = [(node, range(node.lineno - 1, node.end_lineno or 0)) for node in body]
    return ParsedCell(
        lines, tuple(Statement(node, tuple(magics[n] for n in span if n in magics)) for node, span in spans)
    )


def _shallow(module: ast.Module) -> ast.Module:
    """Refuses a tree that is too deep to walk by recursion."""
    level: list[ast.AST] = [module]
    for _ in range(_DEEPEST):
        if not (level := [child for node in level for child in ast.iter_child_nodes(node)]):
            return module
    raise RecursionError


def _blank_magic(lines: list[bytes], failed: int, magics: dict[int, str]) -> bool:
    """Makes Python of the line at which parsing failed, if it is IPython's own syntax."""
    if failed >= len(lines):
        return False
    if not _MAGIC.fullmatch(lines[failed]):
        # A quote in a shell line is reported before the lines above it are.
        failed = next((n for n, line in enumerate(lines) if _MAGIC.fullmatch(line)), failed)
    line = lines[failed]
    if line.lstrip().startswith(b"%%") and not _PYTHON_CELL_MAGIC.match(line.lstrip()):
        return False
    if timed := _TIMED.match(line):
        lines[failed] = timed[1] + b"None; " + line[timed.end() :]
        return True
    if not (found := _MAGIC.fullmatch(line)):
        return False
    last, text = failed, found[3]
    while lines[last].endswith(b"\\") and last + 1 < len(lines):
        last += 1
        text += b"\n" + lines[last]
    lines[failed : last + 1] = [found[1] + found[2] + b"0"] + [b""] * (last - failed)
    magics[failed] = text.decode()
    return True


def _mentioned(magic: str) -> list[str]:
    if python := _TAKES_PYTHON.match(magic):
        return _WORD.findall(magic, python.end())
    return _WORD.findall(" ".join(_EXPANDED.findall(magic)) if magic.startswith(("!", "%")) else magic)


def _reaches_any_name(node: ast.AST) -> Iterator[bool]:
    """`globals()` does, unless it is only asked for a name that is spelt out."""
    match node:
        case (
            ast.Subscript(ast.Call(ast.Name("globals" | "locals")), ast.Constant(), ast.Load())
            | ast.Compare(ast.Constant(), _, [ast.Call(ast.Name("globals" | "locals" | "vars"))])
            | ast.Call(ast.Attribute(ast.Call(ast.Name("globals" | "locals")), "get"), [ast.Constant(), *_])
        ):
            return
        case ast.Call(ast.Name("globals" | "locals" | "eval" | "exec" | "get_ipython")):
            yield True
        case ast.Call(ast.Name("vars"), []):
            yield True
    for child in ast.iter_child_nodes(node):
        yield from _reaches_any_name(child)


def _uses(code: CodeType, depth: int = 99, is_top: bool = True) -> Iterator[tuple[str, bool]]:
    for each in dis.get_instructions(code):
        if each.opname in ("LOAD_NAME", "LOAD_GLOBAL"):
            yield each.argval, False
        elif each.opname == "STORE_GLOBAL" or (is_top and each.opname == "STORE_NAME"):
            yield each.argval, True
        elif depth and isinstance(each.argval, CodeType):
            yield from _uses(each.argval, depth - 1, is_top=False)
