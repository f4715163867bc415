"""Rules for the objects of pandas, Arrow and Axiom NB itself."""

import sys
from typing import Any

from axiom_nb.actions.current import current_step
from axiom_nb.actions.notebook.checkpoints.chunks import SMALLEST_CHUNK_BYTES
from axiom_nb.actions.notebook.checkpoints.pickling import private_apis
from axiom_nb.actions.notebook.checkpoints.pickling.loader import current_loader
from axiom_nb.actions.notebook.checkpoints.pickling.saving import (
    Call,
    Pickling,
    Reducer,
    set_attributes,
    with_state,
)
from axiom_nb.actions.notebook.checkpoints.pickling.standard import refuse
from axiom_nb.actions.notebook.checkpoints.records import Stored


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
    return with_state(table, private_apis.sharing_attrs(state) | added)


def _pandas_arrow_array(array: Any, _: Pickling) -> Any:
    return *with_state(array, vars(array)), None, None, set_attributes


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
    "axiom_nb.CurrentStep": lambda *_: (current_step, ()),
    # A widget would load, but without its connection to what the notebook shows.
    "ipywidgets.Widget": refuse,
}
