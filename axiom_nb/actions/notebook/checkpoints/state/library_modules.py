"""What the libraries' modules held when they were imported.

Such an object is saved by its name, so that `from random import random` still uses the shared generator.
"""

import importlib
import sys
from collections.abc import Collection, Iterator
from functools import cache
from logging import Logger
from operator import is_
from types import BuiltinFunctionType, FunctionType, ModuleType, NoneType
from typing import Any

from axiom_nb.actions.notebook.checkpoints.origins import is_ours, is_project_module
from axiom_nb.actions.notebook.checkpoints.pickling.definitions import is_python_class
from axiom_nb.actions.notebook.checkpoints.pickling.loader import Reference

_MISSING = object()
_WRAPPED_FUNCTION: dict[type, str] = {property: "fget", staticmethod: "__func__", classmethod: "__func__"}


class LibraryModules:
    def __init__(self) -> None:
        self.objects: dict[int, Reference] = {}
        self._imported: dict[str, dict[str, Any]] = {}
        self._classes: list[tuple[Reference, type]] = []
        self._seen: set[str] = set()
        # The names of the other modules that it has seen.
        self.of_project: list[str] = []
        self._has_identity: dict[int, tuple[type, bool]] = {}

    def note_new(self) -> None:
        for name, module in [each for each in list(sys.modules.items()) if each[0] not in self._seen]:
            self._seen.add(name)
            if is_project_module(name):
                self.of_project.append(name)
            elif issubclass(type(module), ModuleType) and not is_ours(name):
                # Asking a lazy module for its `__dict__` would import it.
                self._note(name, ModuleType.__getattribute__(module, "__dict__"))

    def note_again(self) -> None:
        """In a kernel whose parent noted them. Starting the kernel has changed a few, such as `sys`."""
        for module, before in list(self._imported.items()):
            if issubclass(type(loaded := sys.modules.get(module)), ModuleType):
                now = ModuleType.__getattribute__(loaded, "__dict__")
                if len(now) != len(before) or not all(map(is_, now.values(), before.values())):
                    for name, value in before.items():
                        if now.get(name) is not value and self.objects.get(id(value)) == (
                            "library",
                            module,
                            name,
                        ):
                            del self.objects[id(value)]
                    self._note(module, now)
        self.note_new()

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

    def methods_from(self, namespace: dict[str, Any]) -> Iterator[tuple[Reference, str]]:
        """Where a function with those globals has been put on a library's class: the class and the name."""
        for reference, kind in self._classes:
            for name, value in list(vars(kind).items()):
                if (wrapper := type(value)) in _WRAPPED_FUNCTION:
                    value = getattr(value, _WRAPPED_FUNCTION[wrapper])
                if type(value) is FunctionType and value.__globals__ is namespace:
                    yield reference, name

    def _note(self, module: str, attributes: dict[str, Any]) -> None:
        self._imported[module] = before = dict(attributes)
        objects, known = self.objects, self._has_identity
        objects.setdefault(id(attributes), ("globals", module))
        for name, value in before.items():
            kind: Any = type(value)
            if id(kind) not in known:
                is_shared = kind.__hash__ in (None, object.__hash__) or kind is BuiltinFunctionType
                known[id(kind)] = kind, is_shared and not issubclass(kind, ModuleType | Logger | NoneType)
            if known[id(kind)][1] and id(value) not in objects and type(name) is str and name[:2] != "__":
                objects[id(value)] = "library", module, name
                if issubclass(kind, type) and is_python_class(value):
                    self._classes.append((objects[id(value)], value))


def _is_submodule(value: object, package: str, name: str) -> bool:
    return value is not None and value is sys.modules.get(f"{package}.{name}")


@cache
def library_modules() -> LibraryModules:
    """Those of this process."""
    return LibraryModules()
