"""Writes a job's inputs into its notebook, so that each takes effect, or warns that it does not."""

import ast
import json
import keyword
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from axiom_nb.actions.notebook.parameters import assignments
from axiom_nb.actions.notebook.parameters.assignments import Place, is_tagged
from axiom_nb.actions.notebook.parameters.statements import INJECTED, Statement, parsed, will_run
from axiom_nb.model.data.markers import MARKER, is_converted
from axiom_nb.model.data.names import matched_names
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.home import Home
from axiom_nb.model.values import Json, JsonObject

_ASSIGNED = re.compile(r"^(\w+)[ \t]*(?:[:=]|<-)", re.MULTILINE)
# IPython takes far longer over a long literal than over the same value as JSON text.
_LONGEST_LITERAL = 2000
# Each is imported only where it is used, since the kernel's environment may not have this package.
_IMPORTS = {
    "_loads": "from json import loads as _loads",
    "_restored": "from axiom_nb.values import restored as _restored",
    "_converted": "from axiom_nb.actions.notebook.parameters.inputs import converted as _converted",
}

# A line and a column, counted from 0.
_Position = tuple[int, int]


@dataclass(frozen=True)
class _Value:
    source: str
    helpers: tuple[str, ...] = ()


def with_parameters(
    notebook: JsonObject,
    inputs: JsonObject,
    language: str,
    home: Home,
    *,
    exact: bool = False,
    first_rules: bool = False,
) -> JsonObject:
    """The notebook with its inputs set. By `first_rules` that is only after its first tagged cell."""
    cells, is_python = notebook["cells"], language.lower() == "python"
    inputs = by_variable(inputs, cells, first_rules)
    sources: dict[int, str] = {}
    if not is_python:
        from axiom_nb.actions.notebook.parameters.translators import translated

        added = {n: translated(inputs, language, home) for n in _tagged(cells, first_rules) if inputs}
    else:
        values = {name: _written(value, home) for name, value in inputs.items()}
        if first_rules:
            added = {n: _cell_source(values) for n in _tagged(cells, first_rules) if inputs}
        else:
            added, sources = _python(cells, values, exact)
    result = []
    for number, cell in enumerate([None, *cells]):
        if cell and INJECTED not in cell["metadata"]["tags"]:
            result.append({**cell, "source": sources.get(number, cell["source"])})
        if number in added:
            id = INJECTED if number == min(added) else f"{INJECTED}-{number}"
            new = {"id": id, "cell_type": "code", "source": added[number], "metadata": {"tags": [INJECTED]}}
            result.append(new | {"outputs": [], "execution_count": None})
    return {**notebook, "cells": result}


def input_warnings(notebook: JsonObject, inputs: JsonObject, language: str, file: str) -> list[str]:
    """A warning for each input that the notebook never reads, or overwrites."""
    cells = notebook["cells"]
    names = by_variable(inputs, cells)
    if language.lower() == "python":
        return list(assignments.warnings_of((assignments.traced(name, cells) for name in names), cells, file))
    words = [word for cell in cells if will_run(cell) for word in re.findall(r"\w+", cell["source"])]
    return [assignments.never_read(name, words, file) for name in names if name not in words]


def _tagged(cells: list[JsonObject], first_rules: bool) -> list[int]:
    """The numbers of the cells after which the inputs are set. 0 is the top."""
    if first_rules:
        return [n for n, cell in enumerate(cells, 1) if "parameters" in cell["metadata"]["tags"]][:1] or [0]
    return [n for n, cell in enumerate(cells, 1) if is_tagged(cell)] or [0]


def by_variable(inputs: JsonObject, cells: list[JsonObject], first_rules: bool = False) -> JsonObject:
    """The inputs under the names of their variables."""
    tagged = [cells[n - 1] for n in _tagged(cells, first_rules) if n]
    declared = [name for cell in tagged for name in _ASSIGNED.findall(cell["source"])]
    names = matched_names(inputs, declared)
    if not first_rules and (odd := [n for n in inputs if n not in names and not n.isidentifier()]):
        free = [name for name in assignments.assigned_names(cells) if name not in {*inputs, *names.values()}]
        names |= matched_names(odd, free)
    return {_variable(names.get(name, name)): value for name, value in inputs.items()}


def _variable(name: str) -> str:
    if not name.isidentifier() or keyword.iskeyword(name) or not unicodedata.is_normalized("NFKC", name):
        raise InvalidInput(
            f"The input {name!r} cannot be the name of a variable. Rename it, or set a variable with the "
            "same letters and digits in the notebook, as cve_id stands for 'CVE ID'."
        )
    return name


def _written(value: Json, home: Home) -> _Value:
    value = value["json"] if is_converted(value) else value
    written = _Value(literal := repr(value))
    if len(literal) > _LONGEST_LITERAL and not isinstance(value, str):
        written = _Value(f"_loads({json.dumps(value)!r})", ("_loads",))
    if f"{MARKER!r}: " in literal:
        written = _Value(
            f"_restored({written.source}, {str(home.folder)!r})", (*written.helpers, "_restored")
        )
    return written


def _python(
    cells: list[JsonObject], values: dict[str, _Value], exact: bool
) -> tuple[dict[int, str], dict[int, str]]:
    """The sources of the cells to add and of those that change, by cell number."""
    added: dict[int, dict[str, _Value]] = defaultdict(dict)
    edits: dict[int, list[tuple[_Position, _Position, str]]] = defaultdict(list)
    for name, written in values.items():
        for place in assignments.traced(name, cells).places:
            value = _value_at(place, name, written, exact)
            if place.statement:
                edits[place.cell] += _edits(place, place.statement, name, value, written, exact)
            else:
                added[place.cell] |= {} if value.source == name else {name: value}
    sources = {n: _edited(parsed(cells[n - 1]["source"]).lines, each) for n, each in edits.items() if each}
    return {number: _cell_source(each) for number, each in added.items()}, sources


def _value_at(place: Place, name: str, written: _Value, exact: bool) -> _Value:
    # A table is not loaded a second time, and a long value is not written out again.
    is_costly = written.helpers or len(written.source) > _LONGEST_LITERAL
    value = _Value(name) if place.is_set and is_costly else written
    if not (exact and place.annotation):
        return value
    if place.is_set and not place.statement:
        return _Value(name)
    source = f"_converted({name!r}, {value.source}, {place.annotation!r}, globals())"
    return _Value(source, (*value.helpers, "_converted"))


def _cell_source(values: dict[str, _Value]) -> str:
    imports = sorted({_IMPORTS[helper] for value in values.values() for helper in value.helpers})
    return "\n".join(["# Parameters", *imports, *(f"{name} = {v.source}" for name, v in values.items())])


def _edits(
    place: Place, statement: Statement, name: str, value: _Value, written: _Value, exact: bool
) -> Iterator[tuple[_Position, _Position, str]]:
    node = statement.node
    assert isinstance(node, ast.Assign | ast.AnnAssign)
    start, end = _span(node)
    if node.value is None:
        edit = end, end, f" = {value.source}"
    elif old := _own_value(node, name):
        first, last = _span(old)
        if statement.magics:  # It runs to the end of its last line.
            last = first[0] + statement.magics[0].count("\n"), 1 << 30
        breaks = "\n" * (last[0] - first[0])
        edit = first, last, f"({value.source}{breaks})" if breaks else value.source
    else:
        # Other names share the value, so the statement runs, and the input is set after it.
        value = _value_at(Place(place.cell, statement, place.annotation, False), name, written, exact)
        edit = end, end, f"; {name} = {value.source}"
    yield start, start, "".join(f"{_IMPORTS[helper]}; " for helper in value.helpers)
    yield edit


def _own_value(node: ast.Assign | ast.AnnAssign, name: str) -> ast.expr | None:
    """The expression that gives its value to this name alone."""
    match node:
        case ast.AnnAssign() | ast.Assign(targets=[ast.Name()]):
            return node.value
        case ast.Assign(targets=[ast.Tuple(elts=names) | ast.List(elts=names)], value=ast.Tuple(elts=parts)):
            ids = [getattr(each, "id", None) for each in names]
            if len(ids) == len(parts) and None not in ids and ids.count(name) == 1:
                return None if any(isinstance(p, ast.Starred) for p in parts) else parts[ids.index(name)]
    return None


def _span(node: ast.stmt | ast.expr) -> tuple[_Position, _Position]:
    return (node.lineno - 1, node.col_offset), ((node.end_lineno or 0) - 1, node.end_col_offset or 0)


def _edited(lines: tuple[bytes, ...], edits: list[tuple[_Position, _Position, str]]) -> str:
    def offset(position: _Position) -> int:
        line, column = position
        return sum(map(len, lines[:line])) + min(column, len(lines[line].rstrip(b"\r\n")))

    source = b"".join(lines)
    for start, end, text in sorted(edits, reverse=True):
        source = source[: offset(start)] + text.encode() + source[offset(end) :]
    return source.decode()
