"""Lets a package offer the names in its modules, and import each module only when a name is asked for.

That keeps starting quick. It also keeps threads apart: if a package's `__init__` imports its modules, two
threads that first enter it by different modules can deadlock.
"""

from collections.abc import Callable
from importlib import import_module


def on_first_use(package: str, **modules: str) -> Callable[[str], object]:
    """Gives the package's `__getattr__`. Each keyword is a name, and its value the module that has it."""

    def get(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f".{modules[name]}", package), name)

    return get
