"""All that is watched in one kernel, from before its first cell."""

import importlib
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from types import FunctionType, ModuleType
from typing import Any
from weakref import WeakValueDictionary

from axiom_nb.actions.notebook.checkpoints.chunks import Chunks
from axiom_nb.actions.notebook.checkpoints.origins import (
    SCALARS,
    is_from_author,
    is_project_module,
    module_of,
)
from axiom_nb.actions.notebook.checkpoints.pickling.definitions import is_importable
from axiom_nb.actions.notebook.checkpoints.pickling.loader import Reference
from axiom_nb.actions.notebook.checkpoints.pickling.saving import Saving
from axiom_nb.actions.notebook.checkpoints.records import Cell, Loss, Stored
from axiom_nb.actions.notebook.checkpoints.state.attributes import Attributes, path_of
from axiom_nb.actions.notebook.checkpoints.state.background import Background
from axiom_nb.actions.notebook.checkpoints.state.databases import Databases
from axiom_nb.actions.notebook.checkpoints.state.groups import Remade
from axiom_nb.actions.notebook.checkpoints.state.imports import Imports
from axiom_nb.actions.notebook.checkpoints.state.library_modules import library_modules
from axiom_nb.actions.notebook.checkpoints.state.names import SETTING, kind_of
from axiom_nb.actions.notebook.checkpoints.state.project_modules import note_varying
from axiom_nb.actions.notebook.checkpoints.state.resources import IMPORT, Resources, held, is_savable
from axiom_nb.actions.notebook.checkpoints.state.settings import SETTINGS
from axiom_nb.actions.notebook.checkpoints.state.shell import Shell

OUTPUTS = f"{SETTING}:the cells' results"
_DATA_LIBRARIES = {*sys.stdlib_module_names, "numpy", "pandas"}


class Session:
    def __init__(self, ipython: Any) -> None:
        self._ipython = ipython
        self.namespace: dict[str, Any] = ipython.user_ns
        self.cells: list[Cell] = []
        self.shell, self.libraries, self.resources = Shell(ipython), library_modules(), Resources()
        self.attributes = Attributes(self.libraries, self.resolve)
        self.databases, self.background = Databases(self.resources), Background()
        self.remade: dict[str, Remade] = {}
        self.kept_losses: list[Loss] = []
        self.classes: WeakValueDictionary[str, type] = WeakValueDictionary()
        # As of the last checkpoint: each value's id and the position of the cell that set it, what each
        # name led to, and the columns of text that were stored, with the key that they were stored under.
        self.bindings: dict[str, tuple[int, int]] = {}
        self.reads: dict[str, list[str]] = {}
        self.stored_before: tuple[object, dict[object, tuple[object, Stored]]] = None, {}
        # What `setup` cells have made again, until the saved values that hold it are loaded.
        self.awaiting_holders: list[object] = []
        self._varying: set[str] = set()
        self.libraries.note_again()
        self.imports = Imports(self._note_project_module)
        for name in list(filter(is_project_module, self.libraries.of_project)):
            self._note_project_module(sys.modules[name])
        self._watch_statements()

    def settings(self) -> dict[str, tuple[Callable[[], object], Callable[[Any], object]]]:
        """How to read and to write each, by the name of its value, in the order for writing them."""
        found: dict[str, Any] = {
            f"{SETTING}:IPython's history": (self.shell.read_history, self.shell.write_history),
            f"{SETTING}:IPython's extensions": (self.shell.read_extensions, self.shell.write_extensions),
        }
        for name, (module, read, write) in SETTINGS.items():
            if loaded := sys.modules.get(module):
                found[f"{SETTING}:{name}"] = partial(read, loaded), partial(write, loaded)
        return found

    def value_of(self, name: str) -> object:
        if kind_of(name) == SETTING:
            return self.shell.read_outputs() if name == OUTPUTS else self.settings()[name][0]()
        return self.attributes.read(name) if kind_of(name) else self.namespace[name]

    def saving(self, chunks: Chunks | None) -> Saving:
        references: dict[int, Reference] = {id(self.namespace): ("namespace",), id(self._ipython): ("shell",)}
        saving = Saving(self.namespace, chunks, self.libraries.objects, references, classes=self.classes)
        saving.folders = self.imports.folders
        self.resources.lend_to(saving)
        return saving

    def resolve(self, reference: Reference) -> Any:
        match reference:
            case ("namespace",):
                return self.namespace
            case ("shell",):
                return self._ipython
            case ("module", module):
                return importlib.import_module(module)
            case ("globals", module):
                return vars(importlib.import_module(module))
            case ("library", module, name):
                return self.libraries.original(module, name)
            case ("folder", name, *around):
                return self.imports.folders[name].join(around)
            case ("remade", name):
                return self.value_of(name)
        key = reference[1]
        if key not in self.resources.by_key and key.startswith(f"resource:[{IMPORT},"):
            self.resources.find_again(key, "it has been used", self.value_of)
        if key not in self.resources.by_key:
            raise LookupError("the `setup` cell did not make again an object that it holds")
        return self.resources.by_key[key].get()

    def _watch_statements(self) -> None:
        """A cell may import a module and then change it, so new modules are noted after each statement."""
        run = self._ipython.run_code

        async def run_and_note(*arguments: Any, **keywords: Any) -> Any:
            try:
                return await run(*arguments, **keywords)
            finally:
                self.imports.note()
                self.libraries.note_new()

        self._ipython.run_code = run_and_note

    def _note_project_module(self, module: ModuleType) -> None:
        saving = self.saving(None)
        note_varying(module, self._varying)
        with quietly():
            for name in self.attributes.of_project_module(module):
                # Whatever cannot be looked at now is saved as a change, or reported, after the cell.
                with suppress(Exception):
                    value, fingerprint = self.attributes.read(name), None
                    is_data = not callable(value) and not hasattr(type(value), "__get__")
                    if is_data and path_of(name)[-1] in self._varying and is_savable(value, saving):
                        continue  # It is saved as a variable is, since another import would give another.
                    if _has_contents(module, path_of(name), value):
                        fingerprint = self.resources.pickle(name, value, IMPORT, saving, IMPORT).fingerprint
                    self.remade[name] = Remade(held(value), IMPORT, fingerprint)


def _has_contents(module: ModuleType, path: list[str], value: object) -> bool:
    """Whether a cell could change a project's attribute without assigning to it."""
    if type(value) in SCALARS or (isinstance(value, type | FunctionType) and is_importable(value)):
        return False
    if len(path) == 1 or not isinstance(vars(module)[path[0]], type):
        return True
    # What a framework puts on a class is its own business, and so are methods.
    is_data = module_of(value).partition(".")[0] in _DATA_LIBRARIES or is_from_author(value)
    return is_data and not hasattr(type(value), "__get__")


@contextmanager
def quietly() -> Iterator[list[warnings.WarningMessage]]:
    """Pickling may warn, and the notebook may have turned warnings into errors."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield caught
