"""Objects that cannot be saved, such as connections, locks, open files and generators.

A pickle refers to one by the cell that made it and the way to it from a variable. If that cell is tagged
`setup`, it runs again and the same way leads to a new one. Otherwise whatever holds the object is lost.
"""

import functools
import io
import json
import os
import weakref
from abc import ABC
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from types import FunctionType, MethodType, SimpleNamespace
from typing import Any, Generic

from axiom_nb.actions.notebook.checkpoints.origins import SCALARS, is_from_author, module_of
from axiom_nb.actions.notebook.checkpoints.pickling.definitions import is_importable
from axiom_nb.actions.notebook.checkpoints.pickling.pickler import Pickled, pickled
from axiom_nb.actions.notebook.checkpoints.pickling.saving import Saving
from axiom_nb.actions.notebook.checkpoints.records import Cell, Loss, loss
from axiom_nb.actions.notebook.checkpoints.state.names import described
from axiom_nb.actions.notebook.checkpoints.usage import ALWAYS, library_name
from axiom_nb.model.data.plain import is_a

# In place of a cell's position, for what importing one of the project's modules makes.
IMPORT = -1
_MOST_IN_ONE_VALUE, _DEEPEST = 50, 12
_WRITTEN_FILES = (io.BufferedWriter, io.BufferedRandom)


def held(value: object) -> Callable[[], Any]:
    """Weakly if possible, so that `del` still closes a file or frees a table."""
    try:
        return weakref.ref(value)
    except TypeError:
        return lambda: value


@dataclass
class Resource:
    # `resource:` and then, as JSON, the cell's position, the value's name and the steps into the value.
    key: str
    get: Callable[[], Any]
    why: str
    # The position of the last cell that used it, if one has since it was made.
    used_in: int | None = None

    @property
    def way(self) -> list[Any]:
        return list(json.loads(self.key.partition(":")[2]))

    @property
    def position(self) -> int:
        return int(self.way[0])

    @property
    def description(self) -> str:
        _, name, *steps = self.way
        return f"{described(name)}, which holds a {type(self.get()).__name__}," if steps else described(name)


class Resources:
    def __init__(self) -> None:
        self.by_key: dict[str, Resource] = {}

    def lend_to(self, saving: Saving) -> None:
        self.by_key = {key: each for key, each in self.by_key.items() if each.get() is not None}
        for resource in self.by_key.values():
            self._refer(resource, saving)

    def pickle(self, name: str, value: object, position: int, saving: Saving, whole_from: int) -> Pickled:
        """Whatever is in the way becomes a resource of the cell at `position`.

        If that is the value itself, it is one of the cell at `whole_from`, which set the variable.
        """
        if not isinstance(result := _attempt(value, saving), str):
            return result
        found: list[tuple[list[str], object, str]] = []
        with suppress(OverflowError):
            for each in _unsavable(value, [], result, saving, set()):
                if len(found) == _MOST_IN_ONE_VALUE:
                    raise OverflowError
                found.append(each)
            added = [
                self._add([position if steps else whole_from, name, *steps], part, why, saving)
                for steps, part, why in found
            ]
            if not isinstance(again := _attempt(value, saving), str):
                return again
            for resource in added:
                del self.by_key[resource.key], saving.references[id(resource.get())]
        self._add([position, name], value, result, saving)
        return pickled([value], saving)

    def find_again(self, key: str, why: str, value_of: Callable[[str], object]) -> None:
        """After the cell or import that makes it has run again. Raises `LookupError` if it is missing."""
        _, name, *steps = json.loads(key.partition(":")[2])
        value = value_of(name)
        for step in steps:
            value = _parts(value)[step]
        if type(value) in SCALARS:
            raise LookupError(name)
        self.by_key[key] = Resource(key, held(value), why)

    def after_cell(self, position: int, used: Collection[str], alive: Collection[str]) -> None:
        self.by_key = {key: each for key, each in self.by_key.items() if key in alive}
        for key, resource in self.by_key.items():
            if key in used and resource.position != position:
                resource.used_in = position
            # What a finished cell wrote must survive a kill.
            if type(file := resource.get()) in (io.TextIOWrapper, *_WRITTEN_FILES):
                with suppress(ValueError):
                    file.flush()

    def emptied_files(self, cells: Sequence[Cell]) -> Iterator[Loss]:
        """The files that the last cell wrote to, and that a `setup` cell would open anew."""
        for each in self.by_key.values():
            is_new_file = isinstance(file := each.get(), io.IOBase) and "w" in str(getattr(file, "mode", ""))
            was_written = is_new_file and each.used_in == len(cells) - 1 and not cells[-1].is_setup
            if was_written and each.position != IMPORT and (origin := cells[each.position]).is_setup:
                problem = f"{each.description} is a file that {origin.name} would empty by running again"
                remedy = "Open it with the mode 'a', or in the cell that writes it."
                yield loss(problem, each.position, ALWAYS, remedy=remedy, keep=True)

    def losses(self, cells: Sequence[Cell], variables: Mapping[str, object]) -> Iterator[Loss]:
        for key, resource in self.by_key.items():
            value, position = resource.get(), resource.position
            problem = f"{resource.description} cannot be saved ({resource.why})"
            is_remade = resource.used_in is None and (position == IMPORT or cells[position].is_setup)
            if not is_remade and _is_unfinished(value):
                writing, remedy = "is still writing a file", "Close it in the cell that opens it."
                yield loss(f"{resource.description} {writing}", max(position, 0), ALWAYS, remedy=remedy)
            if resource.used_in is not None and _changes_with_use(value):
                yield loss(
                    f"{problem}, and has been used since it was made",
                    resource.used_in if position == IMPORT else position,
                    key,
                    remedy="Make it in the cell that uses it, or keep its contents in something that can be "
                    "saved, such as a list.",
                )
            elif position != IMPORT:
                yield loss(problem, position, key, *([ALWAYS] if _is_running(value) else []))
            if hasattr(type(value), "execute") and hasattr(type(value), "fetchone"):
                for name in [name for name, each in variables.items() if each is value]:
                    yield loss(
                        f"The rows that {name!r} has not fetched yet cannot be saved",
                        max(position, resource.used_in or 0),
                        f"{name}.result",
                        remedy="Fetch them in the cell that runs the query.",
                    )

    def _add(self, way: list[Any], value: object, why: str, saving: Saving) -> Resource:
        resource = Resource(f"resource:{json.dumps(way)}", held(value), why)
        self.by_key[resource.key] = resource
        self._refer(resource, saving)
        return resource

    def _refer(self, resource: Resource, saving: Saving) -> None:
        saving.references[id(value := resource.get())] = reference = "resource", resource.key
        saving.reference_reads[reference] = {resource.key, library_name(module_of(value))}


def is_savable(value: object, saving: Saving) -> bool:
    """Whether it can be pickled, and holds no resource."""
    result = _attempt(value, saving)
    return not isinstance(result, str) and not any(name.startswith("resource:") for name in result.reads)


def _attempt(value: object, saving: Saving) -> Pickled | str:
    """The pickle, or why there is none."""
    try:
        return pickled([value], saving)
    except (KeyboardInterrupt, MemoryError):
        raise
    except BaseException as error:  # A panic in a compiled library is not an `Exception`.
        return str(error).strip().partition("\n")[0][:200].rstrip(".") or type(error).__name__


def _unsavable(
    value: object, steps: list[str], why: str, saving: Saving, seen: set[int]
) -> Iterator[tuple[list[str], object, str]]:
    seen.add(id(value))
    if len(steps) > _DEEPEST:
        raise OverflowError
    if not (parts := _parts(value)):
        yield steps, value, why
    for step, part in parts.items():
        if (
            type(part) not in SCALARS
            and id(part) not in seen
            and isinstance(why_not := _attempt(part, saving), str)
        ):
            yield from _unsavable(part, [*steps, step], why_not, saving, seen)


def _parts(value: Any) -> dict[str, object]:
    """What a container, or an object of the author's own, holds. A library's object is not taken apart."""
    if isinstance(value, dict):
        return {repr(k) if type(k) in SCALARS else f"#{n}": item for n, (k, item) in enumerate(value.items())}
    if isinstance(value, list | tuple | deque):
        return {str(n): item for n, item in enumerate(value)}
    if isinstance(value, MethodType):
        return {"self": value.__self__, "function": value.__func__}
    if isinstance(value, functools.partial):
        return {"function": value.func, "arguments": value.args, "keywords": value.keywords}
    if isinstance(value, FunctionType):
        parts = {**vars(value), "defaults": value.__defaults__, "keywords": value.__kwdefaults__}
        for name, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
            with suppress(ValueError):
                parts[f"closure {name}"] = cell.cell_contents
        return parts
    kind = value if isinstance(value, type) else type(value)
    if not all(
        each in (object, ABC, Generic, SimpleNamespace) or is_from_author(each) for each in kind.__mro__
    ):
        return {}
    if kind is value:
        own = {name: each for name, each in vars(kind).items() if name[:2] != "__" and name != "_abc_impl"}
        return {} if is_importable(kind) else {**own, "bases": kind.__bases__}
    slots = {name: getattr(value, name, None) for name in getattr(kind, "__slots__", ()) if name[:2] != "__"}
    return {**getattr(value, "__dict__", {}), **slots, "class": kind}


def _changes_with_use(value: Any) -> bool:
    """Whether a new one would lack what the cells have done with this one."""
    kind = type(value)
    if isinstance(value, io.IOBase):
        return not value.closed and not str(getattr(value, "mode", "")).startswith("a")
    if is_a(value, "sqlalchemy.engine", "Engine", "Connection"):
        return value.engine.url.database in (None, "", ":memory:")
    if hasattr(kind, "execute"):
        return False
    has_state = any(
        hasattr(kind, name) for name in ("__next__", "__anext__", "fit", "qsize", "writerow", "hexdigest")
    )
    return has_state or isinstance(value, set) or bool(_parts(value)) or is_a(value, "numpy", "ndarray")


def _is_running(value: Any) -> bool:
    """A process that the notebook started does its work whether or not a later cell names it."""
    if is_a(value, "multiprocessing.process", "BaseProcess"):
        return bool(value.is_alive())
    return is_a(value, "subprocess", "Popen") and value.poll() is None


def _is_unfinished(value: Any) -> bool:
    """An archive or a workbook is whole only once it is closed, which Python does as it exits."""
    value = value.buffer if type(value) is io.TextIOWrapper else value
    if not hasattr(type(value), "close") or module_of(value) == "tempfile" or is_from_author(value):
        return False
    parts = list(getattr(value, "__dict__", {}).values())
    parts += [
        inner for part in parts if not callable(part) for inner in getattr(part, "__dict__", {}).values()
    ]
    files = [each for each in parts if type(each) in _WRITTEN_FILES and not each.closed]
    return any(
        isinstance(file.name, str) and os.path.isfile(file.name) and "a" not in file.mode for file in files
    )
