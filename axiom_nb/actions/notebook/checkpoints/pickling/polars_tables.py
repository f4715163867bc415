"""Rules for the objects of Polars."""

import pickle
import sys
from itertools import accumulate
from types import ModuleType
from typing import Any

from axiom_nb.actions.notebook.checkpoints.chunks import SMALLEST_CHUNK_BYTES
from axiom_nb.actions.notebook.checkpoints.pickling.loader import current_loader
from axiom_nb.actions.notebook.checkpoints.pickling.saving import Call, Pickling, Reducer, with_state
from axiom_nb.actions.notebook.checkpoints.records import Stored


def _table(table: Any, _: Pickling) -> Any:
    """Column by column, so that a new column does not store the others again."""
    is_plain = type(table) is sys.modules["polars"].DataFrame and table.width
    return (type(table), (table.get_columns(),)) if is_plain else NotImplemented


def _column(column: Any, pickling: Pickling) -> Any:
    """Its pieces are kept apart, since they decide how a sum of floats is rounded."""
    if type(column) is not sys.modules["polars"].Series:
        return NotImplemented
    return laid_out, (_values(column, pickling), column.chunk_lengths(), column.flags)


def _values(column: Any, pickling: Pickling) -> Call:
    polars = sys.modules["polars"]
    if column.estimated_size() < SMALLEST_CHUNK_BYTES:
        return Call(new_column, column.__getstate__())
    numbers = (polars.Float64, polars.Float32, polars.Int64, polars.Int32, polars.UInt64, polars.UInt32)
    if "numpy" in sys.modules and column.dtype in numbers and not column.null_count():
        return Call(polars.Series, column.name, column.to_numpy())
    return Call(new_column, pickling.keep(memoryview(column.__getstate__())))


def new_column(state: bytes | Stored) -> Any:
    import polars

    column = polars.Series()
    column.__setstate__(state if isinstance(state, bytes) else bytes(current_loader().chunks.read(state)))
    return column


def laid_out(column: Any, lengths: list[int], flags: dict[str, bool]) -> Any:
    if column.chunk_lengths() != lengths:
        whole, starts = column.rechunk(), accumulate(lengths, initial=0)
        column = sys.modules["polars"].concat(map(whole.slice, starts, lengths), rechunk=False)
    is_sorted = flags["SORTED_ASC"] or flags["SORTED_DESC"]
    return column.set_sorted(descending=flags["SORTED_DESC"]) if is_sorted else column


def _expression(expression: Any, pickling: Pickling) -> Any:
    """Polars pickles a cell's function by itself, with a copy of its globals that would never change."""
    state = expression.__getstate__()
    if b"cloudpickle" in state:
        for name, value in pickling.saving.namespace.items():
            is_variable = not (name.startswith("__") or isinstance(value, ModuleType))
            if is_variable and _as_pickled(name) in state:
                raise TypeError(f"Polars would give its Python function a copy of {name!r}")
    return with_state(expression, state)


def _as_pickled(name: str) -> bytes:
    return pickle.SHORT_BINUNICODE + bytes([len(text := name.encode()[:255])]) + text


REDUCERS: dict[str, Reducer] = {
    "polars.DataFrame": _table,
    "polars.Series": _column,
    "polars.Expr": _expression,
    "polars.LazyFrame": _expression,
}
