"""The files and tables in a stored value, and a first look at each. No object is ever loaded here."""

import base64
import codecs
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypedDict

from axiom_nb.model.data.markers import MARKER, json_form
from axiom_nb.model.errors import NotFound
from axiom_nb.model.home import Home
from axiom_nb.model.limits import MIB
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.values.storage import UnreadableValue, stored_path, verify
from axiom_nb.widgets.previews.notebooks import ShownCell
from axiom_nb.widgets.previews.tables import PreviewTable, table_preview
from axiom_nb.widgets.text import VALUE_CHARS

# Not SVG, which can hold a script.
_IMAGES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}
_IMAGE_BYTES = 5 * MIB
# The largest picture or report that is shown. The front end reads it in parts.
_WHOLE_BYTES = 64 * MIB
_PART_BYTES = 2 * MIB
_PICTURE = "picture.png"
_REPORT_MARK, _REPORT_HEAD_BYTES = b'content="Axiom NB report"', 1000


class ListedFile(TypedDict):
    name: str
    bytes: int
    missing: bool
    # Set for a file that the front end reads and shows whole.
    shows_as: Literal["picture", "report"] | None


class ValueFile(ListedFile):
    digest: str


class Preview(TypedDict, total=False):
    """At most one of the ways to show a file. `note` says what is left out."""

    image: str
    table: PreviewTable
    text: str
    report: bool
    cells: list[ShownCell]
    note: str | None


@dataclass
class Attachment:
    name: str
    path: Path
    # The stored marker, if the file is part of a value.
    marker: JsonObject | None = None

    @property
    def digest(self) -> str:
        return str((self.marker or {})["digest"])

    def as_value_file(self) -> ValueFile:
        return {**self.listed, "digest": self.digest}

    @property
    def listed(self) -> ListedFile:
        try:
            size = self.path.stat().st_size
            return {"name": self.name, "bytes": size, "missing": False, "shows_as": self._shows_as(size)}
        except OSError:
            return {"name": self.name, "bytes": 0, "missing": True, "shows_as": None}

    def preview(self) -> Preview:
        kind, size = self.path.suffix.lower(), self.path.stat().st_size
        if kind in _IMAGES and size <= _IMAGE_BYTES:
            return {"image": f"data:image/{_IMAGES[kind]};base64,{self.part(0, size)}"}
        if self._shows_as(size) == "report":
            return {"report": True}
        if kind == ".parquet" and (table := table_preview(self.path)):
            return {"table": table[0], "note": table[1]}
        found = None if kind == ".parquet" else self._as_text(size)
        return found or {"note": "This file cannot be shown here. Download it to open it."}

    def part(self, start: int, length: int = _PART_BYTES) -> str:
        """In base64. A file travels in parts, since a kernel's messages are bounded."""
        return base64.b64encode(self._read(start, length)).decode()

    def _shows_as(self, size: int) -> Literal["picture", "report"] | None:
        if size > _WHOLE_BYTES:
            return None
        if (kind := self.path.suffix.lower()).endswith(".html"):
            return "report" if _REPORT_MARK in self._read(0, _REPORT_HEAD_BYTES) else None
        return "picture" if kind in _IMAGES else None

    def _read(self, start: int, length: int) -> bytes:
        with self.path.open("rb") as file:
            file.seek(start)
            return file.read(length)

    def _as_text(self, size: int) -> Preview | None:
        head, is_whole = self._read(0, VALUE_CHARS), size <= VALUE_CHARS
        encoding = "utf-16" if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
        text = codecs.getincrementaldecoder(encoding)("replace").decode(head, is_whole)
        if "\0" in text or text.startswith("%PDF"):
            return None
        return {
            "text": text,
            "note": None if is_whole else "This is the beginning. Download it for the rest.",
        }


Keys = tuple[str | int, ...]


def with_phrases(value: Json, home: Home, phrase: Callable[[JsonObject, Path, Keys], str]) -> Json:
    """The JSON form, with an object's description for the object, and a phrase for each file and table."""

    def walk(part: Json, keys: Keys) -> Json:
        match part:
            case list():
                return [walk(item, (*keys, position)) for position, item in enumerate(part, 1)]
            case {"$axiom": "object", "description": str(description)}:
                return f"<{description.removeprefix('<').removesuffix('>')}>"
            case dict() if MARKER in part and (path := stored_path(part, home)):
                return phrase(part, path, keys)
            case dict():
                return {key: walk(item, (*keys, key)) for key, item in part.items()}
        return part

    return walk(json_form(value), ())


def file_name(marker: JsonObject, keys: Keys) -> str:
    """Figures are all stored under one name, so each is called after its place in the value."""
    return f"{_stem(keys)}.png" if keys and marker["name"] == _PICTURE else str(marker["name"])


def separated(values: Json, home: Home) -> tuple[Json, list[Attachment]]:
    """The values with a name in place of each file and table, and those files. Each has a name of its own."""
    found: dict[str, Attachment] = {}
    # For each name, the digests of the different files that have it.
    namesakes: dict[str, dict[str, int]] = {}

    def named(marker: JsonObject, path: Path, keys: Keys) -> str:
        table = _stem(keys) if keys and isinstance(keys[0], str) else "table"
        name = file_name(marker, keys) if marker[MARKER] == "file" else f"{table}.parquet"
        while True:
            digests = namesakes.setdefault(name, {})
            if (number := digests.setdefault(marker["digest"], len(digests) + 1)) == 1:
                return found.setdefault(name, Attachment(name, path, marker)).name
            name = f"{Path(name).stem} ({number}){Path(name).suffix}"

    return with_phrases(values, home, named), list(found.values())


def intact(file: Attachment) -> Attachment:
    """Nobody is given a file that is not the one that was stored. The message keeps its path private."""
    try:
        verify(file.marker or {}, file.path)
    except UnreadableValue:
        fault = "has been altered" if file.path.exists() else "is missing"
        raise NotFound(f"The stored file {file.name} {fault}. It must be put back from a backup.") from None
    return file


def _stem(keys: Keys) -> str:
    return re.sub(r"\W+", "-", " ".join(map(str, keys)))[:100]
