"""Follows each input through a Python notebook: where its value belongs, and whether it takes effect."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from axiom_nb.actions.notebook.parameters.statements import Statement, parsed, will_run
from axiom_nb.model.data.spelling import nearest
from axiom_nb.model.values import JsonObject


@dataclass
class Place:
    """Where an input is set: at an assignment, or without one in a cell that is added after `cell`."""

    # Counts from 1.
    cell: int
    statement: Statement | None
    annotation: str | None
    # Whether the variable is sure to hold the input already.
    is_set: bool


@dataclass
class Trace:
    name: str
    places: list[Place] = field(default_factory=list)
    is_read: bool = False
    overwritten_in: int | None = None
    # The cells that run other code, or import everything from a module.
    may_be_overwritten_in: set[int] = field(default_factory=set)


def is_tagged(cell: JsonObject) -> bool:
    return will_run(cell) and "parameters" in cell["metadata"]["tags"]


def statements_of(cells: list[JsonObject]) -> Iterator[Statement]:
    return (each for cell in cells if will_run(cell) for each in parsed(cell["source"]).statements)


def assigned_names(cells: list[JsonObject]) -> list[str]:
    return [name for each in statements_of(cells) for name in _targets(each.node)]


def traced(name: str, cells: list[JsonObject]) -> Trace:
    tracer = _Tracer(name)
    if not any(map(is_tagged, cells)):
        tracer.place(0, None)
    for number, cell in enumerate(cells, 1):
        if will_run(cell):
            tracer.follow_cell(number, parsed(cell["source"]).statements, is_tagged(cell))
    return tracer.trace


def warnings_of(traces: Iterable[Trace], cells: list[JsonObject], notebook: str) -> Iterator[str]:
    statements = list(statements_of(cells))
    may_read_any = any(each.is_dynamic and not each.imports_all for each in statements)
    for trace in traces:
        if not trace.is_read and not may_read_any:
            known = assigned_names(cells) + [name for each in statements for name, _ in each.uses]
            yield never_read(trace.name, known, notebook)
        elif trace.overwritten_in:
            yield overwritten(trace.name, trace.overwritten_in, notebook)


def never_read(name: str, known: Iterable[str], notebook: str) -> str:
    near = nearest(name, (other for other in known if other != name))
    advice = f"Did you mean {near!r}?" if near else "Use it there, or leave it out."
    return f"{notebook} never reads its input {name!r}. {advice}"


def overwritten(name: str, cell: int, notebook: str) -> str:
    return (
        f"Cell {cell} of {notebook} sets {name!r} again, which overwrites the input of that name. "
        "Set it once, in a plain assignment above its first use, or rename one of them."
    )


class _Tracer:
    def __init__(self, name: str) -> None:
        self.trace = Trace(name)
        self._annotation: str | None = None
        # The input, and the variables that have been computed from it.
        self._derived = {name}
        self._functions: dict[str, list[tuple[str, bool]]] = {}
        self._may_replace, self._was_used, self._is_set = True, False, False

    def place(self, cell: int, statement: Statement | None) -> None:
        self.trace.places.append(Place(cell, statement, self._annotation, self._is_set))
        self._is_set = True
        if not self._was_used:
            self.trace.overwritten_in = None
            self.trace.may_be_overwritten_in.clear()

    def follow_cell(self, number: int, statements: Iterable[Statement], is_tagged: bool) -> None:
        name, is_default, is_bound, is_dynamic = self.trace.name, False, False, False
        for statement in statements:
            uses = self._uses(statement)
            reads = [used for used, binds in uses if not binds]
            own = [binds for used, binds in uses if used == name]
            is_default |= is_tagged and own[:1] == [True]
            self.trace.is_read |= (name, False) in statement.uses
            if self._replace(number, statement, name in reads, is_tagged):
                is_bound |= self._annotation is not None  # The value may be converted.
                continue
            is_bound |= True in own
            is_dynamic |= statement.is_dynamic
            is_derived = not self._derived.isdisjoint(reads[: _reads_before(uses, name)])
            if True in own and not is_derived:
                self.trace.overwritten_in = self.trace.overwritten_in or number
            if not self._derived.isdisjoint(reads):
                self._derived.update(used for used, binds in uses if binds)
            self._was_used |= name in reads
            self._is_set &= not own and not statement.is_dynamic
        if is_dynamic and not is_bound:
            self.trace.may_be_overwritten_in.add(number)
        if is_tagged:
            if is_default or not self.trace.places:
                self.place(number, None)
            self._may_replace &= not is_default

    def _replace(self, number: int, statement: Statement, reads_it: bool, is_tagged: bool) -> bool:
        node = statement.node
        if self.trace.name not in _targets(node) or reads_it:
            return False
        is_first = self._may_replace and not self._was_used
        if isinstance(node, ast.AnnAssign):
            self._annotation = ast.unparse(node.annotation)
            if node.value is None:  # It only gives the type, so a default may still follow.
                if is_first or is_tagged:
                    self.place(number, statement)
                return True
        if not (is_first or is_tagged) or (statement.magics and not _is_only_target(node)):
            return False
        self.place(number, statement)
        self._may_replace = False
        return True

    def _uses(self, statement: Statement) -> list[tuple[str, bool]]:
        """Naming a function of the notebook's counts as running it."""
        uses, seen = list(statement.uses_now), set()
        position = 0
        while position < len(uses):
            name, binds = uses[position]
            position += 1
            if not binds and name in self._functions and name not in seen:
                seen.add(name)
                uses[position:position] = self._functions[name]
        if statement.defines:
            self._functions[statement.defines] = statement.uses
        return uses


def _reads_before(uses: list[tuple[str, bool]], name: str) -> int:
    """How many reads come before the name is first bound."""
    end = uses.index((name, True)) if (name, True) in uses else len(uses)
    return sum(not binds for _, binds in uses[:end])


def _is_only_target(node: ast.stmt | None) -> bool:
    return isinstance(node, ast.AnnAssign) or (
        isinstance(node, ast.Assign) and [type(target) for target in node.targets] == [ast.Name]
    )


def _targets(node: ast.stmt | None) -> list[str]:
    targets = node.targets if isinstance(node, ast.Assign) else []
    return [
        each.id
        for target in ([node.target] if isinstance(node, ast.AnnAssign) else targets)
        for each in ast.walk(target)
        if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
    ]
