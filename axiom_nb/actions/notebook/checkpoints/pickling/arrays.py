"""NumPy's arrays. A view is saved as its base, an offset and strides, so that it is a view again."""

import array as arrays
import ctypes
import io
import mmap
import operator
import pickle
import sys
from typing import Any, cast

from axiom_nb.actions.notebook.checkpoints.chunks import SMALLEST_CHUNK_BYTES, digest_of
from axiom_nb.actions.notebook.checkpoints.pickling.loader import current_loader
from axiom_nb.actions.notebook.checkpoints.pickling.saving import Call, Pickling, Reducer, set_attributes
from axiom_nb.actions.notebook.checkpoints.records import Stored
from axiom_nb.model.data.plain import is_a

# It has its own pickling, but its whole state is its data and its `__dict__`.
_MASKED = ("MaskedArray", "numpy")
_SCALARS = {str, bytes, int, float, bool, type(None)}
_IMMUTABLE = {"date", "datetime", "time", "timedelta", "Decimal", "Timestamp", "NAType", "NaTType"}
_BUFFERS = (bytearray, arrays.array)
_MANY_OBJECTS = 1000
# The key under which `Saving.stored` has the arrays of objects, which the next checkpoint looks at too.
OBJECTS = "objects"


def _array(array: Any, pickling: Pickling) -> Any:
    numpy, kind = sys.modules["numpy"], type(array)
    is_known = kind.__reduce__ is numpy.ndarray.__reduce__ or (kind.__name__, kind.__module__[:5]) == _MASKED
    if not is_known or not array.nbytes:
        return NotImplemented
    base = _base(array)
    if array.dtype.hasobject and array.dtype != object:
        if base is not array and array.flags.writeable:
            raise TypeError(f"a view of an array of {array.dtype} cannot be linked to its base again")
        return NotImplemented
    if base is array and isinstance(getattr(array.base, "obj", array.base), mmap.mmap):
        return _memory_map(array)
    attributes = None if kind in (numpy.ndarray, numpy.memmap) else getattr(array, "__dict__", None)
    if base is array:
        return (
            _owner(array, pickling) if kind is numpy.ndarray else _subclass_owner(array, pickling, attributes)
        )
    offset = address_of(array) - address_of(in_one_row(base))
    arguments = base, kind, array.shape, array.dtype, offset, array.strides, array.flags.writeable
    return new_view, arguments, attributes, None, None, set_attributes


def _base(array: Any) -> Any:
    """The last object under the array whose memory has no gaps. That may be the array itself."""
    numpy, base, owner = sys.modules["numpy"], array, array
    while (owner := owner.obj if type(owner) is memoryview else getattr(owner, "base", None)) is not None:
        if isinstance(owner, _BUFFERS) or (isinstance(owner, numpy.ndarray) and _is_dense(owner)):
            base = owner
        elif is_a(owner, "torch", "Tensor"):
            return cast(Any, owner).untyped_storage()
        elif isinstance(owner, ctypes.Array):
            return vars(owner).get("storage", base)
    return base


def _in_memory_order(array: Any) -> Any:
    return array.transpose(sorted(range(array.ndim), key=lambda axis: -array.strides[axis]))


def _is_dense(array: Any) -> bool:
    return bool(_in_memory_order(array).flags.c_contiguous)


def in_one_row(base: Any) -> Any:
    """Its memory, as one row."""
    numpy = sys.modules["numpy"]
    if isinstance(base, _BUFFERS):
        return numpy.frombuffer(base, "u1")
    if not isinstance(base, numpy.ndarray):  # PyTorch's storage. Its `numpy()` would fix its size for good.
        memory = (ctypes.c_ubyte * base.nbytes()).from_address(base.data_ptr())
        vars(memory)["storage"] = base
        return numpy.frombuffer(memory, "u1")
    row = _in_memory_order(numpy.asarray(base)).reshape(-1)
    return row if row.dtype.hasobject else row.view("u1")


def address_of(array: Any) -> int:
    return int(array.__array_interface__["data"][0])


def _owner(array: Any, pickling: Pickling) -> Any:
    dense = array if _is_dense(array) else array.copy()
    flat, layout = in_one_row(dense), (dense.shape, dense.dtype, dense.strides, array.flags.writeable)
    if array.dtype == object:
        if stored := _stored_scalars(flat, pickling):
            return new_array_of_scalars, (*layout, stored)
        return new_array, (*layout, None), flat.tolist(), None, None, set_items
    pickling.saving.arrays[address_of(flat), flat.nbytes] = dense
    if array.nbytes < SMALLEST_CHUNK_BYTES:
        return new_array, (*layout, flat.tobytes())
    row_bytes = _in_memory_order(dense).strides[0] if dense.ndim == 2 and min(dense.shape) > 1 else 0
    stored = pickling.saving.keep_once((address_of(flat), flat.nbytes), dense, memoryview(flat), row_bytes)
    return new_array, (*layout, pickling.needs(stored))


def _subclass_owner(array: Any, pickling: Pickling, attributes: dict[str, Any] | None) -> Any:
    if array.dtype == object:
        return NotImplemented
    return (
        as_subclass,
        (type(array), *_owner(array.__array__(), pickling)),
        attributes,
        None,
        None,
        set_attributes,
    )


def _record(record: Any, _: Pickling) -> Any:
    """One item of a structured array is a view of it."""
    numpy = sys.modules["numpy"]
    if not isinstance(record.base, numpy.ndarray) or record.dtype.hasobject:
        return NotImplemented
    view = numpy.ndarray((), record.dtype, record)
    offset = address_of(view) - address_of(in_one_row(base := _base(record.base)))
    arguments = base, numpy.ndarray, (), record.dtype, offset, (), record.flags.writeable
    return operator.getitem, (Call(new_view, *arguments), ())


def _memory_map(array: Any) -> Any:
    """The file is mapped again, as it would still be in an uninterrupted notebook."""
    if getattr(array, "mode", "c") == "c" or not array.filename:
        raise TypeError("its memory is mapped, but not to a file that has all its changes")
    array.flush()
    mode, order = "r" if array.mode == "r" else "r+", "C" if array.flags.c_contiguous else "F"
    return type(array), (array.filename, array.dtype, mode, array.offset, array.shape, order)


def _stored_scalars(flat: Any, pickling: Pickling) -> Stored | None:
    """A long column of text or dates is pickled apart, and again only when its pointers change."""
    if len(flat) < _MANY_OBJECTS:
        return None
    saving, key = pickling.saving, (OBJECTS, digest_of(flat.tobytes()))
    if key not in saving.stored and key in saving.stored_before:
        saving.stored[key] = saving.stored_before[key]
    if key not in saving.stored:
        items = flat.tolist()
        kinds, nan = set(map(type, items)), sys.modules["numpy"].nan
        if any(kind.__name__ not in _IMMUTABLE or kind.__module__ == "__main__" for kind in kinds - _SCALARS):
            return None
        # Missing text is `numpy.nan` itself, and code tests for it with `is`.
        missing = [at for at, item in enumerate(items) if item is nan] if float in kinds else []
        pickle.dump((items, missing), file := io.BytesIO(), protocol=5)
        saving.stored[key] = items, saving.keep(file.getbuffer())
    return pickling.needs(saving.stored[key][1])


def new_array(shape: Any, dtype: Any, strides: Any, is_writeable: bool, data: bytes | Stored | None) -> Any:
    import numpy

    array = numpy.ndarray(shape, dtype, strides=strides)
    if isinstance(data, bytes):
        memoryview(in_one_row(array))[:] = data
    elif data:
        current_loader().chunks.read_into(data, memoryview(in_one_row(array)))
    array.flags.writeable = is_writeable
    return array


def new_array_of_scalars(shape: Any, dtype: Any, strides: Any, is_writeable: bool, stored: Stored) -> Any:
    array = new_array(shape, dtype, strides, is_writeable, None)
    items, missing = pickle.loads(current_loader().chunks.read(stored))
    for at in missing:
        items[at] = sys.modules["numpy"].nan
    set_items(array, items)
    return array


def set_items(array: Any, items: list[object]) -> None:
    import numpy

    is_writeable, array.flags.writeable = array.flags.writeable, True
    in_one_row(array)[:] = numpy.fromiter(items, object, len(items))
    array.flags.writeable = is_writeable


def as_subclass(kind: type, make: Any, arguments: tuple[object, ...]) -> Any:
    return make(*arguments).view(kind)


def new_view(
    base: Any, kind: type, shape: Any, dtype: Any, offset: int, strides: Any, is_writeable: bool
) -> Any:
    import numpy

    # A view that was made before its base was locked stays writeable.
    if is_locked := is_writeable and isinstance(base, numpy.ndarray) and not base.flags.writeable:
        base.flags.writeable = True
    view = numpy.ndarray(shape, dtype, in_one_row(base), offset, strides)
    view = view if kind is numpy.ndarray else view.view(kind)
    view.flags.writeable = is_writeable
    if is_locked:
        base.flags.writeable = False
    return view


def _dtype(dtype: Any, _: Pickling) -> Any:
    """NumPy would load a copy, and `array.dtype is numpy.dtype(float)` would turn false."""
    make = sys.modules["numpy"].dtype
    return (make, (dtype.char,)) if dtype.isbuiltin == 1 and make(dtype.char) is dtype else NotImplemented


REDUCERS: dict[str, Reducer] = {"numpy.ndarray": _array, "numpy.dtype": _dtype, "numpy.void": _record}
