"""The mode "exact": every value is stored so that it comes back equal and of the same type."""

import dataclasses
import io
import math
import re
import reprlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import orjson

from axiom_nb.model.data.lazy import LazyDict
from axiom_nb.model.data.markers import MARKER, is_wrapper, opaque, wrap
from axiom_nb.model.data.plain import article, place_of, to_plain
from axiom_nb.model.errors import InvalidInput, UnstorableValue
from axiom_nb.model.home import Home
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.secrets.storage import mask_of
from axiom_nb.values import scalars
from axiom_nb.values.fields import fields_of
from axiom_nb.values.file import File
from axiom_nb.values.formats import format_for, format_named
from axiom_nb.values.pictures import is_picture, store_picture
from axiom_nb.values.storage import keep_buffers, store_file
from axiom_nb.values.tables import as_parquet, table_kind

# Each file is synced to disk, so a container that would need more than this many is pickled whole.
# An array or a table counts for far less, since pickling it would lose its open file format.
_MOST_FILES, _OPEN_FORMAT_WEIGHT = 32, 1 / 256
_FORM_BYTES = 64 * 1024
_DESCRIPTION_CHARACTERS = 200
_CONTAINERS = (list, tuple, set, frozenset, dict)


class Exact:
    def __init__(self, what: str, home: Home, limit: str, path: Sequence[object] = ()) -> None:
        self._what, self._home, self._path = what, home, list(path)
        self._limit = limit
        self._limit_bytes = self._bytes_left = getattr(home.limits, limit)
        # The JSON forms of arrays and objects take a quarter of the limit at most.
        self._form_bytes_left = self._bytes_left // 4

    def root(self, value: Any) -> Json:
        """A result's fields keep their types one by one, since they may be merged into a context."""
        if _is_dict(value) and _has_text_keys(value):
            return {key: self._part(key, item) for key, item in value.items()}
        if type(value) is not dict and (fields := fields_of(value)) is not None:
            with suppress(InvalidInput):
                form = (
                    self.root(fields) if _has_text_keys(fields) else self._dict(fields, checked=False)["json"]
                )
                if len(orjson.dumps(form)) < self._limit_bytes - _FORM_BYTES:
                    return self._object(value, form)
        return self.encode(value)

    def encode(self, value: Any) -> Json:
        if type(value) not in _CONTAINERS:
            return self._encode(value)
        # Each wrapper is a level of nesting too.
        if _count_files(value, (self._home.limits.json_depth - 10) // 2) <= _MOST_FILES:
            stored = self._encode(value)
            # Wrappers take far more room than their contents, and must not push a value past the limit.
            if not is_wrapper(stored) or len(orjson.dumps(stored)) <= self._limit_bytes // 4:
                return stored
        return self._object(value)

    def _part(self, key: object, item: object, checked: bool = False) -> Json:
        self._bytes_left -= 1 + (len(item) if type(item) is str else 0)
        if self._bytes_left < 0:
            raise self._home.limits.exceeded(self._limit, f"{self._what} is too large")
        self._path.append(key)
        try:
            return self._encode(item) if checked else self.encode(item)
        finally:
            self._path.pop()

    def _encode(self, value: Any) -> Json:
        if _is_json_scalar(value):
            return value
        if _is_dict(value):
            return self._dict(value)
        if type(value) in _CONTAINERS:
            items = [self._part(index, item, checked=True) for index, item in enumerate(value)]
            if isinstance(value, set | frozenset):  # A set's own order differs from one process to the next.
                items.sort(key=orjson.dumps)
            is_plain = type(value) is list and not any(map(is_wrapper, items))
            return items if is_plain else wrap(type(value).__name__, items)
        if written := scalars.write(value):
            form = self._form(value, else_=written[1])
            return wrap(written[0], form, text=written[1], **(_infinity(value) if form is None else {}))
        return self._in_file(value)

    def _dict(self, value: Any, checked: bool = True) -> Json:
        items = [self._part(key, item, checked) for key, item in value.items()]
        if _has_text_keys(value):
            plain = dict(zip(value, items, strict=True))
            return wrap("dict", plain) if any(map(is_wrapper, items)) else plain
        keys = orjson.dumps([self._encode(key) for key in value]).decode()
        return wrap("dict", dict(zip(self._names(value), items, strict=True)), keys=keys)

    def _names(self, keys: Iterable[object]) -> Iterable[str]:
        names: dict[str, None] = {}
        for position, key in enumerate(keys):
            [name] = self._form({key: None}, else_=[ascii(key)])
            while name in names or name.startswith(MARKER):
                name = f"{position}:{name}"
            names[name] = None
        return names

    def _in_file(self, value: Any) -> Json:
        with self._refusing(value):
            if isinstance(value, File):
                return store_file(self._home, value)
            if name := format_for(value):
                return self._in_format(name, value)
            if kind := table_kind(value):
                with suppress(UnstorableValue):
                    if not (parquet := as_parquet(kind, value, self._home)).difference:
                        return parquet.store(self._home)
        return self._object(value)

    def _in_format(self, name: str, value: Any) -> Json:
        parts = list((format := format_named(name)).write(value))
        if format.may_hold_text(value):
            self._refuse_secrets(parts)
        kind, details = ("array", {}) if name == "array" else ("custom", {"format": name})
        return self._keep(kind, value, parts, self._form(value), **details)

    def _object(self, value: Any, form: Json = None) -> Json:
        from axiom_nb.values.objects import pickled

        with self._refusing(value):
            found = pickled(value, self._home)
            self._refuse_secrets([found.content])
            if is_picture(value):
                form = store_picture(self._home, value)
            elif kind := table_kind(value):  # Views show as much of it as Parquet can hold.
                with suppress(UnstorableValue):
                    form = as_parquet(kind, value, self._home).store(self._home)
            if form is None:
                form = opaque(_described(value), found.files) if found.files else self._form(value)
            return self._keep("object", value, [found.content], form, needs=found.needs)

    def _keep(self, kind: str, value: object, parts: list[Any], form: Json, **details: str) -> JsonObject:
        return keep_buffers(self._home, wrap(kind, form, digest="", name=article(value), **details), parts)

    def _form(self, value: object, else_: Json = None) -> Json:
        """Returns the value's JSON form if it has a small one, and otherwise `else_` or a description."""
        limits = self._home.limits
        if else_ is None:
            limits = dataclasses.replace(limits, value_bytes=min(self._form_bytes_left, _FORM_BYTES))
        try:
            form = to_plain(value, "", limits)
        except (InvalidInput, RecursionError):
            return opaque(_described(value)) if else_ is None else else_
        self._form_bytes_left -= len(orjson.dumps(form)) if else_ is None else 0
        return form

    def _refuse_secrets(self, parts: list[Any]) -> None:
        if (mask := mask_of(self._home)) and any(mask.is_in_object(io.BytesIO(part)) for part in parts):
            raise UnstorableValue("It holds a secret, which must not be copied into the home.")

    @contextmanager
    def _refusing(self, value: object) -> Iterator[None]:
        try:
            yield
        except UnstorableValue as error:
            raise UnstorableValue(
                f"{self._what}{place_of(self._path)} is {article(value)} that cannot be stored. {error}"
            ) from None


def _count_files(value: Any, levels: int) -> float:
    """How many of the value's parts need a file. Infinite if it is too deep, or if a key needs a file."""
    if _is_json_scalar(value):
        return 0
    if type(value) not in _CONTAINERS and not _is_dict(value):
        if format_for(value) or table_kind(value):
            return _OPEN_FORMAT_WEIGHT
        return not (isinstance(value, File) or scalars.write(value))
    if levels <= 0 or (_is_dict(value) and any(_count_files(key, levels - 1) for key in value)):
        return math.inf
    count = 0.0
    for item in value.values() if _is_dict(value) else value:
        if (count := count + _count_files(item, levels - 1)) > _MOST_FILES:
            break
    return count


def _infinity(value: Any) -> dict[str, str]:
    """The JSON form of an infinity is null, which an expression would read as zero."""
    with suppress(TypeError, ValueError):
        if math.isinf(value):
            return {"infinity": "+" if value > 0 else "-"}
    return {}


def _is_json_scalar(value: Any) -> bool:
    kind = type(value)
    if kind is str:
        return bool(value.isascii() or value.encode(errors="replace").decode() == value)
    return (
        value is None
        or kind is bool
        or (kind is int and -(2**63) <= value < 2**64)
        or (kind is float and math.isfinite(value))
    )


def _is_dict(value: object) -> bool:
    return type(value) is dict or isinstance(value, LazyDict)


def _has_text_keys(value: Any) -> bool:
    return all(type(key) is str and _is_json_scalar(key) and not key.startswith(MARKER) for key in value)


def _described(value: Any) -> str:
    if hasattr(type(value), "shape"):
        with suppress(Exception):
            return (
                f"{type(value).__name__} of shape {tuple(value.shape)} {getattr(value, 'dtype', '')}".strip()
            )
    shown = reprlib.Repr()
    shown.maxother = _DESCRIPTION_CHARACTERS
    text = re.sub(r" at 0x[0-9a-f]+|__main__\.|axiom_stored_\w+\.", "", " ".join(shown.repr(value).split()))
    return text[:_DESCRIPTION_CHARACTERS].encode(errors="replace").decode()
