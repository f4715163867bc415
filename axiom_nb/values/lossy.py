"""The mode "json": values are converted by pydantic's rules, and the first conversion is noted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from axiom_nb.model.data.lazy import LazyDict
from axiom_nb.model.data.markers import MARKER, wrap
from axiom_nb.model.data.plain import Walk, article, is_a
from axiom_nb.model.data.records import Record
from axiom_nb.model.home import Home
from axiom_nb.model.values import Json
from axiom_nb.values.file import File
from axiom_nb.values.pictures import is_picture, store_picture
from axiom_nb.values.storage import store_file, stored_path
from axiom_nb.values.tables import as_parquet, table_kind

# A converted value's wrapper has `change`, which says how it differs, and `nulls`, with a character for each
# null in it, in order. So a parameter that takes no null can have the number that was there.
_NULLS = {".": None, "n": math.nan, "+": math.inf, "-": -math.inf}
# As `nulls`: a None that a workflow passed on, after a step's whole result, or only a part of one, had been
# turned from such a number into None.
LIKELY_LOST, MAYBE_LOST = "!", "?"
_UNCHANGED = (type(None), bool, int, float, str, list, tuple, dict)
_NOUNS = {dict: "a dict", list: "a list", str: "text", type(None): "None"}


@dataclass(frozen=True)
class Converted:
    """A value on its way to a parameter, whose annotation may undo the conversion."""

    value: Any
    change: str | None
    nulls: str

    def with_numbers(self) -> Any:
        """With the infinities and NaNs that its nulls stand for."""
        nulls = iter(self.nulls)

        def restore(part: Any) -> Any:
            if type(part) is dict:
                return {key: restore(item) for key, item in part.items()}
            if type(part) is list:
                return [restore(item) for item in part]
            return _NULLS.get(next(nulls, ".")) if part is None else part

        return restore(self.value)


class Lossy(Walk):
    def __init__(
        self, what: str, home: Home, limit: str, path: Sequence[object] = (), first_rules: bool = False
    ) -> None:
        super().__init__(what, home.limits, limit, self._store, path)
        self._home, self._first_rules = home, first_rules
        # The first conversion, as in "at ['day'] was a date, and came back as text".
        self.change: str | None = None
        self._nulls: list[str] = []

    @property
    def nulls(self) -> str:
        """One character for each null. It is empty unless a null stands for an infinity or a NaN."""
        return "".join(self._nulls) if set(self._nulls) - {"."} else ""

    def plain(self, value: Any) -> Json:
        earlier, nulls = self.change, len(self._nulls)
        plain = super().plain(value)
        if plain is None and len(self._nulls) == nulls:
            is_number = isinstance(value, float)
            self._nulls.append("." if not is_number else "n" if value != value else "+" if value > 0 else "-")
            if is_number:
                self._note(f"was {value}, and came back as None")
        if isinstance(plain, dict) and MARKER in plain and isinstance(value, dict):
            return self._look_alike(plain)
        if _changes_type(value):
            self.change = earlier  # The conversion of the whole value matters more than that of its parts.
            back = "a File" if is_picture(value) else _NOUNS.get(type(plain), "a number")
            self._note(f"was {article(value)}, and came back as {back}")
        return plain

    def _key(self, key: Any) -> str:
        change, nulls = self.change, len(self._nulls)
        name = super()._key(key)
        self.change = change
        del self._nulls[nulls:]
        if type(key) is not str and not is_a(key, "numpy", "str_"):
            self._note(f"had the key {key!r}, which came back as the text {name!r}")
        return name

    def _look_alike(self, plain: Json) -> Json:
        """A dict that names a file which the home lacks is an ordinary dict, not a lost file."""
        is_absent = (path := stored_path(plain, self._home)) and not path.is_file()
        return wrap("literal", plain) if is_absent else plain

    def _store(self, value: Any) -> Json:
        if isinstance(value, File):
            return store_file(self._home, value)
        if is_picture(value):
            return store_picture(self._home, value)
        if kind := table_kind(value):
            parquet = as_parquet(kind, value, self._home, self._first_rules)
            if parquet.difference:
                self._note(f"was a table, and came back different in {parquet.difference}")
            return parquet.store(self._home)
        return NotImplemented

    def _note(self, change: str) -> None:
        self.change = self.change or f"{self.place} {change}".lstrip()


def _changes_type(value: Any) -> bool:
    if type(value) in _UNCHANGED or isinstance(value, File | LazyDict | Record) or table_kind(value):
        return False
    # These come back as plain values that are equal, and behave alike.
    return not (is_a(value, "numpy", "generic") and value.dtype.kind in "biufU" and value.dtype.char != "g")
