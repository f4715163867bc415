"""What all the pickles of one checkpoint have in common."""

import copyreg
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol
from weakref import WeakValueDictionary

from axiom_nb.actions.notebook.checkpoints.chunks import Chunks, split
from axiom_nb.actions.notebook.checkpoints.pickling.loader import Reference
from axiom_nb.actions.notebook.checkpoints.records import Stored
from axiom_nb.actions.notebook.checkpoints.usage import EVERYTHING, library_name


@dataclass
class Saving:
    namespace: dict[str, Any]
    # Without a store, values are only hashed.
    chunks: Chunks | None = None
    # By id: the objects of libraries, and the others that a new kernel has by itself.
    library_objects: Mapping[int, Reference] = field(default_factory=dict)
    references: dict[int, Reference] = field(default_factory=dict)
    # What code that uses one of the latter may read.
    reference_reads: dict[Reference, set[str]] = field(default_factory=dict)
    # The ids of the functions and classes that the notebook has put in the place of a library's.
    replacements: set[int] = field(default_factory=set)
    classes: WeakValueDictionary[str, type] = field(default_factory=WeakValueDictionary)
    # The folders that are elsewhere in a fork or on a Dask worker, by the variable that names each.
    folders: dict[str, str] = field(default_factory=dict)
    # Chunks that the store lacks, by digest. Those that the finished checkpoint needs are then written.
    new_chunks: dict[str, memoryview] = field(default_factory=dict)
    # What has been stored for this checkpoint, and the columns of text of the last one. Each entry also
    # holds the object that its key came from, so that the key cannot come to mean another.
    stored: dict[object, tuple[object, Stored]] = field(default_factory=dict)
    stored_before: dict[object, tuple[object, Stored]] = field(default_factory=dict)
    # The ids of the dictionaries that are variables or in classes. One may also be an object's `__dict__`.
    dictionaries: set[int] = field(default_factory=set)
    # The arrays that own their memory, by its address and size, and the memory for which none was found.
    arrays: dict[tuple[int, int], object] = field(default_factory=dict)
    without_array: set[tuple[int, int]] = field(default_factory=set)

    def array_at(self, start: int, size: int) -> object | None:
        """The array, of those pickled so far, that owns this memory."""
        for (begins, length), array in self.arrays.items():
            if begins <= start and start + size <= begins + length:
                return array
        self.without_array.add((start, size))
        return None

    def has_found_array_late(self) -> bool:
        """Then what shares its memory must be pickled again."""
        asked, self.without_array = self.without_array, set()
        return any(self.array_at(*each) is not None for each in asked)

    def reference(self, value: object) -> Reference | None:
        return self.references.get(id(value)) or self.library_objects.get(id(value))

    def path_reference(self, text: str) -> Reference | None:
        """For text that has one of `folders` in it."""
        name = next((name for name, folder in self.folders.items() if folder in text), None)
        return ("folder", name, *text.split(self.folders[name])) if name else None

    def referenced_among(self, objects: Mapping[int, object]) -> set[int]:
        return (objects.keys() & self.references.keys()) | (objects.keys() & self.library_objects.keys())

    def reads_of(self, reference: Reference) -> set[str]:
        if reference[0] == "namespace":
            return {EVERYTHING}
        if reference[0] in ("library", "globals"):
            return {library_name(reference[1])}
        return self.reference_reads.get(reference, set())

    def keep(self, data: memoryview, row_bytes: int = 0) -> Stored:
        pieces = split(data, row_bytes)
        if self.chunks:
            self.new_chunks.update(piece for piece in pieces if not self.chunks.has(piece[0]))
        return [(digest, len(piece)) for digest, piece in pieces]

    def keep_once(self, key: object, owner: object, data: memoryview, row_bytes: int = 0) -> Stored:
        """A value may be pickled more than once for one checkpoint, but its buffers are hashed once."""
        if key not in self.stored:
            self.stored[key] = owner, self.keep(data, row_bytes)
        return self.stored[key][1]


class Pickling(Protocol):
    """One pickle, as a rule for a kind of object sees it."""

    saving: Saving
    reads: set[str]
    defined: set[int]

    def keep(self, data: memoryview, row_bytes: int = 0) -> Stored: ...

    def needs(self, stored: Stored) -> Stored: ...

    def may_use_own_pickling(self) -> bool:
        """True only after an attempt without the author's `__getstate__` and the like has failed."""


# Returns what `__reduce__` would, or `NotImplemented` to leave the object to pickle.
Reducer = Callable[[Any, Pickling], Any]


class Call:
    """Pickles as the result of a call."""

    def __init__(self, function: Callable[..., object], *arguments: object) -> None:
        self._call = function, arguments

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        return self._call


def set_attributes(target: object, attributes: dict[str, Any]) -> None:
    vars(target).update(attributes)


def with_state(value: object, state: object) -> tuple[Any, ...]:
    """What pickle does by itself, but with another state."""
    return copyreg.__newobj__, (type(value),), state  # type: ignore[attr-defined]
