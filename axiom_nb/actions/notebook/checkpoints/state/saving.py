"""Saves the kernel after a cell."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from types import ModuleType
from typing import Any

from axiom_nb.actions.notebook.checkpoints.chunks import Chunks
from axiom_nb.actions.notebook.checkpoints.obstacles import first_needed
from axiom_nb.actions.notebook.checkpoints.pickling.arrays import OBJECTS
from axiom_nb.actions.notebook.checkpoints.pickling.loader import python_here
from axiom_nb.actions.notebook.checkpoints.pickling.saving import Saving
from axiom_nb.actions.notebook.checkpoints.records import Cell, Loss, State, loss
from axiom_nb.actions.notebook.checkpoints.state import servers
from axiom_nb.actions.notebook.checkpoints.state.attributes import owner_of, path_of
from axiom_nb.actions.notebook.checkpoints.state.calls import calls_of, configured
from axiom_nb.actions.notebook.checkpoints.state.groups import UNKNOWN, Groups, Remade
from axiom_nb.actions.notebook.checkpoints.state.names import (
    ATTRIBUTE,
    CONTENTS,
    DATABASE,
    described,
    kind_of,
)
from axiom_nb.actions.notebook.checkpoints.state.project_modules import CACHE
from axiom_nb.actions.notebook.checkpoints.state.resources import IMPORT, held, is_savable
from axiom_nb.actions.notebook.checkpoints.state.session import OUTPUTS, Session, quietly
from axiom_nb.actions.notebook.checkpoints.state.summaries import summary
from axiom_nb.actions.notebook.checkpoints.usage import ALWAYS, library_name, reached, reads_of_cells

_PROJECT = "project:"
_USES_ID = re.compile(r"(?<![\w.])id\(|\bmap\(id\b")


def save(session: Session, cell: Cell, remaining: Sequence[Cell], chunks: Chunks) -> State:
    """Returns when the chunks are on disk. The driver commits the state."""
    session.cells.append(cell)
    session.imports.cell_ended(cell.is_setup)
    settings = {name: read() for name, (read, _) in session.settings().items()}
    with quietly():
        return _Save(session, remaining, chunks).run(settings)


def versions(libraries: Sequence[str]) -> dict[str, str]:
    loaded = {name: vars(sys.modules[name]) for name in libraries if sys.modules.get(name)}
    return {
        name: each["__version__"] for name, each in loaded.items() if isinstance(each.get("__version__"), str)
    }


class _Save:
    def __init__(self, session: Session, remaining: Sequence[Cell], chunks: Chunks) -> None:
        self._session, self._remaining, self._chunks = session, remaining, chunks
        self._cell, self._position = session.cells[-1], len(session.cells) - 1
        self._saving: Saving = session.saving(chunks)
        self._key = chunks.path("")
        if session.stored_before[0] == self._key:
            self._saving.stored_before = session.stored_before[1]
        self._groups = Groups(self._saving, session.resources, session.remade, self._position)
        self._variables = session.shell.variables()

    def run(self, settings: Mapping[str, object]) -> State:
        session = self._session
        self._add_variables_and_attributes(settings)
        used = reached(reads_of_cells([self._cell.source])[0], _merged(session.reads, self._reads()))
        losses = self._add_outputs()
        alive = {name for names in self._reads().values() for name in names}
        session.resources.after_cell(self._position, used, alive)
        self._update_kept_losses(used)
        losses += session.resources.losses(session.cells, self._variables)
        losses += [*session.background.losses(self._position), *self._addresses()]
        losses += self._add_databases(losses)
        session.reads = self._reads()
        return self._written([*session.kept_losses, *losses])

    def _update_kept_losses(self, used: set[str]) -> None:
        session, calls = self._session, calls_of(self._session.cells, used)
        kept = [each for each in session.kept_losses if not self._variables.keys() >= set(each["needed_by"])]
        kept = configured(session.cells, calls, used, kept, self._saving)
        if not self._cell.is_setup:
            kept = servers.after_cell(
                session.databases.others(), self._position, calls, used, self._variables, kept
            )
        session.kept_losses = [*kept, *session.resources.emptied_files(session.cells)]

    def _addresses(self) -> Iterator[Loss]:
        if any(_USES_ID.search(cell.source) for cell in self._session.cells):
            for name in self._groups.holding_addresses():
                problem = f"{described(name)} holds the id() of an object, which has another in a new kernel"
                remedy = "Keep the object itself, or use the id() only in the cell that takes it."
                yield loss(problem, self._session.bindings.get(name, (0, 0))[1], name, remedy=remedy)

    def _add_variables_and_attributes(self, settings: Mapping[str, object]) -> None:
        session = self._session
        session.kept_losses += session.attributes.look(session.cells, self._saving)
        attributes: dict[str, Any] = session.attributes.values()
        for name in [name for name in attributes if path_of(name)[-1:] == [CACHE]]:
            # The function makes a cached connection or the like again when it is next asked for one.
            attributes[name] = [entry for entry in attributes[name] if is_savable(entry, self._saving)]
        self._saving.replacements = {
            id(value)
            for name, value in attributes.items()
            if name not in session.remade
            or session.remade[name].position != IMPORT
            or session.remade[name].get() is not value
        }
        values, bindings = self._variables | attributes, {}
        for name, value in values.items():
            before = session.bindings.get(name)
            bindings[name] = before if before and before[0] == id(value) else (id(value), self._position)
            is_imported = name in session.remade and session.remade[name].get() is value
            if (
                self._cell.is_setup
                and bindings[name] is not before
                and kind_of(name) != CONTENTS
                and not is_imported
            ):
                session.remade[name] = Remade(held(value), self._position, UNKNOWN)
        session.bindings = bindings
        for name in session.remade.keys() - values.keys():
            del session.remade[name]
        self._groups.add({**values, **settings})

    def _add_outputs(self) -> list[Loss]:
        """`Out` keeps everything that was ever shown, so it is saved only if a cell will read it."""
        if not (names := self._session.shell.output_names):
            return []
        remedy = "Assign the result to a variable, and use that."
        unsaved = loss(
            "`_` and `Out` were not saved, since no later cell used them then", 0, *names, remedy=remedy
        )
        if not first_needed([unsaved], self._reads(), self._remaining):
            return [unsaved]
        self._groups.add({OUTPUTS: self._session.shell.read_outputs()})
        return []

    def _add_databases(self, losses: list[Loss]) -> list[Loss]:
        """Reading a connection may end its last query, which is allowed unless a cell may still read that."""
        session = self._session
        lasting = [each for each in losses if each["remedy"] or not session.cells[each["position"]].is_setup]
        connections = session.databases.connections()
        others = [each for each in lasting if not connections.keys() & each["needed_by"]]
        may_interrupt = not connections or not first_needed(others, self._reads(), self._remaining)
        values, found = session.databases.read(self._position, session.kept_losses, may_interrupt)
        self._groups.add(values)
        return found

    def _reads(self) -> dict[str, list[str]]:
        """A value that is not a variable is reached through what it belongs to."""
        reads: defaultdict[str, set[str]] = defaultdict(
            set, {n: set(each) for n, each in self._groups.reads.items()}
        )
        project = self._session.attributes.project_modules
        for name in [name for name in reads if kind_of(name)]:
            owner = owner_of(name) if kind_of(name) in (ATTRIBUTE, CONTENTS) else [None, None]
            if name == OUTPUTS:
                holders = self._session.shell.output_names
            elif kind_of(name) == DATABASE:
                holders = [name.partition(":")[2]]
            elif owner[0] == "resource":
                holders = [str(owner[1])]
            else:
                holders = [_PROJECT if owner[0] == "module" and owner[1] in project else ALWAYS]
            for holder in holders:
                reads[holder].add(name)
            # The settings of a library do not make every cell a user of that library.
            reads[name] = {
                each for each in reads[name] if holders != [ALWAYS] or not each.startswith("import ")
            }
        for cursor, connection in self._session.databases.cursors().items():
            reads[cursor].add(connection)
        for module in project:  # Any of the project's modules may call any other, or any library.
            reads[library_name(module)].add(_PROJECT)
            reads[_PROJECT] |= {library_name(each.__name__) for each in _modules_in(module)}
        return {name: sorted(each) for name, each in reads.items()}

    def _written(self, losses: list[Loss]) -> State:
        session, saving = self._session, self._saving
        groups, small, digests = self._groups.pack()
        small_groups = saving.keep(memoryview(small))
        digests.update(digest for digest, _ in small_groups)
        self._chunks.write({digest: data for digest, data in saving.new_chunks.items() if digest in digests})
        columns = {
            key: each for key, each in saving.stored.items() if isinstance(key, tuple) and key[0] == OBJECTS
        }
        session.stored_before = (
            self._key,
            {key: each for key, each in columns.items() if all(digest in digests for digest, _ in each[1])},
        )
        session.imports.note()
        libraries = {each.removeprefix("import ") for names in session.reads.values() for each in names}
        return {
            "python": python_here(),
            "libraries": versions(sorted(libraries - sys.stdlib_module_names)),
            "imports": session.imports.log(),
            "required_imports": session.imports.required(session.cells),
            "folders": session.imports.all_folders,
            "place": session.imports.place(),
            "variables": {name: session.bindings[name][1] for name in self._variables},
            "groups": groups,
            "small_groups": small_groups,
            "fresh": self._groups.fresh,
            "resources": {key: each.why for key, each in session.resources.by_key.items()},
            "reads": session.reads,
            "losses": losses,
            "summaries": [summary(*each) for each in self._variables.items() if not each[0].startswith("_")],
            "chunks": sorted(digests),
        }


def _modules_in(module: str) -> list[ModuleType]:
    return [
        each
        for each in getattr(sys.modules.get(module), "__dict__", {}).values()
        if isinstance(each, ModuleType)
    ]


def _merged(first: dict[str, list[str]], second: dict[str, list[str]]) -> dict[str, list[str]]:
    return {name: [*first.get(name, ()), *second.get(name, ())] for name in first | second}
