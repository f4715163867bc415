"""Stand-ins for the compiled libraries that storing values needs, for an environment that lacks them.

Only our own modules see them. Most pass their work to the driver, which has the real ones.
"""

import builtins
import importlib.util
import json
import math
import os
import pickle
import socket
import sys
import tempfile
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType, SimpleNamespace
from typing import Any

_ONLY_PLAIN = 1
# These libraries have no compiled code, so an environment that lacks one can load our copy.
_PLAIN_PYTHON = ("cloudpickle", "lark")


class Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        # Python 3.13 alone keeps its paths there.
        return super().find_class("pathlib" if module == "pathlib._local" else module, name)


def ask_driver(function: str, *arguments: object) -> Any:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(os.path.join(_scratch(), "driver"))
        connection.sendall(pickle.dumps((function, arguments), protocol=4))
        connection.shutdown(socket.SHUT_WR)
        with connection.makefile("rb") as answer:
            result, error = Unpickler(answer).load()
    if error:
        raise error
    return result


def _scratch() -> str:
    return os.path.dirname(os.environ["AXIOM_OUTPUT"])


def _dumps(value: object, option: int = 0) -> bytes:
    try:
        return json.dumps(_as_json(value, option), ensure_ascii=False, separators=(",", ":")).encode()
    except (UnicodeEncodeError, RecursionError) as error:
        raise TypeError(str(error)) from None


def _as_json(value: Any, option: int) -> Any:
    """What orjson writes. It refuses much that the standard library would convert without a word."""
    kind = type(value)
    if not option & _ONLY_PLAIN and kind is not bool:
        kind = next((plain for plain in (str, int, dict, list) if isinstance(value, plain)), kind)
    if value is None or kind in (str, bool) or (kind is int and -(2**63) <= value < 2**64):
        return value
    if kind is float:
        return value if math.isfinite(value) else None
    if kind in (list, tuple):
        return [_as_json(item, option) for item in value]
    if kind is dict and all(type(key) is str for key in value):
        return {key: _as_json(item, option) for key, item in value.items()}
    raise TypeError(f"Type is not JSON serializable: {type(value).__name__}")


class _Digest:
    def __init__(self) -> None:
        self._content = tempfile.NamedTemporaryFile(dir=_scratch())  # noqa: SIM115
        self.update = self._content.write

    def hexdigest(self) -> Any:
        with self._content as content:
            content.flush()
            return ask_driver("digest", content.name)


def _to_jsonable(value: object) -> Any:
    if type(value).__module__.partition(".")[0] not in (*sys.stdlib_module_names, "pandas"):
        raise ValueError("It has no JSON form.")
    try:
        return ask_driver("to_jsonable", value)
    except (pickle.PicklingError, AttributeError) as error:
        raise ValueError(str(error)) from None


def _checked(name: str, value: object, kind: Any) -> Any:
    if type(value) is kind:
        return value
    try:
        return ask_driver("checked", name, value, kind)
    except (pickle.PicklingError, AttributeError, ImportError):
        raise TypeError("that needs pydantic in this environment") from None


def _fernet(key: bytes) -> object:
    return SimpleNamespace(decrypt=lambda token: ask_driver("decrypt", key, token))


class _IgnoresOptions(type):
    def __new__(cls, *arguments: Any, **_: object) -> Any:
        return super().__new__(cls, *arguments)


class _Struct(metaclass=_IgnoresOptions):
    """Enough for a step's spec and an attempt's `Tracker`. Inherited fields must be given by name."""

    def __init__(self, *values: object, **named: object) -> None:
        vars(self).update(zip(type(self).__annotations__, values, strict=False), **named)


def _to_builtins(struct: _Struct, **_: object) -> dict[str, object]:
    """Leaves out the fields that have their defaults, which must be None or False."""
    return {
        name: value for name, value in vars(struct).items() if value is not getattr(type(struct), name, ...)
    }


_STAND_INS: dict[str, object] = {
    "orjson": SimpleNamespace(
        dumps=_dumps,
        loads=json.loads,
        JSONEncodeError=TypeError,
        JSONDecodeError=json.JSONDecodeError,
        **{f"OPT_PASSTHROUGH_{kind}": _ONLY_PLAIN for kind in ("DATACLASS", "DATETIME", "SUBCLASS")},
    ),
    "xxhash": SimpleNamespace(xxh3_128=_Digest),
    "pydantic_core": SimpleNamespace(to_jsonable_python=_to_jsonable),
    "cryptography": SimpleNamespace(Fernet=_fernet, InvalidToken=PermissionError),
    "msgspec": SimpleNamespace(
        Struct=_Struct,
        to_builtins=_to_builtins,
        json=SimpleNamespace(Encoder=lambda **_: SimpleNamespace(encode=None)),
    ),
}
# By module: a library, the function that needs it, and what does that function's work without it.
_REPLACED: dict[str, tuple[str, str, object]] = {
    "axiom_nb.actions.notebook.parameters.inputs": ("pydantic_core", "checked", _checked),
    # A key must be the very text that the engine makes of an event's value.
    "axiom_nb.expressions.coercion": ("orjson", "as_key", partial(ask_driver, "as_key")),
    "axiom_nb.expressions.mappings": ("jq", "check_mapping", partial(ask_driver, "check_mapping")),
}
_missing: dict[str, object] = {}


def _import(name: str, *arguments: Any, **keywords: Any) -> Any:
    if name in _PLAIN_PYTHON and name not in sys.modules and not importlib.util.find_spec(name):
        spec = PathFinder.find_spec(name, [os.environ["AXIOM_CLOUDPICKLE"]])
        assert spec and spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return _missing.get(name.partition(".")[0]) or builtins.__import__(name, *arguments, **keywords)


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = {**vars(builtins), "__import__": _import}
        super().exec_module(module)
        if module.__name__ in _REPLACED:
            library, name, replacement = _REPLACED[module.__name__]
            if not importlib.util.find_spec(library):
                vars(module)[name] = replacement


class _OurModules:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith("axiom_nb.") else None
        if spec and spec.origin:
            spec.loader = _Loader(name, spec.origin)
        return spec


def install() -> list[str]:
    """Gives the names of the libraries that are stood in for."""
    _missing.update({name: each for name, each in _STAND_INS.items() if not importlib.util.find_spec(name)})
    if _missing or not all(map(importlib.util.find_spec, (*_PLAIN_PYTHON, "jq"))):
        sys.meta_path.insert(0, _OurModules)
    return list(_missing)
