"""Loads a checkpoint's variables without resuming: no cell runs, and what cannot be loaded is left out."""

import importlib
import io
import json
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from inspect import isroutine
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from axiom_nb.actions.notebook.checkpoints.chunks import Chunks
from axiom_nb.actions.notebook.checkpoints.pickling.loader import Loader, Reference
from axiom_nb.actions.notebook.checkpoints.records import State
from axiom_nb.actions.notebook.checkpoints.state.attributes import Attributes
from axiom_nb.actions.notebook.checkpoints.state.imports import ImportFailed
from axiom_nb.actions.notebook.checkpoints.state.library_modules import LibraryModules
from axiom_nb.actions.notebook.checkpoints.state.names import ATTRIBUTE, CONTENTS, kind_of
from axiom_nb.actions.notebook.checkpoints.state.restoring import Lost, in_loading_order, names_in
from axiom_nb.actions.notebook.checkpoints.state.session import Session, quietly
from axiom_nb.model.data.plain import is_a

_PLAIN_MODULES = {*sys.stdlib_module_names, "numpy", "pyarrow"}


class Viewer:
    def __init__(self, chunks: Chunks, state: State, namespace: dict[str, Any]) -> None:
        """The functions from cells take `namespace` as their globals."""
        self.chunks, self.state, self._namespace = chunks, state, namespace
        # The reason, by variable.
        self.left_out: dict[str, str] = {}
        self._loader = Loader(chunks, state, self._resolve, WeakValueDictionary())
        self._groups = {name: group for group in state["groups"] for name in names_in(group)}
        self._loaded: dict[str, Any] = {}
        self._libraries = LibraryModules()

    def load(self) -> dict[str, Any]:
        """The namespace has the values only meanwhile, since the caller may leave some of them out."""
        values, before = {}, dict(self._namespace)
        shown = dict.fromkeys(name for name in self.state["variables"] if not name.startswith("__"))
        with self._notebooks_path(), quietly():
            for name in [name for group in in_loading_order(self.state) for name in names_in(group)]:
                try:
                    if name in shown:
                        values[name] = self._namespace[name] = self._value(name)
                except Exception as error:
                    self.left_out[name] = str(error)
        for name in values:
            del self._namespace[name]
        self._namespace.update(before)
        return {name: values[name] for name in shown if name in values}

    def restore_surroundings(self, session: Session, is_secret: Callable[[str], bool]) -> None:
        """For a kernel that is to run the next cell by hand: its folder, imports, options and patches."""
        self._libraries = session.libraries
        for place in [self.state["place"], *(place for place, _ in self.state["imports"])]:
            place["environment"] = {
                k: text for k, text in place["environment"].items() if not is_secret(text or "")
            }
        with suppress(ImportFailed):
            session.imports.restore(self.state, session.libraries.note_new)
        for name in self._groups:
            with suppress(Exception):
                if kind_of(name) in (ATTRIBUTE, CONTENTS):
                    session.attributes.write(name, self._value(name))
        for name, (_, write) in session.settings().items():
            with suppress(Exception):
                if "history" not in name:
                    write(self._value(name))

    def _value(self, name: str) -> Any:
        if key := next(
            (each for each in self.state["reads"].get(name, ()) if each in self.state["resources"]), None
        ):
            raise LookupError(self.state["resources"][key])
        if name not in self._loaded:
            self._loaded |= self._loader.load(self._groups[name])
        return self._loaded[name]

    def _resolve(self, reference: Reference) -> Any:
        match reference:
            case ("namespace",):
                return self._namespace
            case ("shell",):
                return importlib.import_module("IPython").get_ipython()
            case ("module", module):
                return importlib.import_module(module)
            case ("globals", module):
                return vars(importlib.import_module(module))
            case ("library", module, name):
                return self._libraries.original(module, name)
            case ("folder", name, *around):
                return self.state["folders"][name].join(around)
            case ("remade", name) if name not in self._groups:
                return Attributes(self._libraries, self._resolve).read(name)
            case ("remade", name):
                with suppress(LookupError):
                    return self._value(name)
        return Lost()

    @contextmanager
    def _notebooks_path(self) -> Iterator[None]:
        """Lets the project's modules be imported, and leaves this process's own path as it was."""
        before, folder = list(sys.path), self.state["place"]["folder"]
        entries = [self.state["folders"][""], folder, *(self.state["place"]["path"] or ())]
        sys.path += [str(Path(self.state["folders"][""], entry)) for entry in entries]
        try:
            yield
        finally:
            sys.path[:] = before


def hand_over(folder: str) -> None:
    """Runs in the notebook's environment, for a process in another. It pickles only what any can load."""
    chunks, state = json.loads(Path(folder, "request.json").read_text())
    viewer, plain = Viewer(Chunks(Path(chunks), None), state, {}), {}
    for name, value in viewer.load().items():
        with suppress(Exception):
            _PlainPickler(file := io.BytesIO(), protocol=5).dump(value)
            plain[name] = file.getvalue()
    Path(folder, "reply.pickle").write_bytes(pickle.dumps((plain, viewer.left_out), protocol=5))


class _PlainPickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if is_a(value, "pandas", "DataFrame", "Series"):
            is_column = is_a(value, "pandas", "Series")
            table = importlib.import_module("pyarrow").Table.from_pandas(
                value.to_frame() if is_column else value
            )
            return as_pandas, (table, is_column, value.name if is_column else None)
        module = str((value if isinstance(value, type) or isroutine(value) else type(value)).__module__)
        if value is not as_pandas and module.partition(".")[0] not in _PLAIN_MODULES:
            raise TypeError(module)
        return NotImplemented


def as_pandas(table: Any, is_column: bool, name: object) -> Any:
    return table.to_pandas().iloc[:, 0].rename(name) if is_column else table.to_pandas()
