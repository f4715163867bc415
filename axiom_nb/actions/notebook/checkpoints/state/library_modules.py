"""What the libraries' modules held when they were imported.

Such an object is saved by its name, so that `from random import random` still uses the shared generator.
"""

import importlib
import sys
from collections.abc import Collection, Iterator
from logging import Logger
from types import BuiltinFunctionType, ModuleType
from typing import Any

from axiom_nb.actions.notebook.checkpoints.pickling.loader import Reference
from axiom_nb.actions.notebook.checkpoints.state.origins import is_ours, is_project_module

_MISSING = object()


class LibraryModules:
    def __init__(self) -> None:
        self.objects: dict[int, Reference] = {}
        self._imported: dict[str, dict[str, Any]] = {}
        self._seen: set[str] = set()
        self._has_identity: dict[int, tuple[type, bool]] = {}

    def note_new(self) -> None:
        for name, module in [each for each in list(sys.modules.items()) if each[0] not in self._seen]:
            self._seen.add(name)
            if issubclass(type(module), ModuleType) and not is_ours(name) and not is_project_module(name):
                # Asking a lazy module for its `__dict__` would import it.
                self._note(name, ModuleType.__getattribute__(module, "__dict__"))

    def original(self, module: str, name: str) -> Any:
        if name in self._imported.get(module, ()):
            return self._imported[module][name]
        return getattr(importlib.import_module(module), name)

    def changed(self, names: Collection[str] | None) -> Iterator[tuple[str, str]]:
        """The module and the name of each attribute, of those names or of any, that is not as it was."""
        for module, before in self._imported.items():
            if issubclass(type(loaded := sys.modules.get(module)), ModuleType):
                now = ModuleType.__getattribute__(loaded, "__dict__")
                for name in list(now) if names is None else names:
                    value = now.get(name, _MISSING)
                    if value is not before.get(name, _MISSING) and not _is_submodule(value, module, name):
                        yield module, name

    def _note(self, module: str, attributes: dict[str, Any]) -> None:
        self._imported[module] = before = dict(attributes)
        objects, known = self.objects, self._has_identity
        objects.setdefault(id(attributes), ("globals", module))
        for name, value in before.items():
            kind: Any = type(value)
            if id(kind) not in known:
                is_shared = kind.__hash__ in (None, object.__hash__) or kind is BuiltinFunctionType
                known[id(kind)] = kind, is_shared and not issubclass(kind, ModuleType | Logger)
            if known[id(kind)][1] and id(value) not in objects and type(name) is str and name[:2] != "__":
                objects[id(value)] = "library", module, name


def _is_submodule(value: object, package: str, name: str) -> bool:
    return value is not None and value is sys.modules.get(f"{package}.{name}")
