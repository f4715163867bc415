"""Turns users' values into plain JSON, by pydantic's rules."""

import dataclasses
import math
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set, ValuesView
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from typing import Any

import orjson

from axiom_nb.model.errors import UnstorableValue
from axiom_nb.model.limits import Limits
from axiom_nb.model.values import Json, JsonObject, checked_size

Special = Callable[[object], Json]

# orjson has its own rules for these, which are not pydantic's.
ONLY_PLAIN = (
    orjson.OPT_PASSTHROUGH_DATACLASS | orjson.OPT_PASSTHROUGH_DATETIME | orjson.OPT_PASSTHROUGH_SUBCLASS
)


def to_plain(value: object, what: str, limits: Limits, *, limit: str = "value_bytes") -> Json:
    """A private copy of `value` made only of JSON types. `what` begins each error, as in "The output"."""
    try:
        text = orjson.dumps(value, option=ONLY_PLAIN)
    except orjson.JSONEncodeError:
        text = None
    if text is None:
        plain = Walk(what, limits, limit).plain(value)
        checked_size(plain, what, limits, limit)
        return plain
    # Each level of nesting takes two bytes, so a short text needs no further check.
    if len(text) > 2 * limits.json_depth or len(text) > getattr(limits, limit):
        checked_size(value, what, limits, limit)
    return orjson.loads(text)


def is_a(value: object, module: str, *classes: str) -> bool:
    """`isinstance` that imports nothing: a library that is not loaded has no instances."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, name, ()) for name in classes))


def place_of(path: Sequence[object]) -> str:
    """As in " at ['rows'][3]"."""
    return " at " + "".join(f"[{key!r}]" for key in path) if path else ""


class Walk:
    """`special` is asked about each part that has no JSON form, and returns `NotImplemented` to decline."""

    def __init__(
        self,
        what: str,
        limits: Limits,
        limit: str,
        special: Special | None = None,
        path: Sequence[object] = (),
    ) -> None:
        self._what, self._limits, self._limit, self._special = what, limits, limit, special
        self._path = list(path)
        self._or_exact = ' Or use values="exact".' if special else ""
        self._ancestors: set[int] = set()
        self._bytes_left: int = getattr(limits, limit)

    @property
    def place(self) -> str:
        return place_of(self._path)

    def plain(self, value: Any) -> Json:
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, Enum):
            return self.plain(value.value)
        if isinstance(value, str):
            return self._text(value)
        if isinstance(value, int):
            if not -(2**63) <= value < 2**64:
                raise self._refused(
                    "is a whole number of more than 64 bits", "Make it text or a float." + self._or_exact
                )
            return int(value)
        if isinstance(value, float):
            return float(value) if math.isfinite(value) else None
        if isinstance(value, Mapping):
            return self._object(value, value.items())
        if isinstance(value, list | tuple | deque | range | ValuesView):
            return self._list(value, value)
        if isinstance(value, Set):
            self._reserve(len(value))
            # A set's own order differs from one process to the next.
            with suppress(TypeError):
                value = sorted(value)
            return self._list(value, value)
        return self._from_library(value)

    def _from_library(self, value: Any) -> Json:
        if is_a(value, "numpy", "ndarray", "generic"):
            return self._from_numpy(value)
        if is_a(value, "pandas", "Index") or is_a(value, "pandas.api.extensions", "ExtensionArray"):
            return self._list(value, value)
        if is_a(value, "pandas.api.typing", "NAType", "NaTType") or _is_missing_decimal(value):
            return None
        if is_a(value, "pydantic.main", "BaseModel"):
            try:
                return self.plain(value.model_dump(mode="json", by_alias=True))
            except (ValueError, TypeError):
                # Some field has no JSON form: walking them finds which, and lets `special` store it.
                return self.plain(value.model_dump(by_alias=True, warnings=False))
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return self._object(value, ((f.name, getattr(value, f.name)) for f in dataclasses.fields(value)))
        if isinstance(value, Iterator):
            raise self._refused(
                f"is {article(value)}, which can be read only once", "Make a list of it, with list(...)."
            )
        if not isinstance(value, type):
            with suppress(ValueError, TypeError):
                return self.plain(_by_pydantic(value))
        return self._without_json_form(value)

    def _from_numpy(self, value: Any) -> Json:
        self._reserve(value.size)
        kind = value.dtype.kind
        if kind in "mM" and value.dtype.name.endswith(("[ns]", "[ps]", "[fs]", "[as]")):
            # Finer than Python's own times, these would come out as bare integers.
            value = value.astype(f"{kind}8[us]")
        elif kind in "fc":
            value = value.astype(float if kind == "f" else complex)
        return self.plain(value.tolist())

    def _without_json_form(self, value: object) -> Json:
        advice = "Use numbers, text, lists, dicts, dataclasses or pydantic models."
        if self._special:
            try:
                if (stored := self._special(value)) is not NotImplemented:
                    return stored
            except UnstorableValue as error:
                raise self._refused(f"is {article(value)} that cannot be stored", str(error)) from None
            advice = (
                'Define the action or the workflow with values="exact", which stores any object, or save it '
                "to a file and use axiom_nb.File(path) in its place."
            )
        advice = getattr(type(value), "_not_storable", advice)
        raise self._refused(f"is {article(value)}, which cannot be stored", advice)

    def _text(self, value: str) -> str:
        try:
            return str.encode(value).decode()
        except UnicodeEncodeError as error:
            raise self._refused(
                f"has text with the lone surrogate {value[error.start]!a}, which is not valid Unicode",
                "Replace it, as text.encode(errors='replace').decode() does.",
            ) from None

    def _list(self, container: object, items: Iterable[object]) -> list[Json]:
        self._enter(container)
        plain = [self._child(index, item) for index, item in enumerate(items)]
        self._ancestors.remove(id(container))
        return plain

    def _object(self, container: object, items: Iterable[tuple[object, object]]) -> JsonObject:
        self._enter(container)
        plain: JsonObject = {}
        for key, item in items:
            if (name := self._key(key)) in plain:
                raise self._refused(
                    f"has two keys that both become the text {name!r}", "Rename one of them." + self._or_exact
                )
            plain[name] = self._child(key, item)
        self._ancestors.remove(id(container))
        return plain

    def _key(self, key: Any) -> str:
        if isinstance(key, str) and not isinstance(key, Enum):
            return self._text(key)
        try:
            plain = self.plain(key)
            [name] = _by_pydantic({tuple(plain) if isinstance(plain, list) else plain: None})
        except (ValueError, TypeError):
            raise self._refused(
                f"has {article(key)} as a key", "Use text or numbers as keys." + self._or_exact
            ) from None
        return str(name)

    def _child(self, key: object, item: object) -> Json:
        least_bytes = 1 + len(item) if isinstance(item, str) else 1
        self._reserve(least_bytes)
        self._bytes_left -= least_bytes
        self._path.append(key)
        plain = self.plain(item)
        self._path.pop()
        return plain

    def _enter(self, container: object) -> None:
        if id(container) in self._ancestors:
            raise self._refused(
                f"is {article(container)} that contains itself", "Break the cycle." + self._or_exact
            )
        if len(self._path) >= self._limits.json_depth:
            raise self._limits.exceeded("json_depth", f"{self._what} is nested too deeply")
        self._ancestors.add(id(container))

    def _reserve(self, least_bytes: int) -> None:
        """Refuses a huge value before all of it has been copied."""
        if least_bytes > self._bytes_left:
            raise self._limits.exceeded(self._limit, f"{self._what} is too large")

    def _refused(self, fault: str, advice: str) -> UnstorableValue:
        return UnstorableValue(f"{self._what}{self.place} {fault}. {advice}")


def _is_missing_decimal(value: object) -> bool:
    return isinstance(value, Decimal) and not value.is_finite()


def _by_pydantic(value: object) -> Json:
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(value)


def article(value: object) -> str:
    name = type(value).__name__
    return f"{'an' if name[0] in 'AEIOaeio' or name == 'ndarray' else 'a'} {name}"
