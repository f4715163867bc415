"""Hides secrets in what is about to be stored."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import IO, Any
from urllib.parse import quote, quote_plus

from axiom_nb.model.data.markers import MARKER
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.work import Outcome

HIDDEN = "***"
_GAP = re.compile(r"(\n\[\.\.\. [\d,]+ bytes left out \.\.\.\]\n)")
# Shorter pieces of a secret, such as a lone brace, reveal nothing and occur in all sorts of text.
_SHORTEST_LINE, _SHORTEST_PART = 16, 4
# These keys are needed to read a marker, so their values are never masked.
_STRUCTURE = (MARKER, "digest", "type", "rows", "bytes", "nulls", "infinity", "part", "$axiom-end")
_CHUNK_BYTES = 1024 * 1024


class Mask:
    def __init__(self, values: Iterable[str]) -> None:
        # The longest forms come first, since one form may contain another.
        self._forms = sorted({form for v in values for form in _forms(v) if form}, key=len, reverse=True)

    def __bool__(self) -> bool:
        return bool(self._forms)

    def text(self, text: str) -> str:
        for form in self._forms:
            text = text.replace(form, HIDDEN)
        return text

    def value(self, value: Json) -> Json:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return [self.value(item) for item in value]
        if isinstance(value, dict):
            if MARKER not in value:
                return {self.text(key): self.value(item) for key, item in value.items()}
            return {key: item if key in _STRUCTURE else self.value(item) for key, item in value.items()}
        return HIDDEN if type(value) is int and str(value) in self._forms else value

    def outcome(self, outcome: Outcome) -> Outcome:
        if not self._forms:
            return outcome
        if "output" in outcome and (masked := self.value(outcome["output"])) != outcome["output"]:
            warning = f"The output held a secret, which has been replaced by {HIDDEN}."
            outcome["output"], outcome["warnings"] = masked, [*outcome.get("warnings", ()), warning]
        if "warnings" in outcome:
            outcome["warnings"] = [self._clipped(warning) for warning in outcome["warnings"]]
        if "converted" in outcome:
            outcome["converted"] = self.text(outcome["converted"])
        if "log" in outcome:
            outcome["log"] = self._clipped(outcome["log"])
        if error := outcome.get("error"):
            error["message"] = self._clipped(error["message"])
            if "traceback" in error:
                error["traceback"] = self._clipped(error["traceback"])
        return outcome

    def notebook(self, notebook: JsonObject) -> JsonObject:
        if not self._forms:
            return notebook
        cells = [self._cell(cell) for cell in notebook["cells"]]
        # What widgets show is kept in the metadata.
        return {**notebook, "metadata": self.value(notebook["metadata"]), "cells": cells}

    def table(self, table: Any) -> Any:
        """An Arrow table, with its columns of text masked."""
        import pyarrow
        from pyarrow import compute

        for index, field in enumerate(table.schema if self._forms else ()):
            column = table.column(index)
            plain = field.type.value_type if pyarrow.types.is_dictionary(field.type) else field.type
            if plain in (pyarrow.string(), pyarrow.large_string()):
                texts = column.cast(plain)
                for form in self._forms:
                    texts = compute.replace_substring(texts, form, HIDDEN)
                if not texts.equals(column.cast(plain)):
                    table = table.set_column(index, field, texts.cast(field.type))
        return table

    def is_in_table(self, table: Any) -> bool:
        """Where `table` cannot mask: in the names of columns, and in columns of lists, objects or bytes."""
        if not self._forms:
            return False
        import pyarrow

        columns = [c for c in table.columns if c.type.num_fields or "binary" in str(c.type)]
        arrays = [chunk for column in columns for chunk in column.chunks]
        buffers = [table.schema.serialize(), *(b for array in arrays for b in array.buffers() if b)]
        return any(self.is_in_file(pyarrow.BufferReader(buffer)) for buffer in buffers)

    def unfinished(self, text: str) -> str:
        """Masks text that is still being written, and so may end in part of a secret."""
        return self._cut_at_end(self._clipped(text))

    def is_in_object(self, file: IO[bytes]) -> bool:
        """NumPy keeps text in four bytes a character."""
        return self.is_in_file(file, ["utf-8", "utf-32-le"])

    def is_in_file(self, file: IO[bytes], encodings: Iterable[str] = ("utf-8",)) -> bool:
        forms, tail = [form.encode(encoding) for encoding in encodings for form in self._forms], b""
        while forms and (chunk := file.read(_CHUNK_BYTES)):
            text = tail + chunk
            if any(form in text for form in forms):
                return True
            tail = text[-max(map(len, forms)) :]
        return False

    def _cell(self, cell: JsonObject) -> JsonObject:
        masked = {**cell, "source": self.text(cell["source"])}
        if "outputs" in cell:
            masked["outputs"] = self.value(list(self._joined(cell["outputs"])))
        return masked

    def _joined(self, outputs: list[JsonObject]) -> Iterator[JsonObject]:
        """A kernel sends printed text in pieces, which may be split in the middle of a secret."""
        for stream, group in groupby(outputs, lambda output: output.get("name")):
            if stream:
                text = self._cut_at_end(self.text("".join(output["text"] for output in group)))
                yield {"output_type": "stream", "name": stream, "text": text}
            else:
                yield from group

    def _clipped(self, text: str) -> str:
        """Where the middle of a long text was left out, part of a secret may stand on either side."""
        parts = _GAP.split(self.text(text))
        for gap in range(1, len(parts), 2):
            parts[gap - 1], parts[gap + 1] = (
                self._cut_at_end(parts[gap - 1]),
                self._cut_at_start(parts[gap + 1]),
            )
        return "".join(parts)

    def _cut_at_end(self, text: str) -> str:
        sizes = (
            n for form in self._forms for n in range(_SHORTEST_PART, len(form)) if text.endswith(form[:n])
        )
        return text[:-size] + HIDDEN if (size := max(sizes, default=0)) else text

    def _cut_at_start(self, text: str) -> str:
        sizes = (
            n for form in self._forms for n in range(_SHORTEST_PART, len(form)) if text.startswith(form[-n:])
        )
        return HIDDEN + text[size:] if (size := max(sizes, default=0)) else text


def _forms(value: str) -> list[str]:
    """The value, and what printing, quoting or sending it turns it into."""
    lines = [line.strip() for line in value.splitlines() if len(line.strip()) >= _SHORTEST_LINE]
    quoted = [repr(value)[1:-1], json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1]]
    sent = [quote(value), quote(value, safe=""), quote_plus(value), base64.b64encode(value.encode()).decode()]
    return [value, value.strip(), *lines, *quoted, *sent]


NO_MASK = Mask(())
