"""Ids for a file's rows that have none, so that ingesting the file again adds only what is new.

A row's *content id* covers its content and its position. That will do for a row with a time. Any other row
could well be in the next day's file too, so its id also covers the identity of its file.

A file keeps its identity while it only grows, in one place or under a rename. Format 1 knew no identities,
and gave every row its content id. The rows of a file that was ingested then keep those.
"""

import hashlib
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, TypedDict

import orjson

from axiom_nb.model import remedies
from axiom_nb.model.events import NewEvent
from axiom_nb.model.values import Json
from axiom_nb.sources.event_files.rows import EventFile, folded

# A file's modification time comes from a clock that may be this far behind.
_FILE_CLOCK_LAG_US = 20_000
_REMEDY = "An id column or a time column lets rows be recognised anywhere."


class FileState(TypedDict):
    """What a file held when it was last ingested."""

    # A digest of the source and the choice of columns. Each way of reading a file has a state of its own.
    reading: str
    path: str
    # From the folder that holds the home, so that a project can move.
    relative_path: str | None
    # If the file has rows from format 1, this ends with their digest.
    identity: str
    stamp: str | None
    row_count: int
    rows_digest: str
    first_row: str
    last_row: str
    byte_count: int
    bytes_digest: str
    # This many rows, from the first, were ingested in format 1.
    released_rows: int
    read_at: int


@dataclass
class FileRows:
    file: EventFile
    reading: str
    events: list[NewEvent]
    # The positions of the events that have a content id.
    without_id: list[int]
    # The content id that the row at one position would have at another.
    id_if_moved: Callable[[int, int], str]

    def __post_init__(self) -> None:
        self.ids = [event["id"] or "" for event in self.events]
        self.without_time = [n for n in self.without_id if self.events[n]["time"] is None]

    def begins_with(self, state: FileState) -> bool:
        ids = self.ids[: state["row_count"]]
        return ids[-1] == state["last_row"] and digest(ids) == state["rows_digest"]

    def shares_a_row_with(self, state: FileState) -> bool:
        """Judges only by the file's first and last rows."""
        moved = (self.id_if_moved(n, 0) for n in self.without_id)
        return state["last_row"] in self.ids or state["first_row"] in chain(self.ids[:1], moved)

    def has_only_grown(self, state: FileState) -> bool:
        """Compares both bytes, in case the last row was half written, and rows, in case the style changed."""
        return (
            self.begins_with(state)
            or _digest(self.file.content[: state["byte_count"]]) == state["bytes_digest"]
        )


@dataclass
class IngestedFiles:
    """What a home knows of the files that it has ingested."""

    project: Path
    read: Callable[..., list[Json]]
    record: Callable[[FileState], object]
    warn: Callable[[str], object]

    def identify(self, rows: FileRows) -> None:
        """Gives the rows their ids. The state is recorded first, so a call that is cut off can go on."""
        if not rows.without_time:
            return
        file, ids, project = rows.file, rows.ids, self.project.resolve()
        path = _as_text(file.path)
        relative = _as_text(file.path.relative_to(project)) if file.path.is_relative_to(project) else None
        where = {"reading": rows.reading, "path": path, "relative_path": relative}
        known: list[FileState] = self.read("event_files", first_row=ids[0], **where)
        here = next(
            (s for s in known if s["path"] == path or (relative and s["relative_path"] == relative)), None
        )
        renamed = (s for s in known if file.stamp and s["stamp"] == file.stamp and rows.begins_with(s))
        if same := here if here and rows.has_only_grown(here) else next(renamed, None):
            identity, released = same["identity"], same["released_rows"]
        else:
            identity = digest([relative or path, here and here["identity"]])
            released = 0 if here else self._released_rows(rows, known)
            if released:
                identity += digest(ids[:released])
            else:
                self._warn_of_repeats(rows, here, known)
        self.record(
            FileState(
                reading=rows.reading, path=path, relative_path=relative, identity=identity, stamp=file.stamp,
                row_count=len(ids), rows_digest=digest(ids), first_row=ids[0], last_row=ids[-1],
                byte_count=len(file.content), bytes_digest=_digest(file.content),
                released_rows=released, read_at=time.time_ns() // 1000,
            )
        )  # fmt: skip
        for n in rows.without_time:
            if n >= released:
                rows.events[n]["id"] = f"{identity[:16]}-{ids[n]}"

    def _warn_of_repeats(self, rows: FileRows, here: FileState | None, known: list[FileState]) -> None:
        """A file that was corrected or copied cannot be told from a new one."""
        name = rows.file.name
        if here and rows.shares_a_row_with(here):
            self.warn(
                f"{name} has been changed, other than by adding rows, since it was ingested. It counts as a "
                f"new file, so the rows that it still has are emitted again. {_REMEDY}"
            )
        elif other := next((state for state in known if rows.begins_with(state)), None):
            self.warn(
                f"{name} has all the rows of {other['path']}, which was ingested before. It counts as "
                f"another file, so they are emitted again. {_REMEDY}"
            )

    def _released_rows(self, rows: FileRows, known: list[FileState]) -> int:
        """How many of its rows were ingested in format 1, which kept no trace of a file but its events."""
        stored = self._stored_beginning(rows)
        if not stored or (count := max(stored.values()) + 1) <= rows.without_time[0]:
            return 0
        ending = digest(rows.ids[:count])
        claims = (s for s in known if s["released_rows"] and (count == 1 or s["identity"].endswith(ending)))
        # Those rows have been found in another file already, and this one was written since.
        if any(claim["read_at"] - _FILE_CLOCK_LAG_US < rows.file.modified_us for claim in claims):
            return 0
        grown = len(stored) < len(rows.without_id)
        if found := self.read("last_event_and_next", ids=list(stored)):
            [(last, following)] = found
            if following and _is_next_row(following, stored[last] + 1, if_unclear=grown):
                return 0
        elif grown:  # Its events have been pruned, so this is no file that is still being added to.
            return 0
        if grown:
            self.warn(
                f"An earlier version ingested a file with the same first {count:,} rows as {rows.file.name}. "
                "It counts as that file, grown, so those are duplicates. "
                f"If it is another, {remedies.OWN_SOURCE}"
            )
        return count

    def _stored_beginning(self, rows: FileRows) -> dict[str, int]:
        """The content ids, with their positions, up to the first that is not stored."""
        stored: dict[str, int] = {}
        for batch in (rows.without_id[:1], rows.without_id[1:]):
            seen = {tuple(pair) for pair in self.read("seen_events", ids=[rows.ids[n] for n in batch])}
            for n in batch:
                if (rows.events[n]["source"], rows.ids[n]) not in seen:
                    return stored
                stored[rows.ids[n]] = n
        return stored


def content_id(position: int, event: Mapping[str, Any], content: Json) -> str:
    parts = [event[part] for part in ("type", "ref", "time", "actor", "repository")]
    return digest([position, *parts, content])


def cells_as_content(cells: Mapping[Any, object]) -> Json:
    """A sheet's row counts as text, since rows that are added later may change a column's type."""
    return sorted(
        (folded(name), str(cell).replace(",", ".")) for name, cell in cells.items() if cell not in (None, "")
    )


def digest(value: Json) -> str:
    return _digest(orjson.dumps(value, option=orjson.OPT_SORT_KEYS))


def _digest(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=16).hexdigest()


def _is_next_row(event: Mapping[str, Any], position: int, if_unclear: bool) -> bool:
    """Whether a stored event was at that position in its file, rather than the first of another file."""
    if "-" in event["id"]:
        return False
    contents = [payload := event["payload"]]
    if isinstance(payload, dict):
        # The cells' own spelling is lost, so the usual ones are tried.
        for spelt in (str, lambda value: f"{value:.2f}" if type(value) in (int, float) else str(value)):
            contents.append(cells_as_content({k: spelt(v) for k, v in payload.items() if v is not None}))
    found = (n for n in (position, 0) for content in contents if content_id(n, event, content) == event["id"])
    return next((n == position for n in found), if_unclear)


def _as_text(path: Path) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")
