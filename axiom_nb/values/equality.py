"""Whether two values are the same: equal, and of the same types throughout. NaN is the same as NaN."""

from datetime import date, time, timedelta
from decimal import Decimal
from types import FunctionType
from typing import Any

from axiom_nb.model.data.plain import is_a
from axiom_nb.values.pictures import drawn, is_plot

_SIMPLE = {type(None), bool, int, float, str, bytes, date, time, Decimal}


def same(a: Any, b: Any) -> bool:
    try:
        return _same(a, b, {})
    except Exception:  # Values that cannot be compared are not known to be the same.
        return False


def frame_difference(a: Any, b: Any) -> str | None:
    """The first way in which two pandas DataFrames differ, as a phrase."""
    if not same_index(a.columns, b.columns):
        return "its column labels"
    if not same_index(a.index, b.index):
        return "its index"
    for (label, first), (_, second) in zip(a.items(), b.items(), strict=True):
        if not _same_cells(first, second):
            return f"the column {label!r}"
    return None if same(a.attrs, b.attrs) and a.flags == b.flags else "its attrs or flags"


def same_index(a: Any, b: Any) -> bool:
    if type(a) is not type(b) or not same(list(a.names), list(b.names)):
        return False
    levels = ((a.get_level_values(n), b.get_level_values(n)) for n in range(a.nlevels))
    return getattr(a, "freq", None) == getattr(b, "freq", None) and all(_same_cells(*pair) for pair in levels)


def _same_cells(a: Any, b: Any) -> bool:
    if a.dtype != b.dtype or len(a) != len(b):
        return False
    if a.dtype == "category":
        return same_index(a.dtype.categories, b.dtype.categories) and same(a.array.codes, b.array.codes)
    if a.dtype != object:
        return bool(a.array.equals(b.array))
    first, second = a.tolist(), b.tolist()
    if (kinds := list(map(type, first))) != list(map(type, second)):
        return False
    # Comparing in C is many times quicker.
    return (set(kinds) <= _SIMPLE and first == second) or same(first, second)


def _same(a: Any, b: Any, seen: dict[tuple[int, int], object]) -> bool:
    # A class from a cell is a new object after a restart, so types are compared by name.
    if a is b or type(a).__qualname__ != type(b).__qualname__:
        return a is b
    if isinstance(a, str | bytes | int | date | time | timedelta):
        return bool(a == b and getattr(a, "tzinfo", None) == getattr(b, "tzinfo", None))
    if isinstance(a, float):
        return a == b or (a != a and b != b)
    if isinstance(a, type | FunctionType):
        return bool(a.__qualname__ == b.__qualname__)
    if (id(a), id(b)) in seen:
        return True
    seen[id(a), id(b)] = a, b  # They are kept alive, so that their ids are not used again.
    if isinstance(a, list | tuple):
        return len(a) == len(b) and all(_same(x, y, seen) for x, y in zip(a, b, strict=True))
    if isinstance(a, dict):
        return len(a) == len(b) and all(key in b and _same(item, b[key], seen) for key, item in a.items())
    if isinstance(a, set | frozenset):
        return a == b or sorted(map(repr, a)) == sorted(map(repr, b))
    return _same_objects(a, b, seen)


def _same_objects(a: Any, b: Any, seen: dict[tuple[int, int], object]) -> bool:
    if is_a(a, "numpy", "ndarray") and type(a).__name__ == "ndarray":
        import numpy

        if a.shape != b.shape or a.dtype != b.dtype:
            return False
        if a.dtype.kind in "OV":
            return _same(a.tolist(), b.tolist(), seen)
        return bool(numpy.array_equal(a, b, equal_nan=a.dtype.kind in "fcmM"))
    if is_a(a, "pandas", "DataFrame"):
        return frame_difference(a, b) is None
    if is_a(a, "pandas", "Series"):
        return same(a.name, b.name) and frame_difference(a.to_frame(0), b.to_frame(0)) is None
    if is_a(a, "pandas", "Index"):
        return same_index(a, b)
    if is_a(a, "polars", "DataFrame"):
        return bool(a.schema == b.schema and a.equals(b))
    if is_a(a, "polars", "Series"):
        return _same_objects(a.to_frame(), b.to_frame(), seen)
    if is_a(a, "pyarrow", "Table"):  # Arrow takes NaN to differ from NaN, and pandas does not.
        return bool(a.equals(b) or (a.schema == b.schema and _same(a.to_pydict(), b.to_pydict(), seen)))
    # A figure's state changes whenever it is drawn or copied. Both are drawn now, with the same settings.
    if is_plot(a):
        return _position(a) == _position(b) and drawn(a) == drawn(b)
    # These are the parts that pickle would store. The last two are iterators.
    first, second = ([*p[:3], *(list(items or ()) for items in p[3:5])] for p in map(_reduced, (a, b)))
    return _same(first, second, seen)


def _position(plot: Any) -> int | None:
    """Which of its figure's axes it is."""
    return plot.figure.axes.index(plot) if plot in plot.figure.axes else None


def _reduced(value: Any) -> Any:
    return value.__reduce_ex__(4)
