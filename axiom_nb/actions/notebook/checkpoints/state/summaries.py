"""Describes a variable in a line, for screens that must not load it."""

from datetime import date, time, timedelta
from pathlib import PurePath
from types import FunctionType, ModuleType
from typing import Any

from axiom_nb.actions.notebook.checkpoints.origins import SCALARS
from axiom_nb.actions.notebook.checkpoints.records import Summary
from axiom_nb.model.data.plain import is_a

_MOST_ITEMS, _MOST_CHARACTERS = 20, 2000


def summary(name: str, value: object) -> Summary:
    try:
        text = _text(value)
    except Exception:
        text = ""
    return Summary(name, type(value).__name__, text)


def _text(value: Any) -> str:
    """Text is shown whole or not at all. Half of a secret would not be recognised as one."""
    if _is_small(value, depth=2) and len(text := repr(value)) <= _MOST_CHARACTERS:
        return text
    if (
        is_a(value, "pandas", "DataFrame")
        or is_a(value, "polars", "DataFrame")
        or is_a(value, "pyarrow", "Table")
    ):
        return f"{_count(value.shape[0], 'row')}, {_count(value.shape[1], 'column')}"
    if (
        is_a(value, "numpy", "ndarray")
        or is_a(value, "pandas", "Series", "Index")
        or is_a(value, "polars", "Series")
    ):
        return f"{value.dtype}, shape {value.shape}"
    if isinstance(value, ModuleType | FunctionType | type):
        return value.__name__
    if isinstance(value, str | bytes | list | tuple | set | frozenset | dict):
        return _count(len(value), {str: "character", bytes: "byte"}.get(type(value), "item"))
    return ""


def _is_small(value: Any, depth: int) -> bool:
    if type(value) in (list, tuple, set, frozenset, dict):
        items = [*value, *value.values()] if type(value) is dict and len(value) <= _MOST_ITEMS else value
        return depth > 0 and len(value) <= _MOST_ITEMS and all(_is_small(each, depth - 1) for each in items)
    if type(value) in (str, bytes):
        return len(value) <= _MOST_CHARACTERS
    is_plain = type(value) in SCALARS or isinstance(value, date | time | timedelta | PurePath | range)
    return is_plain or is_a(value, "numpy", "number", "bool_") or is_a(value, "decimal", "Decimal")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
