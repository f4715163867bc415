"""Rules for the objects of pandas, Arrow, Polars, Matplotlib and Axiom NB itself."""

import copyreg
import sys
from typing import Any

from axiom_nb.actions.current import current_step
from axiom_nb.actions.notebook.checkpoints.chunks import SMALLEST_CHUNK_BYTES
from axiom_nb.actions.notebook.checkpoints.pickling import private_apis
from axiom_nb.actions.notebook.checkpoints.pickling.loader import current_loader
from axiom_nb.actions.notebook.checkpoints.pickling.saving import Call, Pickling, Reducer, set_attributes
from axiom_nb.actions.notebook.checkpoints.pickling.standard import refuse
from axiom_nb.actions.notebook.checkpoints.records import Stored
from axiom_nb.values.private_apis import reduce_figure, reduce_transform


def _pandas_block_or_index(value: Any, pickling: Pickling) -> Any:
    """Views stay views, so pandas must go on knowing that it has to copy before it writes."""
    if (tracker := private_apis.copy_on_write_tracker(value)) is None:
        return NotImplemented
    make, arguments, *_ = value.__reduce__()
    return sharing_memory, (Call(make, *arguments), tracker)


def sharing_memory(block_or_index: object, tracker: object) -> object:
    private_apis.join_tracker(block_or_index, tracker)
    return block_or_index


def _pandas_table(table: Any, _: Pickling) -> Any:
    """pandas leaves out the attributes that a cell has given it, as in `table.name = "sales"`."""
    state = table.__getstate__()
    added = {name: value for name, value in vars(table).items() if name[0] != "_" and name not in state}
    added = {name: value for name, value in added.items() if not hasattr(type(table), name)}
    return (copyreg.__newobj__, (type(table),), state | added) if added else NotImplemented  # type: ignore[attr-defined]


def _pandas_arrow_array(array: Any, _: Pickling) -> Any:
    return copyreg.__newobj__, (type(array),), vars(array), None, None, set_attributes  # type: ignore[attr-defined]


def _arrow_buffer(buffer: Any, pickling: Pickling) -> Any:
    if buffer.size < SMALLEST_CHUNK_BYTES:
        return sys.modules["pyarrow"].py_buffer, (buffer.to_pybytes(),)
    stored = pickling.saving.keep_once((buffer.address, buffer.size), buffer, memoryview(buffer).cast("B"))
    return new_arrow_buffer, (pickling.needs(stored),)


def new_arrow_buffer(stored: Stored) -> Any:
    """Slices of one table each name all of its buffers, which are read once."""
    import pyarrow

    loader, key = current_loader(), tuple(digest for digest, _ in stored)
    if key not in loader.arrow_buffers:
        buffer = loader.arrow_buffers[key] = pyarrow.allocate_buffer(sum(size for _, size in stored))
        loader.chunks.read_into(stored, memoryview(buffer).cast("B"))
    return loader.arrow_buffers[key]


def _polars_table(table: Any, _: Pickling) -> Any:
    """Column by column, so that a new column does not store the others again."""
    is_plain = type(table) is sys.modules["polars"].DataFrame and table.width
    return (type(table), (table.get_columns(),)) if is_plain else NotImplemented


def _polars_column(column: Any, pickling: Pickling) -> Any:
    polars = sys.modules["polars"]
    if type(column) is not polars.Series or column.estimated_size() < SMALLEST_CHUNK_BYTES:
        return NotImplemented
    numbers = (polars.Float64, polars.Float32, polars.Int64, polars.Int32, polars.UInt64, polars.UInt32)
    if "numpy" in sys.modules and column.dtype in numbers and not column.null_count():
        return polars.Series, (column.name, column.to_numpy())
    return new_polars_column, (pickling.keep(memoryview(column.__getstate__())),)


def new_polars_column(stored: Stored) -> Any:
    import polars

    (column := polars.Series()).__setstate__(bytes(current_loader().chunks.read(stored)))
    return column


def _callbacks(registry: Any, _: Pickling) -> Any:
    """Matplotlib leaves most of them out, and a colour bar would then no longer follow its image."""
    if (callbacks := private_apis.all_callbacks(registry)) is None:
        return NotImplemented
    return copyreg.__newobj__, (type(registry),), registry.__getstate__() | {"callbacks": callbacks}  # type: ignore[attr-defined]


REDUCERS: dict[str, Reducer] = {
    private_apis.PANDAS_BLOCK: _pandas_block_or_index,
    private_apis.PANDAS_TRACKER: lambda tracker, _: (type(tracker), ()),
    private_apis.PANDAS_SERIES_MANAGER: lambda each, _: (type(each), private_apis.block_and_index(each)),
    private_apis.PANDAS_ARROW_ARRAY: _pandas_arrow_array,
    "pandas.DataFrame": _pandas_table,
    "pandas.Series": _pandas_table,
    "pandas.RangeIndex": lambda *_: NotImplemented,  # It is saved as three numbers, and shares nothing.
    "pandas.Index": _pandas_block_or_index,
    "pyarrow.Buffer": _arrow_buffer,
    "polars.DataFrame": _polars_table,
    "polars.Series": _polars_column,
    "matplotlib.Figure": lambda figure, _: reduce_figure(figure),
    "matplotlib.TransformNode": lambda node, _: reduce_transform(node),
    "matplotlib.CallbackRegistry": _callbacks,
    "axiom_nb.CurrentStep": lambda *_: (current_step, ()),
    # A widget would load, but without its connection to what the notebook shows.
    "ipywidgets.Widget": refuse,
}
