"""pandas, Polars and Arrow tables, as Parquet files. Each is read back before it is stored."""

import io
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from axiom_nb.model.data.markers import MARKER
from axiom_nb.model.data.plain import is_a
from axiom_nb.model.errors import UnstorableValue
from axiom_nb.model.home import Home
from axiom_nb.model.values import JsonObject
from axiom_nb.secrets.masking import Mask
from axiom_nb.secrets.storage import mask_of
from axiom_nb.values.equality import frame_difference, same, same_index
from axiom_nb.values.storage import keep

_KINDS = {
    "pandas": ("pandas", "DataFrame"),
    "series": ("pandas", "Series"),
    "arrow": ("pyarrow", "Table"),
    "polars": ("polars", "DataFrame"),
    "polars-series": ("polars", "Series"),
}
_UNNAMED_SERIES = "__series__"
# A large index that is kept in the file's metadata would pass the reader's usual limit.
_METADATA_BYTES = 2**31 - 1


@dataclass
class Parquet:
    marker: JsonObject
    content: io.BytesIO
    # What comes back different, as a phrase.
    difference: str | None

    def store(self, home: Home) -> JsonObject:
        return keep(home, self.marker, lambda file: file.write(self.content.getbuffer()))


def table_kind(value: object) -> str | None:
    return next((kind for kind, (module, name) in _KINDS.items() if is_a(value, module, name)), None)


def as_parquet(kind: str, value: Any, home: Home, first_rules: bool = False) -> Parquet:
    """With `first_rules` a DataFrame is written as in format 1, which left its labels to Parquet."""
    try:
        if kind in ("pandas", "series"):
            frame = value if kind == "pandas" else _series_as_frame(value)
            content, difference = _from_pandas(frame, mask_of(home), first_rules)
        else:
            table = value if kind == "arrow" else _polars_as_arrow(value)
            content = _written(table, mask_of(home))
            difference = None if same(load_table(kind, content), value) else "the types of its columns"
    except UnstorableValue:
        raise
    except Exception as error:  # Arrow and pandas raise all sorts for what they cannot write or read.
        raise UnstorableValue(
            f"Parquet needs one plain type in each column ({'; '.join(map(str, error.args))}). "
            'With values="exact", any table can be stored.'
        ) from None
    if type(value).__name__ != _KINDS[kind][1]:
        difference = "its class"
    return Parquet({MARKER: kind, "digest": "", "rows": len(value)}, content, difference)


def load_table(kind: str, source: Any) -> Any:
    from pyarrow.parquet import ParquetFile

    if kind in ("pandas", "series"):
        from axiom_nb.values.frames import from_arrow  # This import must happen before the file is read.

    with ParquetFile(source, thrift_string_size_limit=_METADATA_BYTES) as parquet:
        table = parquet.read()
    if kind == "arrow":
        return table
    if kind.startswith("polars"):
        import polars

        return polars.DataFrame(table) if kind == "polars" else polars.DataFrame(table).to_series()
    frame = from_arrow(table)
    if kind == "pandas":
        return frame
    series = frame.iloc[:, 0]
    name = list(frame.columns)[0]  # noqa: RUF015 - Indexing would give a NumPy number for a plain one.
    return series.rename(None if same(name, _UNNAMED_SERIES) else name)


def _from_pandas(frame: Any, mask: Mask, first_rules: bool) -> tuple[io.BytesIO, str | None]:
    import pyarrow

    from axiom_nb.values.frames import is_simple, to_arrow

    if first_rules:
        return _written(pyarrow.Table.from_pandas(frame), mask), None
    if is_simple(frame) and not mask:
        return _written(to_arrow(frame, own_index=False), mask), None
    # Arrow warns about each name that it turns into text, but our metadata restores the names.
    has_plain_names = all(type(name) in (str, type(None)) for name in frame.index.names)
    for own_index in [False, True] if has_plain_names else [True]:
        with suppress(Exception):
            back = load_table("pandas", content := _written(to_arrow(frame, own_index), mask))
            if own_index or same_index(frame.index, back.index) or _has_secret(frame.index, mask):
                return content, frame_difference(frame, back)
    # Our metadata cannot hold these labels. They are stored as Parquet converts them, with a warning.
    content = _written(pyarrow.Table.from_pandas(frame), mask)
    return content, frame_difference(frame, load_table("pandas", content))


def _has_secret(index: Any, mask: Mask) -> bool:
    return bool(mask) and any(mask.text(str(label)) != str(label) for label in index)


def _written(table: Any, mask: Mask) -> io.BytesIO:
    from pyarrow.parquet import write_table

    if mask.is_in_table(table):
        raise UnstorableValue(
            "The table holds a secret outside its columns of text, where it cannot be masked."
        )
    write_table(mask.table(table), content := io.BytesIO())
    return content


def _series_as_frame(series: Any) -> Any:
    import pandas

    name = _UNNAMED_SERIES if series.name is None else series.name
    labels = pandas.Index([name], dtype=None if type(name) is str else object, tupleize_cols=False)
    return series.to_frame().set_axis(labels, axis="columns")


def _polars_as_arrow(value: Any) -> Any:
    return (value.to_frame() if is_a(value, "polars", "Series") else value).to_arrow()
