"""What the notebook has changed in modules, in libraries' classes and objects, and in resources.

Everything in one of the project's modules is watched. A library changes its own attributes all the time, so
there only what the cells' own statements assign or mutate is saved.
"""

import ast
import json
import re
import sys
from collections.abc import Callable, Iterator, MutableMapping, Sequence
from enum import Enum
from functools import lru_cache
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from axiom_nb.actions.notebook.checkpoints.origins import (
    SCALARS,
    is_from_author,
    is_from_cell,
    is_ours,
    is_project_module,
    module_of,
)
from axiom_nb.actions.notebook.checkpoints.pickling.definitions import is_importable, is_python_class
from axiom_nb.actions.notebook.checkpoints.pickling.loader import Reference
from axiom_nb.actions.notebook.checkpoints.pickling.private_apis import CachedFunction, cache_entries
from axiom_nb.actions.notebook.checkpoints.pickling.saving import Saving
from axiom_nb.actions.notebook.checkpoints.records import Cell, Loss, loss
from axiom_nb.actions.notebook.checkpoints.state.library_modules import LibraryModules
from axiom_nb.actions.notebook.checkpoints.state.names import ATTRIBUTE, CONTENTS, described, kind_of
from axiom_nb.actions.notebook.checkpoints.state.project_modules import CACHE, fill_cache, paths_in
from axiom_nb.actions.notebook.checkpoints.usage import ALWAYS, dotted, parsed

_MUTATORS = re.compile(
    r"append|extend|insert|remove|pop(item)?|clear|add|discard|(.*_)?update|setdefault|sort|reverse"
)
_ASSIGNS_BY_TEXT = re.compile(r"\b(setattr|delattr|__dict__|vars|patch)\b")
# `imports` and `settings` save these.
_SAVED_ELSEWHERE = (
    "os.environ",
    "sys.path",
    "sys.modules",
    "warnings.filters",
    "matplotlib.rcParams",
    "pandas.options",
)


class Absent(Enum):
    ABSENT = "absent"


class _Change(NamedTuple):
    path: list[str]
    # `a.b = c` assigns, `a.b[c] = d` sets an item, and `a.b.append(c)` calls.
    how: str


class Attributes:
    def __init__(self, libraries: LibraryModules, resolve: Callable[[Reference], Any]) -> None:
        self._libraries, self._resolve = libraries, resolve
        # The names of the values that are watched.
        self.names: dict[str, None] = {}
        self.project_modules: dict[str, None] = {}

    def of_project_module(self, module: ModuleType) -> list[str]:
        """The names for its attributes, and for those of its classes and functions."""
        self.project_modules[module.__name__] = None
        self.names |= dict.fromkeys(
            names := [_name(ATTRIBUTE, ("module", module.__name__), p) for p in paths_in(module)]
        )
        return names

    def look(self, cells: Sequence[Cell], saving: Saving) -> Iterator[Loss]:
        """Begins to watch what the cells have changed, and gives the last cell's changes that cannot be."""
        for name in list(self.project_modules):
            if is_project_module(name):
                self.of_project_module(sys.modules[name])
        # A function may make its change long after the cell that defined it.
        for position, cell in enumerate(cells):
            for change in _changes(cell.source):
                if (lost := self._watch(change, saving)) and position == len(cells) - 1:
                    yield loss(
                        f"{described(lost)} has changed, and cannot be saved", position, ALWAYS, keep=True
                    )
        assigned = {name for cell in cells for name in _assigned_names(cell.source)}
        changed = list(self._libraries.changed(assigned))
        if any(_ASSIGNS_BY_TEXT.search(cell.source) for cell in cells):
            changed += [each for each in self._libraries.changed(None) if _looks_assigned(*each)]
        for module, name in changed:
            if f"{module}.{name}" not in _SAVED_ELSEWHERE:
                self.names[_name(ATTRIBUTE, ("module", module), [name])] = None
        # The class may have been a loop's variable or a function's argument.
        if assigned or any(_ASSIGNS_BY_TEXT.search(cell.source) for cell in cells):
            for reference, name in self._libraries.methods_from(saving.namespace):
                self.names[_name(ATTRIBUTE, reference, [name])] = None
        if _Change(["sys", "modules"], "sets an item") in _changes(cells[-1].source):
            yield loss("What was put in sys.modules cannot be saved", len(cells) - 1, ALWAYS, keep=True)

    def values(self) -> dict[str, object]:
        found = {}
        for name in list(self.names):
            try:
                found[name] = self.read(name)
            except (
                LookupError,
                AttributeError,
                ImportError,
                TypeError,
                ValueError,
            ):  # What it belonged to is gone.
                del self.names[name]
        return found

    def read(self, name: str) -> object:
        owner, attribute = self._place(name)
        if attribute is None:
            return dict(owner) if isinstance(owner, MutableMapping) else list(owner)
        if attribute == CACHE:
            return cache_entries(owner) if isinstance(owner, CachedFunction) else []
        if isinstance(owner, type | ModuleType):
            return vars(owner).get(attribute, Absent.ABSENT)
        return getattr(owner, attribute, Absent.ABSENT)

    def write(self, name: str, value: Any) -> None:
        self.names[name] = None
        owner, attribute = self._place(name)
        if attribute is None:
            owner.clear()
            (owner.extend if isinstance(owner, list) else owner.update)(value)
        elif attribute == CACHE:
            if value and isinstance(owner, CachedFunction):
                fill_cache(owner, value)
        elif self.read(name) is value:
            return
        elif value is Absent.ABSENT:
            delattr(owner, attribute)
        else:
            (type.__setattr__ if isinstance(owner, type) else setattr)(owner, attribute, value)

    def _place(self, name: str) -> tuple[Any, str | None]:
        """The object and its attribute, or a container and None."""
        reference, attributes = json.loads(name.partition(":")[2])
        last = attributes.pop() if kind_of(name) == ATTRIBUTE else None
        owner = self._resolve(tuple(reference))
        for attribute in attributes:
            owner = owner[int(attribute)] if attribute.isdecimal() else getattr(owner, attribute)
        return owner, last

    def _watch(self, change: _Change, saving: Saving) -> str | None:
        """Returns a name if the change is to something that cannot be watched."""
        root, *attributes = change.path
        assigned = [attributes.pop()] if change.how == "assigns" else []
        value = saving.namespace.get(root, sys.modules.get(root))
        anchor, steps = _anchor(value, saving), list[str]()
        for attribute in attributes:
            if _is_saved_elsewhere(value):
                return None
            try:
                # Only a library's properties are called. One of the author's might do anything.
                value = getattr(value, attribute) if anchor else vars(value)[attribute]
            except Exception:
                return None
            found = _anchor(value, saving)
            anchor, steps = (found, []) if found or is_from_author(value) else (anchor, [*steps, attribute])
        if not anchor or _is_saved_elsewhere(value) or ".".join([*anchor[1:], *assigned]) in _SAVED_ELSEWHERE:
            return None
        if assigned:
            if not isinstance(value, type) or is_python_class(value):
                self.names[_name(ATTRIBUTE, anchor, [*steps, *assigned])] = None
        elif anchor[0] == "resource" and not steps:
            return None
        elif isinstance(value, MutableMapping | list | set):
            self.names[_name(CONTENTS, anchor, steps)] = None
        elif change.how != "calls" and anchor[0] != "resource":
            return _name(CONTENTS, anchor, steps)
        return None


def owner_of(name: str) -> list[str]:
    """The reference to the module or the object that an attribute's name starts from."""
    return list(json.loads(name.partition(":")[2])[0])


def path_of(name: str) -> list[str]:
    """The way from that owner to the attribute."""
    return list(json.loads(name.partition(":")[2])[1])


def _name(kind: str, anchor: Reference, attributes: list[str]) -> str:
    return f"{kind}:{json.dumps([anchor, attributes])}"


def _anchor(value: Any, saving: Saving) -> Reference | None:
    """How a new kernel finds the object, if it has it without loading it."""
    if isinstance(value, ModuleType):
        return (
            None
            if is_ours(value.__name__) or is_project_module(value.__name__)
            else ("module", value.__name__)
        )
    if isinstance(value, type | FunctionType) and is_importable(value) and "." not in value.__qualname__:
        return (
            None
            if is_from_author(value) or is_ours(module_of(value))
            else ("library", value.__module__, value.__name__)
        )
    reference = saving.reference(value)
    return reference if reference and reference[0] in ("library", "resource", "shell") else None


def _is_saved_elsewhere(value: object) -> bool:
    places = (name.partition(".") for name in _SAVED_ELSEWHERE)
    return any(value is getattr(sys.modules.get(module), name, Absent.ABSENT) for module, _, name in places)


def _looks_assigned(module: str, name: str) -> bool:
    value = vars(sys.modules[module])[name]
    return name != "_" and (is_from_cell(value) or (type(value) in SCALARS and not name.startswith("_")))


@lru_cache(maxsize=1024)
def _changes(source: str) -> list[_Change]:
    found = []
    for node in ast.walk(parsed(source)):
        match node:
            case ast.Attribute(ctx=ast.Store() | ast.Del()):
                found.append(_Change(dotted(node), "assigns"))
            case ast.Subscript(ctx=ast.Store(), value=target):
                found.append(_Change(dotted(_container(target)), "sets an item"))
            case ast.Subscript(ctx=ast.Del(), value=target):
                found.append(_Change(dotted(_container(target)), "deletes an item"))
            case ast.AugAssign(target=ast.Name() | ast.Attribute() as target):
                found.append(_Change(dotted(target), "calls"))
            case ast.Call(func=ast.Attribute(value=target, attr=method)) if _MUTATORS.fullmatch(method):
                found.append(_Change(dotted(_container(target)), "calls"))
            case ast.Call(func=ast.Name(id="setattr"), args=[target, ast.Constant(value=str(name)), _]):
                found.append(_Change(dotted(target) and [*dotted(target), name], "assigns"))
    return [change for change in found if change.path]


def _container(node: ast.expr) -> ast.expr:
    """`a.b` of `a.b[c][d]`."""
    return _container(node.value) if isinstance(node, ast.Subscript) else node


@lru_cache(maxsize=1024)
def _assigned_names(source: str) -> set[str]:
    nodes = list(ast.walk(parsed(source)))
    names = {
        each.attr for each in nodes if isinstance(each, ast.Attribute) and not isinstance(each.ctx, ast.Load)
    }
    if _ASSIGNS_BY_TEXT.search(source):
        texts = [
            each.value for each in nodes if isinstance(each, ast.Constant) and isinstance(each.value, str)
        ]
        names |= {name for text in texts if (name := text.rpartition(".")[2]).isidentifier()}
    return names
