"""A dict of stored values, in which an array or an object is loaded when it is first asked for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import orjson

from axiom_nb.model.data.markers import MARKER_TEXT, holds_object, is_opaque, json_form
from axiom_nb.model.values import Json, JsonObject


@dataclass(frozen=True, repr=False)
class _Unloaded:
    stored: Json

    def __repr__(self) -> str:
        if is_opaque(form := json_form(self.stored)):
            return f"<{form['description']}>"
        return f"<{self.stored['name']}: {form!r}>" if "digest" in self.stored else repr(form)


def _after_loading_all(name: str) -> Any:
    def method(self: "LazyDict", *arguments: Any) -> Any:
        for values in (self, *arguments):
            for key in values if isinstance(values, LazyDict) else ():
                values[key]
        return getattr(dict, name)(self, *arguments)

    return method


class LazyDict(dict[str, Any]):
    def __init__(self, stored: JsonObject, load: Callable[[Json], Any]) -> None:
        if MARKER_TEXT in (text := orjson.dumps(stored)):
            super().__init__({k: _Unloaded(v) if holds_object(v) else load(v) for k, v in stored.items()})
        else:
            super().__init__(orjson.loads(text))
        self._load = load

    def __getitem__(self, key: str) -> Any:
        if isinstance(value := super().__getitem__(key), _Unloaded):
            dict.__setitem__(self, key, value := self._load(value.stored))
        return value

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def pop(self, key: str, *default: Any) -> Any:
        self.get(key)
        return super().pop(key, *default)

    def setdefault(self, key: str, default: Any = None) -> Any:
        self.get(key)
        return super().setdefault(key, default)

    def __iter__(self) -> Iterator[str]:
        # With an iterator of its own, `dict(it)` and `**it` go through `__getitem__`.
        return super().__iter__()

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """Displaying it in a notebook loads nothing."""
        printer.pretty(dict(dict.items(self)))

    items, values, popitem, copy = map(_after_loading_all, ["items", "values", "popitem", "copy"])
    __eq__, __ne__, __or__, __ror__ = map(_after_loading_all, ["__eq__", "__ne__", "__or__", "__ror__"])
