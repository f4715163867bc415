"""Pickles values, and finds out on the way what they share and what they need."""

import io
import os
import pickle
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cache
from logging import Logger
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from axiom_nb.actions.notebook.checkpoints.chunks import SMALLEST_CHUNK_BYTES, digest_of
from axiom_nb.actions.notebook.checkpoints.pickling import arrays, definitions, libraries, standard
from axiom_nb.actions.notebook.checkpoints.pickling.loader import referred
from axiom_nb.actions.notebook.checkpoints.pickling.private_apis import set_layout
from axiom_nb.actions.notebook.checkpoints.pickling.saving import Reducer, Saving
from axiom_nb.actions.notebook.checkpoints.records import Stored
from axiom_nb.actions.notebook.checkpoints.usage import library_name

# By the name of a class, with or without the modules inside its package. Subclasses inherit the rule.
_REDUCERS: dict[str, Reducer] = {**standard.REDUCERS, **arrays.REDUCERS, **libraries.REDUCERS}
# For these, pickle asks no `reducer_override`.
_CONTAINERS = (dict, list, set, bytearray)
_NEVER_SHARED = (str, bytes, tuple, frozenset, BuiltinFunctionType, CodeType, ModuleType, Logger)
_SMALL_PICKLE_BYTES = SMALLEST_CHUNK_BYTES // 16


@dataclass
class Pickled:
    # A small pickle is kept as it is. A large one has been handed to `Saving.keep`.
    small: bytes
    stored: Stored
    # Of all the chunks that it needs.
    digests: set[str]
    reads: set[str]
    # Every object in it, by id, as pickle's memo has them.
    objects: dict[int, tuple[int, Any]] = field(repr=False)
    # The ids of those objects that it only names, and of the functions and classes that it defines.
    named: set[int]
    defined: set[int]

    @property
    def fingerprint(self) -> object:
        return self.stored or digest_of(self.small)

    def mutable(self, ids: Iterable[int]) -> set[int]:
        """Of those of its objects, the ones for which a copy would not do."""
        return {each for each in ids if each not in self.named and self._is_mutable(self.objects[each][1])}

    def _is_mutable(self, value: object) -> bool:
        kind = type(value)
        if kind is FunctionType or issubclass(kind, type):
            return id(value) in self.defined
        if issubclass(kind, _NEVER_SHARED):
            return False
        if issubclass(kind, Enum):
            return id(kind) in self.defined
        return (
            kind.__hash__ in (None, object.__hash__) or bool(kind.__dictoffset__) or id(kind) in self.defined
        )


def pickled(values: Sequence[object], saving: Saving) -> Pickled:
    """Raises whatever a value's own pickling raises."""
    if not any(saving.reference(value) for value in values if type(value) in _CONTAINERS):
        quick = _Pickler(saving)
        try:
            result = quick.run(values)
            if not quick.has_copied_references(result.objects) and not quick.has_folder:
                return result
        except Exception:
            if not quick.has_copied_references(quick.memo.copy()):
                raise
    return _CarefulPickler(saving).run(values)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, saving: Saving) -> None:
        self._file = io.BytesIO()
        super().__init__(self._file, protocol=5)
        self.saving = saving
        self.reads: set[str] = set()
        self.digests: set[str] = set()
        self.defined: set[int] = set()
        self.has_folder = False
        self._named: set[int] = set()
        self._reducers: dict[int, tuple[type, Reducer | None]] = {}

    def run(self, values: Sequence[object]) -> Pickled:
        pickle.Pickler.dump(self, list(values))
        objects = self.memo.copy()
        # Adding a set's items in their order need not give that order again.
        sets = [each for _, each in objects.values() if type(each) is set or type(each) is frozenset]
        shuffled = [(each, order) for each in sets if (order := list(each)) != list(set(order))]
        pickle.Pickler.dump(self, [(*each, layout) for each in shuffled if (layout := set_layout(each[0]))])
        self.has_folder = any(
            os.fsencode(each) in self._file.getvalue() for each in self.saving.folders.values()
        )
        content = memoryview(self._file.getvalue())
        small, stored = (
            (b"", self.keep(content)) if len(content) > _SMALL_PICKLE_BYTES else (bytes(content), [])
        )
        return Pickled(small, stored, self.digests, self.reads, objects, self._named, self.defined)

    def keep(self, data: memoryview, row_bytes: int = 0) -> Stored:
        return self.needs(self.saving.keep(data, row_bytes))

    def needs(self, stored: Stored) -> Stored:
        self.digests.update(digest for digest, _ in stored)
        return stored

    def has_copied_references(self, objects: dict[int, tuple[int, Any]]) -> bool:
        return any(type(objects[each][1]) in _CONTAINERS for each in self.saving.referenced_among(objects))

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        is_definition = kind is FunctionType or issubclass(kind, type)
        if reference := self.saving.reference(value):
            has_name = (is_definition or kind is BuiltinFunctionType) and definitions.is_importable(value)
            if reference[0] != "library" or not has_name:
                return referred, self._refer(value, reference)
        if is_definition:
            return definitions.reduce(value, self)
        if id(kind) not in self._reducers:
            names = (name for each in kind.__mro__ for name in _names_of(each.__module__, each.__qualname__))
            self._reducers[id(kind)] = kind, next(filter(None, map(_REDUCERS.get, names)), None)
        if kind is ModuleType or kind is BuiltinFunctionType:
            self.reads.add(library_name(str(value.__name__ if kind is ModuleType else value.__module__)))
        reducer = self._reducers[id(kind)][1]
        return reducer(value, self) if reducer else NotImplemented

    def _refer(self, value: object, reference: tuple[str, ...]) -> tuple[str, ...]:
        self._named.add(id(value))
        self.reads |= self.saving.reads_of(reference)
        return reference


class _CarefulPickler(_Pickler):
    """It is asked about every object, and so is slower, but it can replace a plain list, or text."""

    def persistent_id(self, value: object) -> object:
        if type(value) in _CONTAINERS and (reference := self.saving.reference(value)):
            return self._refer(value, reference)
        if type(value) is str:
            return self.saving.path_reference(value)
        return None


@cache
def _names_of(module: object, name: str) -> tuple[str, str]:
    return f"{module}.{name}", f"{str(module).partition('.')[0]}.{name}"
