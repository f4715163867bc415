"""NumPy arrays, as `.npy` files."""

import io
from pathlib import Path
from typing import Any

from axiom_nb.model.data.plain import is_a
from axiom_nb.model.limits import MIB
from axiom_nb.values.formats import ValueFormat

# A larger file is mapped rather than copied, so passing an array on costs a workflow almost nothing.
_MAPPED_BYTES = 32 * MIB


class NpyFormat(ValueFormat):
    def fits(self, value: Any) -> bool:
        """Subclasses, and arrays of objects or named fields, are pickled instead."""
        if not is_a(value, "numpy", "ndarray") or type(value).__module__ != "numpy":
            return False
        dtype = value.dtype
        return type(value).__name__ == "ndarray" and dtype.kind in "biufcmMSU" and not dtype.metadata

    def write(self, value: Any) -> list[Any]:
        """The file's content, in parts. A contiguous array is not copied."""
        import numpy
        from numpy.lib import format

        header, fields = io.BytesIO(), format.header_data_from_array_1_0(value)
        format.write_array_header_1_0(header, fields)
        items = value.ravel("F" if fields["fortran_order"] else "C")
        return [header.getvalue(), items.view(numpy.uint8).data if items.nbytes else b""]

    def read(self, path: Path) -> Any:
        import numpy

        # In the mode "c", writing to the array does not change the file.
        mapped = path.stat().st_size > _MAPPED_BYTES
        return numpy.asarray(numpy.load(path, mmap_mode="c" if mapped else None))

    def may_hold_text(self, value: Any) -> bool:
        return bool(value.dtype.kind in "SU" or value.itemsize == 1)
