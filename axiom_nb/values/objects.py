"""Any other Python object, as a pickle. Loading one runs code, so that waits until user code asks for it."""

import io
import marshal
import pickle
import sys
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from types import CodeType, FunctionType
from typing import Any
from weakref import WeakValueDictionary

import cloudpickle

from axiom_nb.model.data.plain import is_a
from axiom_nb.model.errors import UnstorableValue
from axiom_nb.model.home import Home
from axiom_nb.model.values import JsonObject
from axiom_nb.values.file import File
from axiom_nb.values.private_apis import reduce_figure, reduce_transform
from axiom_nb.values.storage import UnreadableValue, load_file, store_file, stored_path, verify

Namespace = Mapping[str, Any]
_CELL_MODULES = ("__main__", "__mp_main__", "axiom_stored_")
_NOT_LIBRARIES = sys.stdlib_module_names | {"axiom_nb", "cloudpickle", "None"}
_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
# While a pickle is being loaded, this holds its home and the globals of the receiving function.
_loading: ContextVar[tuple[Home, Namespace]] = ContextVar("loading")
# Classes from cells, by their pickles. Loading a pickle again would overwrite the methods of its class.
_cell_classes: WeakValueDictionary[bytes, type] = WeakValueDictionary()


@dataclass
class Pickled:
    content: bytes
    # The libraries that it needs, as in "numpy 2.4.6, sklearn 1.9.1".
    needs: str
    # The markers of the `File`s inside it.
    files: list[JsonObject]


def pickled(value: object, home: Home) -> Pickled:
    pickler = _Pickler(buffer := io.BytesIO(), home)
    try:
        pickler.dump(value)
        _loads(buffer.getvalue(), home, {})  # Nothing is stored that cannot be read back.
    except UnstorableValue:
        raise
    except Exception as error:
        raise UnstorableValue(
            f"It does not survive pickling ({type(error).__name__}: {error}). Pass what it is made from, "
            "and make it where it is used."
        ) from None
    return Pickled(buffer.getvalue(), _versions(sorted(pickler.libraries)), pickler.files)


def load_object(wrapper: JsonObject, content: bytes, home: Home, namespace: Namespace) -> object:
    try:
        return _loads(content, home, namespace)
    except UnreadableValue:
        raise
    except Exception as error:
        needs = wrapper.get("needs") or "no library"
        here = _versions([need.split(" ")[0] for need in wrapper.get("needs", "").split(", ") if need])
        raise UnreadableValue(
            f"A stored object, {wrapper.get('name')}, no longer loads ({type(error).__name__}: {error}). "
            f"It was stored with {needs}" + (f", and this process has {here}." if here else ".")
            + " Install what it needs, or fork the run from the step that made it."
        ) from None  # fmt: skip


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, home: Home) -> None:
        super().__init__(file, protocol=5)
        self._home = home
        self.libraries: set[str] = set()
        self.files: list[JsonObject] = []

    def reducer_override(self, value: Any) -> Any:
        if advice := getattr(type(value), "_not_storable", None):
            raise UnstorableValue(advice)
        if isinstance(value, File):
            self.files.append(marker := store_file(self._home, value))
            return stored_file, (marker,)
        if isinstance(value, CodeType):
            return stored_code, (marshal.dumps(value), _PYTHON)
        module = str((value if isinstance(value, type | FunctionType) else type(value)).__module__)
        if module.startswith(_CELL_MODULES):
            # In the next process, a module of that name is a different module, or does not exist.
            if module != "__main__" and module in sys.modules:
                cloudpickle.register_pickle_by_value(sys.modules[module])
            if isinstance(value, type):
                _cell_classes[definition := cloudpickle.dumps(value)] = value
                return cell_class, (value.__qualname__, _field_names(value), definition, _PYTHON)
        elif (library := module.partition(".")[0]) not in _NOT_LIBRARIES:
            self.libraries.add(library)
        if is_a(value, "matplotlib.figure", "Figure"):
            return reduce_figure(value)
        if is_a(value, "matplotlib.transforms", "TransformNode"):
            return reduce_transform(value)
        return super().reducer_override(value)


# Stored pickles name the next three functions.


def cell_class(name: str, fields: list[str], definition: bytes, python: str) -> type:
    """Loads a class from a cell. A class of that name and shape in the receiving code is used instead."""
    for namespace in (_loading.get()[1], vars(sys.modules["__main__"])):
        first, *inner = name.rpartition("<locals>.")[2].split(".")
        found = namespace.get(first)
        for part in inner:
            found = getattr(found, part, None)
        if isinstance(found, type) and found.__module__.startswith(_CELL_MODULES):
            # A class that was defined inside a function becomes a global only when stored source is rebuilt.
            is_namesake = found.__qualname__ != name and found.__module__ == "__main__"
            if _field_names(found) == fields and not is_namesake:
                return found
    _require_python(python)
    return _cell_classes.get(definition) or _cell_classes.setdefault(definition, pickle.loads(definition))


def stored_code(code: bytes, python: str) -> Any:
    _require_python(python)
    return marshal.loads(code)


def stored_file(marker: JsonObject) -> File:
    path = stored_path(marker, _loading.get()[0])
    assert path is not None
    verify(marker, path)
    return load_file(marker, path)


def _field_names(kind: type) -> list[str]:
    declared = (getattr(kind, name, None) for name in ("_fields", "__dataclass_fields__", "model_fields"))
    return [str(name) for name in next(filter(None, declared), ())]


def _require_python(version: str) -> None:
    """Another version's bytecode may load, and then crash or do something else."""
    if version != _PYTHON:
        raise ValueError(f"it holds code that Python {version} compiled, and this is Python {_PYTHON}")


def _loads(content: bytes, home: Home, namespace: Namespace) -> object:
    token = _loading.set((home, namespace))
    try:
        return pickle.loads(content)
    finally:
        _loading.reset(token)


def _versions(libraries: list[str]) -> str:
    def version(name: str) -> str:
        return str(getattr(sys.modules[name], "__version__", "")) if name in sys.modules else "(not loaded)"

    return ", ".join(f"{name} {version(name)}".strip() for name in libraries)
