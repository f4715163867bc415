"""Pickles values, and finds out on the way what they share and what they need."""

import io
import os
import pickle
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from functools import cache
from logging import Logger
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from axiom_nb.actions.notebook.checkpoints.chunks import SMALLEST_CHUNK_BYTES, digest_of
from axiom_nb.actions.notebook.checkpoints.pickling import (
    arrays,
    definitions,
    figures,
    images,
    instances,
    libraries,
    polars_tables,
    standard,
    tensors,
)
from axiom_nb.actions.notebook.checkpoints.pickling.loader import referred
from axiom_nb.actions.notebook.checkpoints.pickling.private_apis import set_layout
from axiom_nb.actions.notebook.checkpoints.pickling.saving import Reducer, Saving
from axiom_nb.actions.notebook.checkpoints.records import Stored
from axiom_nb.actions.notebook.checkpoints.usage import library_name

# By the name of a class, with or without the modules inside its package. Subclasses inherit the rule.
_REDUCERS: dict[str, Reducer] = {
    **standard.REDUCERS,
    **arrays.REDUCERS,
    **libraries.REDUCERS,
    **figures.REDUCERS,
    **images.REDUCERS,
    **polars_tables.REDUCERS,
    **tensors.REDUCERS,
}
# For these, pickle asks no `reducer_override`.
_CONTAINERS = (dict, list, set, bytearray)
_NEVER_SHARED = (str, bytes, tuple, frozenset, BuiltinFunctionType, CodeType, ModuleType, Logger)
# Pickle makes a new float, but `numpy.nan in values` is true only of that very object.
_NAN, _MODULES_WITH_NAN = pickle.dumps(float("nan"), 2)[2:-1], ("numpy", "math")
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
    is_careful = any(saving.reference(value) for value in values if type(value) in _CONTAINERS)
    uses_own_pickling = False
    while True:
        pickler = (_CarefulPickler if is_careful else _Pickler)(saving, uses_own_pickling)
        try:
            result = pickler.run(values)
            if is_careful or not (pickler.needs_care or pickler.has_copied_references(result.objects)):
                return result
            is_careful = True
        except Exception:
            if not is_careful and pickler.has_copied_references(pickler.memo.copy()):
                is_careful = True
            elif not uses_own_pickling and pickler.has_met_own_pickling:
                uses_own_pickling = True
            else:
                raise


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, saving: Saving, uses_own_pickling: bool) -> None:
        self._file = io.BytesIO()
        super().__init__(self._file, protocol=5)
        self.saving = saving
        self.reads: set[str] = set()
        self.digests: set[str] = set()
        self.defined: set[int] = set()
        self.needs_care = self.has_met_own_pickling = False
        self._uses_own_pickling = uses_own_pickling
        # Each object whose `__dict__` has another name too, with that dictionary.
        self._shared_attributes: list[tuple[object, object]] = []
        self._named: set[int] = set()
        self._reducers: dict[int, tuple[type, Reducer | None]] = {}

    def run(self, values: Sequence[object]) -> Pickled:
        pickle.Pickler.dump(self, list(values))
        pickle.Pickler.dump(self, list(self._shared_attributes))
        objects = self.memo.copy()
        # Adding a set's items in their order need not give that order again.
        sets = [each for _, each in objects.values() if type(each) is set or type(each) is frozenset]
        shuffled = [(each, order) for each in sets if (order := list(each)) != list(set(order))]
        pickle.Pickler.dump(self, [(*each, layout) for each in shuffled if (layout := set_layout(each[0]))])
        content = memoryview(data := self._file.getvalue())
        self.needs_care = _NAN in data or any(
            os.fsencode(each) in data for each in self.saving.folders.values()
        )
        small, stored = (
            (b"", self.keep(content)) if len(content) > _SMALL_PICKLE_BYTES else (bytes(content), [])
        )
        return Pickled(small, stored, self.digests, self.reads, objects, self._named, self.defined)

    def keep(self, data: memoryview, row_bytes: int = 0) -> Stored:
        return self.needs(self.saving.keep(data, row_bytes))

    def needs(self, stored: Stored) -> Stored:
        self.digests.update(digest for digest, _ in stored)
        return stored

    def may_use_own_pickling(self) -> bool:
        self.has_met_own_pickling = True
        return self._uses_own_pickling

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
            self._reducers[id(kind)] = (
                kind,
                next(filter(None, map(_REDUCERS.get, names)), None) or instances.reducer_of(kind),
            )
            self.saving.dictionaries.update(id(each) for each in vars(kind).values() if type(each) is dict)
        if kind.__dictoffset__ and kind is not ModuleType:
            self._note_attributes(value)
        if kind is ModuleType or kind is BuiltinFunctionType:
            self.reads.add(library_name(str(value.__name__ if kind is ModuleType else value.__module__)))
        reducer = self._reducers[id(kind)][1]
        return reducer(value, self) if reducer else NotImplemented

    def _note_attributes(self, value: object) -> None:
        with suppress(AttributeError):
            attributes = object.__getattribute__(value, "__dict__")
            if attributes is value or id(attributes) in self.saving.dictionaries:
                self._shared_attributes.append((value, attributes))

    def _refer(self, value: object, reference: tuple[str, ...]) -> tuple[str, ...]:
        self._named.add(id(value))
        self.reads |= self.saving.reads_of(reference)
        return reference


class _CarefulPickler(_Pickler):
    """It is asked about every object, and so is slower, but it can replace a plain list, text or a number."""

    def persistent_id(self, value: object) -> object:
        if type(value) in _CONTAINERS and (reference := self.saving.reference(value)):
            return self._refer(value, reference)
        if type(value) is str:
            return self.saving.path_reference(value)
        if type(value) is float and value != value:
            owners = (
                name for name in _MODULES_WITH_NAN if value is getattr(sys.modules.get(name), "nan", None)
            )
            return next((("library", name, "nan") for name in owners), None)
        return None


@cache
def _names_of(module: object, name: str) -> tuple[str, str]:
    return f"{module}.{name}", f"{str(module).partition('.')[0]}.{name}"
