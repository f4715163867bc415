"""What compiled code says about the globals it uses. The compiler has applied the scoping rules."""

import __future__

import ast
import dis
import hashlib
import inspect
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType

from msgspec import Struct, field

from axiom_nb.platform.interpreter import parse

LAZY_ANNOTATIONS = __future__.annotations.compiler_flag
_LOADS = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"}
_COMPREHENSIONS = {"<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>"}
_IN_EVERY_MODULE = {"__name__", "__doc__", "__annotations__", "__conditional_annotations__"}


class Uses(Struct):
    reads: dict[str, set[tuple[str, ...]]] = field(default_factory=dict)  # with the attributes that follow
    at_once: set[str] = field(default_factory=set)  # read by the statement itself, not by a later call
    later: set[str] = field(default_factory=set)  # read by a later call
    writes: set[str] = field(default_factory=set)
    imports: set[str] = field(default_factory=set)  # top-level modules
    hints: set[str] = field(default_factory=set)  # named only in annotations that are not evaluated


@lru_cache(maxsize=4096)
def uses_of(text: str, lazy_annotations: bool = False) -> Uses:
    uses, tree = Uses(), parse(text)
    flags = LAZY_ANNOTATIONS if lazy_annotations else 0
    _scan(compile(tree, "<stored>", "exec", flags, dont_inherit=True), uses, at_once=True)
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            uses.imports.update(alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            uses.imports.add(node.module.partition(".")[0])
        if annotation := getattr(node, "annotation", None) or getattr(node, "returns", None):
            uses.hints.update(name for name in _hinted(annotation) if name not in uses.reads)
    return uses


def _scan(code: CodeType, uses: Uses, at_once: bool) -> None:
    own = set(_IN_EVERY_MODULE)
    name, path = "", tuple[str, ...]()
    for step in dis.get_instructions(code):
        if step.opname in _LOADS and step.argval not in own:
            name, path = step.argval, ()
            uses.reads.setdefault(name, set())
            (uses.at_once if at_once else uses.later).add(name)
        elif name and step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            path += (step.argval,)
            uses.reads[name].add(path)
        elif step.opname != "EXTENDED_ARG":
            name = ""
            if step.opname == "STORE_NAME":
                own.add(step.argval)
            elif step.opname == "STORE_GLOBAL":
                uses.writes.add(step.argval)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            runs_now = not inner.co_flags & inspect.CO_NEWLOCALS or inner.co_name in _COMPREHENSIONS
            _scan(inner, uses, at_once and runs_now)


def _hinted(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Name(id=name):
            yield name
        case ast.Constant(value=str(quoted)):
            try:
                yield from _hinted(parse(f"({quoted})"))
            except (SyntaxError, ValueError):
                return
        case ast.Subscript(value=ast.Name(id="Literal") | ast.Attribute(attr="Literal")):
            yield from _hinted(node.value)
        case ast.Call():
            yield from (each.id for each in ast.walk(node) if isinstance(each, ast.Name))
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _hinted(child)


def codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from codes_in(inner)


@lru_cache(maxsize=4096)
def globals_written(code: CodeType) -> frozenset[str]:
    steps = (step for each in codes_in(code) for step in dis.get_instructions(each))
    return frozenset(step.argval for step in steps if step.opname == "STORE_GLOBAL")


@lru_cache(maxsize=4096)
def written_first(code: CodeType) -> frozenset[str]:
    """The globals that a function assigns before it reads them."""
    steps = [step for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "STORE_GLOBAL")]
    first = {step.argval: step.opname for step in reversed(steps)}
    return frozenset(name for name, operation in first.items() if operation == "STORE_GLOBAL")


def code_digest(code: CodeType) -> str:
    """A digest of the code that does not depend on where it was compiled or on the hash seed."""

    def describe(value: object) -> object:
        if isinstance(value, CodeType):
            return value.co_code, value.co_names, value.co_varnames, describe(value.co_consts)
        if isinstance(value, frozenset):
            return sorted(map(repr, value))
        return [describe(item) for item in value] if isinstance(value, tuple) else value

    return hashlib.sha256(repr(describe(code)).encode()).hexdigest()[:16]


@lru_cache(maxsize=4096)
def outline(code: CodeType) -> tuple[object, ...]:
    """A summary that is equal for equal source.

    Bytecode is not, since it depends on what the file imports.
    """

    def operand(step: dis.Instruction) -> object:
        if isinstance(step.argval, CodeType):
            return outline(step.argval)
        if isinstance(step.argval, frozenset):
            return step.argval
        return None if step.opcode in dis.hasjrel else repr(step.argval)

    steps = (
        each for each in dis.get_instructions(code) if each.opname not in ("EXTENDED_ARG", "NOP", "PUSH_NULL")
    )
    found = [(each.opname.replace("LOAD_METHOD", "LOAD_ATTR"), operand(each)) for each in steps]
    return *found, *(each for each in code.co_consts if isinstance(each, tuple))
