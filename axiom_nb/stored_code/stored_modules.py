"""The modules that stored source is rebuilt in, which pickles and the children of a pool find by name."""

import atexit
import os
import shutil
import sys
import tempfile
import threading
from functools import cache
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import FunctionType, ModuleType

from axiom_nb.model.stored_source import StoredSource
from axiom_nb.platform.interpreter import frames_from
from axiom_nb.stored_code.stored import digest

PREFIX = "axiom_stored_"
# A spawned child process imports this stub through the `sys.path` that it inherits.
_STUB = """\
import axiom_nb
from axiom_nb.stored_code.restoring import restore_in_child

def resolve(kind, name):
    return axiom_nb.open({home!r}, execute=False)._resolve(kind, name)

restore_in_child(__name__, {source!r}, resolve)
"""
_naming = threading.Lock()


def name_for(source: StoredSource) -> str:
    return PREFIX + digest(source)


def new_module(source: StoredSource) -> ModuleType:
    """It is in `sys.modules`, since dataclasses, pydantic and pickle look a class's module up by name."""
    with _naming:
        name = name_for(source)
        while name in sys.modules:
            name += "_"
        module = sys.modules[name] = ModuleType(name)
    if not source["references"]:
        import cloudpickle

        # This makes joblib and Dask send the module's functions by value, as they send those of a cell.
        cloudpickle.register_pickle_by_value(module)
    vars(sys.modules["__main__"]).setdefault("__getattr__", _callers_own)
    return module


def offer_to_children(module: ModuleType, source: StoredSource, home: Path | None) -> None:
    """Lets child processes import the module. `source` is the stored source that was rebuilt in it."""
    (folder := _stubs()).mkdir(mode=0o700, exist_ok=True)
    (folder / f"{module.__name__}.py").write_text(
        _STUB.format(source=source, home=home and str(home)), "utf-8"
    )
    sys.path_importer_cache.pop(str(folder), None)


@cache
def _stubs() -> Path:
    folder, owner = tempfile.mkdtemp(prefix="axiom-stored-"), os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:  # A forked child must not do this.
            shutil.rmtree(folder, ignore_errors=True)

    sys.path.append(folder)
    return Path(folder)


def _callers_own(name: str) -> object:
    """For a pickle from another process, finds the class of that name in the code that is loading it."""
    for frame in frames_from(sys._getframe()):
        if str(frame.f_globals.get("__name__")).startswith(("__main__", PREFIX)):
            found = frame.f_globals.get(name)
            if isinstance(found, type | FunctionType) and not name.startswith("__"):
                return found
    raise AttributeError(f"No cell has defined {name!r}, and the running function does not use it by name.")


class _OtherProcesses(Loader):
    """Stands in for a module in which an earlier process rebuilt stored source."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name.startswith(PREFIX) else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = _callers_own


def admit_earlier_modules() -> None:
    sys.meta_path.append(_OtherProcesses())
