"""Finds the files that a folder source has seen in a copy of its folder, where their times may differ."""

import filecmp
import os
from contextlib import suppress
from pathlib import Path

from axiom_nb.model.errors import SourceError
from axiom_nb.model.values import JsonObject
from axiom_nb.sources.folder import ListedFile, list_files
from axiom_nb.sources.polling import mark, packed, unpacked


def cursor_after_move(
    cursor: JsonObject, old: Path, inputs: JsonObject, event_ids: list[str]
) -> tuple[JsonObject, str | None]:
    """Also returns a warning if it had to guess. `inputs` name the new folder."""
    folder, seen = Path(inputs["path"]), unpacked(cursor["seen"])
    try:
        files = list_files(folder, inputs["pattern"], inputs["recursive"])
    except SourceError:  # The next poll says why.
        return cursor, None
    if not files:
        return cursor, None
    # An event's id is the name, the size and the time of its file.
    emitted = {
        (parts[0], parts[1]): mark("/".join(parts))
        for id in event_ids
        if len(parts := id.rsplit(":", 2)) == 3
    }
    known, unknown, unclaimed = list[str](), list[str](), set(seen)
    for file in files:
        if file.mark in seen:
            former = file.mark
        elif (original := _original(old, file)) in seen:
            former = original if _is_same(old / file.name, folder / file.name) else ""
        else:
            former = emitted.get((file.name, str(file.size)), "")
        (known if former in seen else unknown).append(file.mark)
        unclaimed.discard(former)
    # Files that were there before the source had no event, so only their number is known.
    if not unknown or not unclaimed or os.path.isdir(old):
        return {"seen": packed(known)}, None
    doubt = f"The times of {len(unknown):,} files there have changed, and {old} is gone, so they count as"
    if len(unknown) <= len(unclaimed):
        return {"seen": packed(known + unknown)}, f"{doubt} seen. Touch any of them that is new."
    return {
        "seen": packed(known)
    }, f"{doubt} new, though up to {len(unclaimed):,} were there before it began."


def _original(old: Path, file: ListedFile) -> str:
    with suppress(OSError):
        status = (old / file.name).stat()
        return ListedFile(file.name, status.st_size, status.st_mtime_ns).mark
    return ""


def _is_same(first: Path, second: Path) -> bool:
    with suppress(OSError):
        return filecmp.cmp(first, second, shallow=False)
    return False
