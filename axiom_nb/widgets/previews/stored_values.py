"""A stored value as a view shows it: as text, and the files in it."""

import json
from pathlib import Path
from typing import TypedDict

from axiom_nb.client import Axiom, services_of
from axiom_nb.model.data.markers import MARKER
from axiom_nb.model.values import JsonObject
from axiom_nb.widgets.previews.attachments import (
    Attachment,
    Keys,
    ListedFile,
    file_name,
    separated,
    with_phrases,
)
from axiom_nb.widgets.text import entries, parsed, pretty

_FILES = 20


class StoredFile(ListedFile):
    # Relative to the home's folder.
    path: str


class Value(TypedDict):
    # Indented JSON.
    text: str
    files: list[StoredFile]


def shown_value(ax: Axiom, stored: str | None) -> Value | None:
    """`stored` is JSON from a query. No query cuts short JSON that has a marker, so its files are found."""
    files: dict[str, StoredFile] = {}

    def phrase(marker: JsonObject, path: Path, keys: Keys) -> str:
        is_file = marker[MARKER] == "file"
        name = file_name(marker, keys) if is_file else f"table-{marker['digest'][:8]}.parquet"
        file = files.setdefault(f"{path.name} {name}", _linked(ax, Attachment(name, path)))
        what = f"file {name}" if is_file else f"table of {marker['rows']} rows: {name}"
        return f"<missing {what}>" if file["missing"] else f"<{what}>"

    value = json.loads(stored) if stored and f'"{MARKER}"' in stored else parsed(stored)
    text = pretty(with_phrases(value, services_of(ax).home, phrase))
    return None if text is None else {"text": text, "files": list(files.values())[:_FILES]}


def shown_entries(ax: Axiom, stored: str | None) -> list[tuple[str, str]]:
    return entries(separated(parsed(stored), services_of(ax).home)[0])


def shown_file(ax: Axiom, marker: str) -> StoredFile | None:
    """The file of a marker that a query has read."""
    return next((_linked(ax, file) for file in separated(json.loads(marker), services_of(ax).home)[1]), None)


def _linked(ax: Axiom, file: Attachment) -> StoredFile:
    return {**file.listed, "path": str(file.path.relative_to(ax.home))}
