"""A pandas index as JSON, with no pickle. It keeps the labels that Parquet would change."""

import base64
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy
import pandas

from axiom_nb.model.data.markers import is_wrapper, wrap
from axiom_nb.model.errors import UnstorableValue
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.values import scalars


def write_index(index: Any) -> JsonObject:
    return {"names": [_write_label(name) for name in index.names], **_write_items(index)}


def read_index(stored: JsonObject) -> Any:
    return _read_items(stored).set_names([_read_label(name) for name in stored["names"]])


def _write_items(index: Any) -> JsonObject:
    if isinstance(index, pandas.RangeIndex):
        return {"range": [int(index.start), int(index.stop), int(index.step)]}
    if isinstance(index, pandas.MultiIndex):
        return {"levels": list(map(write_index, index.levels)), "codes": [c.tolist() for c in index.codes]}
    if isinstance(index, pandas.CategoricalIndex):
        categories = write_index(index.categories)
        return {"categories": categories, "codes": index.codes.tolist(), "ordered": bool(index.ordered)}
    if isinstance(index, pandas.IntervalIndex):
        return {"left": write_index(index.left), "right": write_index(index.right), "closed": index.closed}
    if isinstance(index, pandas.PeriodIndex):
        return {"periods": index.asi8.tolist(), "dtype": str(index.dtype)}
    if isinstance(index, pandas.DatetimeIndex) and index.tz is not None:
        return {"utc": write_index(index.tz_convert(None)), "zone": str(index.tz), "freq": index.freqstr}
    if isinstance(index.dtype, numpy.dtype) and index.dtype != object:
        content = base64.b64encode(index.to_numpy().tobytes()).decode()
        return {"bytes": content, "dtype": index.dtype.str, "freq": getattr(index, "freqstr", None)}
    return {"labels": [_write_label(label) for label in index], "dtype": str(index.dtype)}


def _read_items(stored: JsonObject) -> Any:
    match stored:
        case {"range": bounds}:
            return pandas.RangeIndex(*bounds)
        case {"levels": levels, "codes": codes}:
            return pandas.MultiIndex(list(map(read_index, levels)), codes)
        case {"categories": categories, "codes": codes, "ordered": ordered}:
            return pandas.Index(pandas.Categorical.from_codes(codes, read_index(categories), ordered))
        case {"left": left, "right": right, "closed": closed}:
            return pandas.IntervalIndex.from_arrays(read_index(left), read_index(right), closed)
        case {"periods": ordinals, "dtype": dtype}:
            return pandas.Index(pandas.arrays.PeriodArray(numpy.array(ordinals, "int64"), dtype=dtype))
        case {"utc": utc, "zone": zone, "freq": freq}:
            return with_freq(read_index(utc).tz_localize("UTC").tz_convert(zone), freq)
        case {"bytes": content, "dtype": dtype, "freq": freq}:
            return with_freq(pandas.Index(numpy.frombuffer(base64.b64decode(content), dtype).copy()), freq)
    labels = [_read_label(label) for label in stored["labels"]]
    return pandas.Index(labels, dtype=stored["dtype"], tupleize_cols=False)


def with_freq(index: Any, freq: str | None) -> Any:
    with suppress(ValueError):  # An offset such as `DateOffset(months=1)` has no name that gives it back.
        return type(index)(index, freq=freq) if freq else index
    return index


# Labels that are made of other labels: how to take one apart, and how to put it together.
_COMPOUND: dict[str, tuple[Callable[[Any], Any], Callable[..., Any]]] = {
    "tuple": (list, lambda *parts: parts),
    "Interval": (lambda label: [label.left, label.right, label.closed], pandas.Interval),
    "Period": (lambda label: [label.ordinal, label.freqstr], lambda n, f: pandas.Period(ordinal=n, freq=f)),
    "Timedelta": (lambda label: [label.to_timedelta64()], pandas.Timedelta),
    "bytes": (lambda label: [label.hex()], bytes.fromhex),
}


def _write_label(label: Any) -> Json:
    if label is None or type(label) in (str, bool) or (type(label) is int and abs(label) < 2**63):
        return label
    if (name := type(label).__name__) in _COMPOUND:
        return wrap(name, [_write_label(part) for part in _COMPOUND[name][0](label)])
    if written := scalars.write(label):
        return wrap(*written)
    if isinstance(label, str):
        return str.__str__(label)
    raise UnstorableValue(f'Parquet cannot keep the label {label!r}. With values="exact" it is kept.')


def _read_label(label: Json) -> Any:
    if not is_wrapper(label):
        return label
    if label["type"] in _COMPOUND:
        return _COMPOUND[label["type"]][1](*map(_read_label, label["json"]))
    return scalars.read(label["type"], label["json"])
