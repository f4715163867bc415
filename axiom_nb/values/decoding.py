"""From stored JSON to users' values. Each call gives a private copy."""

import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import orjson

from axiom_nb.model import remedies
from axiom_nb.model.data.lazy import LazyDict
from axiom_nb.model.data.markers import CONVERTED, MARKER, MARKER_TEXT, holds_object, is_converted, is_wrapper
from axiom_nb.model.errors import Conflict, InvalidInput
from axiom_nb.model.home import Home
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.values import scalars
from axiom_nb.values.encoding import encode
from axiom_nb.values.fields import part_named
from axiom_nb.values.formats import format_named
from axiom_nb.values.lossy import Converted
from axiom_nb.values.storage import UnreadableValue, load_file, stored_in, stored_path, verify
from axiom_nb.values.tables import load_table

_CONTAINERS: dict[str, Callable[[Iterator[Any]], object]] = {
    kind.__name__: kind for kind in (list, tuple, set, frozenset)
}


def decode(
    value: Json, home: Home, *, trusted: bool = True, namespace: Mapping[str, Any] | None = None
) -> Any:
    """`namespace` holds the globals of the receiving function. Objects are given the classes found there.

    Raises `UnreadableValue` if a file is missing or altered, or an object no longer loads.
    """
    if MARKER_TEXT not in (text := orjson.dumps(value)):
        return orjson.loads(text)
    return _Decoder(home, trusted, namespace or {}).decode(value)


def decode_each(value: Json, load: Callable[[Json], Any]) -> Any:
    """Works like `load(value)`, but loads the arrays and objects in a dict only when they are used."""
    if isinstance(value, dict) and MARKER not in value and any(map(holds_object, value.values())):
        return LazyDict(value, load)
    return load(value)


def restored(value: Json, folder: str) -> Any:
    """The parameters cell of an executed notebook calls this to decode a value."""
    return decode(value, Home(Path(folder)), namespace=vars(sys.modules["__main__"]))


def as_plain(value: Json, what: str, home: Home) -> Json:
    """Returns the value as the mode "json" would have stored it, for an action that takes only JSON.

    Raises `UnreadableValue` as `decode` does, and `UnstorableValue` for an object that has no JSON form.
    """
    if MARKER_TEXT not in orjson.dumps(value):
        return value
    if is_wrapper(value) and value["type"] != "literal":
        return encode(decode(value, home), what, home)
    if isinstance(value, list):
        return [as_plain(item, what, home) for item in value]
    if MARKER in value:
        for marker, path in () if is_wrapper(value) else stored_in(value, home):
            verify(marker, path)
        return value
    return {key: as_plain(item, what, home) for key, item in value.items()}


def decode_call(
    arguments: list[Json], inputs: JsonObject, home: Home, namespace: Mapping[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """Decodes a function's arguments. A value that the mode "json" converted arrives as a `Converted`."""
    if (text := orjson.dumps([arguments, inputs])).find(MARKER_TEXT) < 0:
        arguments, inputs = orjson.loads(text)
        return arguments, inputs
    decoder = _Decoder(home, True, namespace)

    def load(value: Json) -> Any:
        if is_converted(value):
            return Converted(decoder.decode(value), value.get("change"), value.get("nulls", ""))
        return decoder.decode(value)

    return list(map(load, arguments)), {name: load(value) for name, value in inputs.items()}


@dataclass
class _Decoder:
    home: Home
    trusted: bool
    namespace: Mapping[str, Any]

    def decode(self, value: Json) -> Any:
        if isinstance(value, list):
            return [self.decode(item) for item in value]
        if not isinstance(value, dict):
            return value
        if MARKER in value:
            if path := stored_path(value, self.home):
                verify(value, path)
                return reduce(part_named, orjson.loads(value.get("part", "[]")), self._load(value, path))
            if is_wrapper(value):
                try:
                    return self._unwrap(value)
                except (LookupError, TypeError, ValueError, ArithmeticError, AttributeError):
                    pass  # Anyone can send a dict that looks like a wrapper. It stays a dict.
        return {key: self.decode(item) for key, item in value.items()}

    def _unwrap(self, wrapper: JsonObject) -> Any:
        kind, form = wrapper["type"], wrapper["json"]
        if kind == CONVERTED:
            return self.decode(form)
        if kind == "literal":
            return orjson.loads(orjson.dumps(form))
        if kind == "dict":
            keys = self.decode(orjson.loads(wrapper["keys"])) if "keys" in wrapper else form
            return dict(zip(keys, map(self.decode, form.values()), strict=True))
        if kind in _CONTAINERS:
            return _CONTAINERS[kind](map(self.decode, form))
        return scalars.read(kind, wrapper["text"])

    def _load(self, marker: JsonObject, path: Path) -> object:
        if marker[MARKER] == "file":
            return load_file(marker, path)
        if is_wrapper(marker) and marker["type"] == "object":
            return self._load_object(marker, path)
        try:
            if is_wrapper(marker):
                return format_named(marker.get("format", "array")).read(path)
            return load_table(marker[MARKER], path)
        except InvalidInput as error:
            raise UnreadableValue(f"The stored file {path} cannot be read. {error}") from None
        except ImportError as error:
            raise UnreadableValue(f"The stored file {path} needs {error.name}. Install it.") from None

    def _load_object(self, wrapper: JsonObject, path: Path) -> object:
        from axiom_nb.values.objects import load_object

        if not self.trusted:
            raise Conflict(
                f"This value is a stored Python object, {wrapper.get('name')}, and loading it runs code from "
                f"the home. {remedies.TRUST_HOME}"
            )
        return load_object(wrapper, path.read_bytes(), self.home, self.namespace)
