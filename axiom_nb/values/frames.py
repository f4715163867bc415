"""A pandas DataFrame as an Arrow table. What Parquet would lose of it is noted in the table's metadata."""

from collections.abc import Iterable
from typing import Any

import orjson
import pandas
import pyarrow

from axiom_nb.model.values import JsonObject
from axiom_nb.values.labels import read_index, with_freq, write_index

_NOTES = b"axiom_nb"
# pandas tells Arrow of its periods and intervals only when it first writes one. Until then, a file's periods
# would be read as plain numbers.
pyarrow.array(pandas.array([], dtype="period[D]"))


def is_simple(frame: Any) -> bool:
    """Whether Parquet always gives such a frame back unchanged, so that it need not be read back to check."""
    index, kinds = frame.index, {str(dtype) for dtype in frame.dtypes}
    return (
        isinstance(index, pandas.RangeIndex)
        and index.name is None
        and kinds <= {"bool", "int32", "int64", "float32", "float64", "str", "datetime64[us]"}
        and _has_plain_columns(frame)
        and not frame.attrs
        and frame.flags.allows_duplicate_labels
    )


def to_arrow(frame: Any, own_index: bool) -> Any:
    """With `own_index`, the index is kept in the metadata, and the table has it only as text for display."""
    notes: JsonObject = {"categories": {}, "dtypes": {}}
    if not _has_plain_columns(frame):
        notes["columns"] = write_index(frame.columns)
    frame = frame.set_axis(_distinct_texts(frame.columns), axis="columns")
    # Arrow keeps the number of rows only in columns.
    if own_index or not frame.shape[1]:
        notes["index"] = write_index(frame.index)
        frame.index = pandas.Index(map(str, frame.index), dtype="string")
    elif isinstance(frame.index, pandas.DatetimeIndex | pandas.TimedeltaIndex):
        notes["times"] = [frame.index.unit, frame.index.freqstr]
    for name, dtype in frame.dtypes.items():
        if isinstance(dtype, pandas.CategoricalDtype):
            texts = _distinct_texts(dtype.categories)
            notes["categories"][name] = [write_index(dtype.categories), texts, bool(dtype.ordered)]
            if not pandas.api.types.is_string_dtype(dtype.categories):
                frame[name] = frame[name].cat.rename_categories(texts)
        elif pandas.api.types.is_object_dtype(dtype):
            notes["dtypes"][name] = "object"
        elif dtype.kind in "mM" and not isinstance(dtype, pandas.ArrowDtype):
            notes["dtypes"][name] = frame[name].dt.unit
    table = pyarrow.Table.from_pandas(frame)
    return table.replace_schema_metadata({**table.schema.metadata, _NOTES: orjson.dumps(notes)})


def from_arrow(table: Any) -> Any:
    # Without the copy, some columns would be read-only views of Arrow's memory.
    frame = table.to_pandas().copy()
    if not (notes := orjson.loads(table.schema.metadata.get(_NOTES, b"{}"))):
        return frame
    columns = dict(frame.items())
    for name, (categories, texts, ordered) in notes["categories"].items():
        codes = pandas.Index(texts).get_indexer(columns[name].astype(object))
        # A category that held a secret has been masked, and stays text.
        if ((codes < 0) == columns[name].isna().to_numpy()).all():
            cells = pandas.Categorical.from_codes(codes, read_index(categories), ordered)
            columns[name] = pandas.Series(cells, frame.index)
    for name, dtype in notes["dtypes"].items():
        if dtype != "object":
            columns[name] = columns[name].dt.as_unit(dtype)
        elif not pyarrow.types.is_nested((column := table.column(name)).type):
            columns[name] = pandas.Series(column.to_pylist(), frame.index, dtype=object)
    if notes["categories"] or notes["dtypes"]:
        attrs, frame = frame.attrs, pandas.DataFrame(columns, frame.index)
        frame.attrs = attrs
    if "index" in notes:
        frame.index = read_index(notes["index"])
    elif "times" in notes:
        frame.index = with_freq(frame.index.as_unit(notes["times"][0]), notes["times"][1])
    if "columns" in notes:
        frame.columns = read_index(notes["columns"])
    return frame


def _has_plain_columns(frame: Any) -> bool:
    labels = frame.columns
    is_usual = type(labels) is pandas.Index and labels.dtype == pandas.Index(["text"]).dtype
    return is_usual and labels.name is None and 0 < len(labels) == len({x for x in labels if type(x) is str})


def _distinct_texts(labels: Iterable[object]) -> list[str]:
    texts: dict[str, None] = {}
    for position, label in enumerate(labels):
        text = str(label)
        while text in texts:
            text = f"{text}.{position}"
        texts[text] = None
    return list(texts)
