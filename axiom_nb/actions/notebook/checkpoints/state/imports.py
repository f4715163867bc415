"""Which modules the notebook imported, and the folder, `sys.path` and environment that it did so with."""

import ast
import importlib
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType
from typing import Any, NoReturn

from axiom_nb.actions.current import STEP_FOLDER_VARIABLE
from axiom_nb.actions.notebook.checkpoints.origins import is_ours, is_project_file, is_project_module
from axiom_nb.actions.notebook.checkpoints.records import Cell, Place, State
from axiom_nb.actions.notebook.checkpoints.usage import parsed
from axiom_nb.protocol.work import HOME_VARIABLE


class ImportFailed(Exception):
    """A module or a folder that the notebook had is no longer there."""


class Imports:
    def __init__(self, on_project_module: Callable[[ModuleType], None]) -> None:
        self._start_folder = os.getcwd()
        # The step's folder comes first, since it is inside the home.
        self.folders = {
            name: os.environ[name] for name in (STEP_FOLDER_VARIABLE, HOME_VARIABLE) if name in os.environ
        }
        self._start_path = list(sys.path)
        # What the kernel starts with, and what `setup` cells set. Neither is saved.
        self._given = _environment()
        self._before_cell = _environment()
        self._log: list[tuple[Place, list[str]]] = []
        self._seen = set(sys.modules)
        self._on_project_module = on_project_module
        sys.meta_path.insert(0, _ProjectFinder(self))

    @property
    def all_folders(self) -> dict[str, str]:
        return self.folders | {"": self._start_folder}

    def place(self) -> Place:
        now = _environment()
        changed = {
            name: now.get(name) for name in {**self._given, **now} if now.get(name) != self._given.get(name)
        }
        try:
            folder = os.getcwd()
        except FileNotFoundError:  # The notebook is in a temporary folder that it has deleted.
            folder = os.path.join(self._start_folder, "(a deleted folder)")
        path = (
            None if sys.path == self._start_path else [entry for entry in sys.path if isinstance(entry, str)]
        )
        return {"folder": folder, "path": path, "environment": changed}

    def note(self, *beginning: str) -> None:
        """Logs the modules that are new, and those whose import is beginning."""
        if new := [name for name in (*sys.modules, *beginning) if name not in self._seen]:
            self._seen.update(new)
            if not self._log or self._log[-1][0] != self.place():
                self._log.append((self.place(), []))
            self._log[-1][1].extend(new)

    def note_project_module(self, module: ModuleType) -> None:
        self._on_project_module(module)

    def cell_ended(self, is_setup: bool) -> None:
        before, now = self._before_cell, _environment()
        if is_setup:
            merged = self._given | {name: text for name, text in now.items() if before.get(name) != text}
            self._given = {name: text for name, text in merged.items() if name in now or name not in before}
        self._before_cell = now

    def log(self) -> list[tuple[Place, list[str]]]:
        return [(place, [name for name in names if sys.modules.get(name)]) for place, names in self._log]

    def required(self, cells: Sequence[Cell]) -> list[str]:
        """A forked kernel had some of the cells' imports from the start, so the log lacks those."""
        names = [name for cell in cells for name in _imported_by(parsed(cell.source))]
        names += [name for _, logged in self._log for name in logged if is_project_module(name)]
        return [name for name in dict.fromkeys(names) if sys.modules.get(name)]

    def restore(self, state: State, after_import: Callable[[], None]) -> None:
        required = dict.fromkeys(state["required_imports"])
        for place, names in [*state["imports"], (state["place"], list(required))]:
            if missing := [name for name in names if name not in sys.modules]:
                self.go_to(place, state, is_final=False)
                for name in missing:
                    _import(name, is_required=name in required)
                self.note()
                after_import()
        self.go_to(state["place"], state, is_final=True)

    def go_to(self, place: Place, state: State, is_final: bool) -> None:
        """A path inside a folder that has moved follows that folder."""

        def moved(path: str) -> str:
            for name, old in state["folders"].items():
                if path == old or path.startswith(old + os.sep):
                    return self.all_folders.get(name, old) + path.removeprefix(old)
            return path

        try:
            os.chdir(moved(place["folder"]))
        except OSError as error:
            if is_final:
                raise ImportFailed(
                    f"Its working folder, {place['folder']}, is gone ({error.strerror})"
                ) from None
        sys.path[:] = self._start_path if place["path"] is None else map(moved, place["path"])
        importlib.invalidate_caches()
        now, wanted = (
            _environment(),
            self._given | {name: text and moved(text) for name, text in place["environment"].items()},
        )
        for name in {**now, **wanted}:
            if (text := wanted.get(name)) is None:
                os.environ.pop(name, None)
            elif text != now.get(name):
                os.environ[name] = text
        self._before_cell = _environment()


class _ProjectFinder:
    """Finds what the other finders would. It is there to see a project's module just after its import."""

    def __init__(self, imports: Imports) -> None:
        self._imports = imports

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        finders = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (each.find_spec(name, path, target) for each in finders if hasattr(each, "find_spec"))
        spec = next(filter(None, specs), None)
        loader: Any = spec and spec.loader
        if type(loader) is SourceFileLoader and not is_ours(name) and is_project_file(loader.path):

            def execute(module: ModuleType) -> None:
                __tracebackhide__ = True
                del vars(loader)["exec_module"]
                self._imports.note(name)
                loader.exec_module(module)
                self._imports.note_project_module(module)

            vars(loader)["exec_module"] = execute
        return spec

    def __reduce__(self) -> NoReturn:
        raise TypeError("import hooks cannot be saved")


def _environment() -> dict[str, str]:
    """Our own variables belong to the attempt."""
    return {name: text for name, text in os.environ.items() if not name.startswith("AXIOM_")}


def _import(name: str, is_required: bool) -> None:
    try:
        importlib.import_module(name)
    except (Exception, SystemExit) as error:
        # Libraries put names in `sys.modules` that cannot be imported by themselves.
        if is_required:
            raise ImportFailed(f"The module {name} can no longer be imported ({error!r})") from None


def _imported_by(tree: ast.Module) -> Iterable[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
