"""Tells apart what cells define, what the project's own modules define, and what libraries do."""

import functools
import glob
import os
import sys
import sysconfig
from pathlib import Path
from types import FunctionType, MethodType, ModuleType

_INSTALLED = tuple({os.path.realpath(sysconfig.get_path(kind)) + os.sep for kind in ("stdlib", "platstdlib")})
_OURS = ("axiom_nb", "_axiom", "__main__", "__mp_main__")
SCALARS = (str, bytes, int, float, complex, bool, type(None))


def is_ours(module: str) -> bool:
    return module.startswith(_OURS)


def is_project_file(file: str) -> bool:
    return _is_project_folder(os.path.dirname(file))


@functools.cache
def _is_project_folder(folder: str) -> bool:
    path = os.path.realpath(folder) + os.sep
    if path.startswith(_INSTALLED) or {"site-packages", "dist-packages"} & set(path.split(os.sep)):
        return False
    # `pip install --target` puts a library anywhere, with its record beside it.
    packages = [each for each in (Path(path), *Path(path).parents) if (each / "__init__.py").exists()]
    return not any(any(each.parent.glob(f"{glob.escape(each.name)}-*.dist-info")) for each in packages[-1:])


def is_project_module(name: str) -> bool:
    module = sys.modules.get(name)
    file = vars(module).get("__file__") if issubclass(type(module), ModuleType) else None
    return isinstance(file, str) and file.endswith(".py") and not is_ours(name) and is_project_file(file)


def module_of(value: object) -> str:
    """The name of a module, or of the one that defines a function, a class or an instance's class."""
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, MethodType):
        return module_of(value.__func__)
    if isinstance(value, functools.partial):
        return module_of(value.func)
    if isinstance(value, FunctionType):  # `functools.wraps` changes a function's `__module__`.
        return str(value.__globals__.get("__name__"))
    return str((value if isinstance(value, type) else type(value)).__module__)


def is_from_cell(value: object) -> bool:
    return module_of(value) == "__main__"


def is_from_author(value: object) -> bool:
    return is_from_cell(value) or is_project_module(module_of(value))
