"""Import statements for live values, and the folders that those imports need."""

import ast
import importlib.util
import os
import site
import sys
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from axiom_nb.stored_code.analysis.units import Binding

_INSTALLED = tuple(
    f"{folder}/"
    for folder in (*site.getsitepackages(), site.getusersitepackages(), Path(ast.__file__).parent)
)


def importable(name: str) -> bool:
    """Whether importing this name would really give the module that is loaded under it."""
    module = sys.modules.get(name)
    return name != "__main__" and isinstance(module, ModuleType) and _found(name, module, tuple(sys.path))


@lru_cache(maxsize=1024)
def _found(name: str, module: ModuleType, _path: tuple[str, ...]) -> bool:
    top, *rest = name.split(".")
    spec = _find(top)
    for part in rest:
        if spec and spec.submodule_search_locations and spec.name in sys.modules:
            spec = PathFinder.find_spec(f"{spec.name}.{part}", list(spec.submodule_search_locations))
        else:
            return False
    own = vars(module).get("__spec__")
    return bool(spec and own and Path(spec.origin or "").resolve() == Path(own.origin or "").resolve())


def _find(top: str) -> ModuleSpec | None:
    finders = (finder for finder in sys.meta_path if not hasattr(finder, "observes_only"))
    return next(filter(None, (finder.find_spec(top, None) for finder in finders)), None)


def file_of(name: str) -> str | None:
    """Where a module of the project would be imported from. Nothing is imported to find out."""
    top, *rest = name.split(".")
    folder = folder_of(top) if top in sys.modules else folders_to_import([top]).get(top)
    path = os.path.join(folder, top, *rest) if folder else None
    return next(filter(os.path.isfile, (f"{path}/__init__.py", f"{path}.py")), None) if path else None


def is_installed(path: str) -> bool:
    return f"{path}/".startswith(_INSTALLED)


def folder_of(name: str) -> str | None:
    """The folder that must be on `sys.path` for a loaded module, unless it is installed."""
    attributes = getattr(sys.modules.get(name), "__dict__", {})
    place = next(iter(attributes.get("__path__", ())), None) or attributes.get("__file__")
    return folder_for(name, place) if place and name.partition(".")[0] != "axiom_nb" else None


@cache
def folder_for(name: str, place: str) -> str | None:
    path, parts = Path(place.removesuffix("/__init__.py")).absolute(), name.split(".")
    if is_installed(str(path)):
        return None
    if [*path.parent.parts, path.name.partition(".")[0]][-len(parts) :] != parts:
        return None
    return str(path.parents[len(parts) - 1].resolve())


def folders_for(names: Iterable[str]) -> dict[str, str]:
    """The folders of these modules, and of the user's other modules that they import."""
    folders, pending, seen = {}, list(names), {"__main__"}
    while pending:
        if (name := pending.pop()) not in seen:
            seen.add(name)
            if folder := folder_of(name):
                folders[name.partition(".")[0]] = folder
                for value in list(vars(sys.modules[name]).values()):
                    if isinstance(value, ModuleType):
                        pending.append(value.__name__)
                    elif isinstance(value, type | FunctionType):
                        pending.append(str(value.__module__))
    return folders


def folders_to_import(tops: Iterable[str]) -> dict[str, str]:
    """For imports inside functions, which may not have run yet."""
    specs = filter(None, (_find(top) for top in tops if top not in (*sys.stdlib_module_names, "axiom_nb")))
    places = {spec.name: next(iter(spec.submodule_search_locations or ()), spec.origin) for spec in specs}
    return {top: folder for top, place in places.items() if place and (folder := folder_for(top, place))}


def _as(statement: str, original: str, name: str) -> str:
    return statement if original == name else f"{statement} as {name}"


def import_from(module: str, original: str, name: str) -> str:
    return _as(f"from {module} import {original}", original, name)


def import_module(module: ModuleType, name: str) -> str | None:
    known = sys.modules.get(module.__name__) is module
    if known and (folder_of(module.__name__) or importable(module.__name__)):
        return _as(f"import {module.__name__}", module.__name__, name)
    return None


def imported_by(
    binding: Binding, name: str, value: Any, package: str | None
) -> tuple[str, str, object] | None:
    """The module, the statement and what that gives now, if this import is what gave the name its value."""
    node, alias = binding.node, binding.alias
    assert alias
    if not isinstance(node, ast.ImportFrom):
        statement = _as(f"import {alias.name}", alias.name, name)
        return (
            (alias.name, statement, value)
            if sys.modules.get(alias.name if alias.asname else name) is value
            else None
        )
    if node.level and not package:
        return None
    module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
    original = name if alias.name == "*" else alias.name
    if module == "__main__" or not hasattr(sys.modules.get(module), original):
        return None
    current = getattr(sys.modules[module], original)
    reloaded = callable(value) and _title(value) is not None and _title(value) == _title(current)
    return (module, import_from(module, original, name), current) if current is value or reloaded else None


def _title(value: object) -> tuple[str, str] | None:
    module, name = getattr(value, "__module__", None), getattr(value, "__qualname__", None)
    return (module, name) if isinstance(module, str) and isinstance(name, str) else None


def import_path(value: object) -> tuple[str, str] | None:
    """The module and name under which a function or class can be imported."""
    title = _title(value) if callable(value) else None
    if title and importable(title[0]) and getattr(sys.modules[title[0]], title[1], None) is value:
        return title
    return None


def submodules(module: ModuleType, paths: Iterable[tuple[str, ...]]) -> Iterator[str]:
    """The submodules that `a.b.c` needs besides `a`.

    They are found from use, so unrelated cells have no effect.
    """
    for path in paths:
        *parents, last = module.__name__, *path
        package, name = sys.modules.get(".".join(parents)), ".".join((*parents, last))
        if package is not None and "__path__" in vars(package):
            if last in vars(package):
                if getattr(vars(package)[last], "__name__", None) == name and name in sys.modules:
                    yield name
            elif PathFinder.find_spec(name, package.__path__):  # the package loads it on first use
                yield name
