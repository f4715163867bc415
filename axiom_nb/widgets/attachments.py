"""The files and tables among a task's values, and a first look at each."""

import base64
import codecs
import re
from dataclasses import dataclass
from pathlib import Path

from axiom_nb.model.home import Home
from axiom_nb.model.limits import MIB
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.widgets.text import VALUE_CHARS, clipped
from axiom_nb.workers.values import MARKER, replace_stored

# Not SVG, which can hold a script.
_IMAGES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}
_IMAGE_BYTES = 5 * MIB
_ROWS, _COLUMNS, _CELL_CHARS = 50, 30, 100


@dataclass
class Attachment:
    digest: str
    name: str
    path: Path

    @property
    def listed(self) -> JsonObject:
        return {"digest": self.digest, "name": self.name, "bytes": self.path.stat().st_size}

    def preview(self) -> JsonObject:
        """An `image`, a `table` or a `text`, or none of them. `note` says what is left out."""
        kind, size = self.path.suffix.lower(), self.path.stat().st_size
        if kind in _IMAGES and size <= _IMAGE_BYTES:
            return {"image": f"data:image/{_IMAGES[kind]};base64,{self.part(0, size)}"}
        found = self._as_table() if kind == ".parquet" else self._as_text(size)
        return found or {"note": "This file cannot be shown here. Download it to open it."}

    def part(self, start: int, length: int) -> str:
        """In base64."""
        return base64.b64encode(self._read(start, length)).decode()

    def _read(self, start: int, length: int) -> bytes:
        with self.path.open("rb") as file:
            file.seek(start)
            return file.read(length)

    def _as_text(self, size: int) -> JsonObject | None:
        head, is_whole = self._read(0, VALUE_CHARS), size <= VALUE_CHARS
        encoding = "utf-16" if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
        text = codecs.getincrementaldecoder(encoding)("replace").decode(head, is_whole)
        if "\0" in text or text.startswith("%PDF"):
            return None
        return {
            "text": text,
            "note": None if is_whole else "This is the beginning. Download it for the rest.",
        }

    def _as_table(self) -> JsonObject | None:
        import pyarrow
        from pyarrow.parquet import ParquetFile

        try:
            with ParquetFile(self.path) as parquet:
                names, total = parquet.schema_arrow.names, parquet.metadata.num_rows
                first = next(parquet.iter_batches(_ROWS, columns=names[:_COLUMNS]), None)
                columns = [column.to_pylist() for column in first.columns] if first else []
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError):
            return None
        rows = [[_cell(value) for value in row] for row in zip(*columns, strict=True)]
        note = f"{len(rows):,} of {total:,} rows"
        if len(names) > _COLUMNS:
            note += f", and {_COLUMNS} of {len(names):,} columns"
        return {"table": {"columns": [_cell(name) for name in names[:_COLUMNS]], "rows": rows}, "note": note}


def separated(values: Json, home: Home) -> tuple[Json, dict[str, Attachment]]:
    """The values with a name in place of each file and table, and those by their digests."""
    found: dict[str, Attachment] = {}

    def named(key: str, value: Json) -> Json:
        def note(marker: JsonObject, path: Path) -> str:
            stem = re.sub(r"\W+", "-", key)[:100]
            name: str = marker["name"] if marker[MARKER] == "file" else f"{stem}.parquet"
            return found.setdefault(marker["digest"], Attachment(marker["digest"], name, path)).name

        return replace_stored(value, home, note)

    if isinstance(values, dict) and MARKER not in values:
        return {key: named(key, value) for key, value in values.items()}, found
    return named("table", values), found


def _cell(value: object) -> str:
    return clipped("" if value is None else str(value), _CELL_CHARS)
