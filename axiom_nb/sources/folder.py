"""New files in a folder. The cursor lists what has been seen, so no file's time is trusted to be recent."""

import os
import time
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from axiom_nb.model.errors import SourceError
from axiom_nb.model.times import to_iso
from axiom_nb.model.values import Json
from axiom_nb.sources.polling import PollNotes, Trigger, combined, mark, packed, require_few, unpacked

# What programs call a file until they have finished it.
_DRAFT_STARTS = (".", "~$")
_DRAFT_ENDS = (".part", ".partial", ".filepart", ".crdownload", ".tmp", "~")
# The top folder of a disk has it, and only root may read it.
_SYSTEM_FOLDER = "lost+found"


class ListedFile(NamedTuple):
    name: str
    size: int
    modified_ns: int

    @property
    def mark(self) -> str:
        return mark(f"{self.name}/{self.size}/{self.modified_ns}")


def cursor_now(path: str, pattern: str = "*", recursive: bool = False) -> Json:
    """Returns a cursor that marks every existing file as seen."""
    return {"seen": packed(file.mark for file in list_files(Path(path), pattern, recursive))}


def poll(t: Trigger, path: str, pattern: str = "*", recursive: bool = False, quiet: float = 5) -> None:
    """Emits `file.arrived` for each new or rewritten file that then stays the same for `quiet` seconds."""
    folder = Path(path).expanduser().absolute()
    faults: list[SourceError] = []
    files = {file.mark: file for file in list_files(folder, pattern, recursive, faults)}
    if faults:
        t._note(PollNotes(combined(faults)))
    # The cursor is kept while the folder is empty, since a share looks empty when it is not mounted.
    if not files:
        return
    seen = unpacked(t.cursor["seen"]) if t.cursor else set()
    if not faults:  # Otherwise a file that is not listed may still be there.
        seen &= files.keys()
    new = [file for key, file in files.items() if key not in seen]
    for file in sorted(_finished(folder, new, quiet), key=lambda file: (file.modified_ns, file.name)):
        payload = {
            "path": _as_text(str(folder / file.name)),
            "size": file.size,
            "modified": to_iso(file.modified_ns // 1000),
        }
        name = _as_text(file.name)
        t.emit("file.arrived", payload, ref=name, id=f"{name}:{file.size}:{file.modified_ns}")
        seen.add(file.mark)
    t.cursor = {"seen": packed(seen)}


def list_files(
    folder: Path, pattern: str, recursive: bool, faults: list[SourceError] | None = None
) -> list[ListedFile]:
    """What cannot be read inside the folder is left out, and `faults` gets the reason."""
    files: list[ListedFile] = []
    try:
        for file in _walk(folder, "", pattern, recursive, [] if faults is None else faults):
            files.append(file)
            require_few(len(files), f"{folder} has too many files", "Move old ones out of it.")
    except OSError as error:
        raise SourceError(f"The folder {error.filename} cannot be read: {error.strerror}.") from None
    return files


def _walk(
    folder: Path, prefix: str, pattern: str, recursive: bool, faults: list[SourceError]
) -> Iterator[ListedFile]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith(_DRAFT_STARTS) or entry.name.lower().endswith(_DRAFT_ENDS):
                continue
            name = prefix + entry.name
            try:
                if entry.is_dir(follow_symlinks=False):
                    if recursive and entry.name != _SYSTEM_FOLDER:
                        yield from _walk(Path(entry.path), f"{name}/", pattern, recursive, faults)
                elif (pattern == "*" or PurePosixPath(name).match(pattern)) and entry.is_file():
                    yield ListedFile(name, entry.stat().st_size, entry.stat().st_mtime_ns)
            except FileNotFoundError:
                continue
            except OSError as error:
                faults.append(SourceError(f"{_as_text(entry.path)} cannot be read: {error.strerror}."))


def _finished(folder: Path, files: list[ListedFile], quiet: float) -> list[ListedFile]:
    """A stalled writer still has the file open.

    A writer on another machine is seen only by the file changing.
    """
    if not files:
        return []
    before = [_state(folder / file.name) for file in files]
    time.sleep(quiet)
    being_written = _open_for_writing()
    return [
        file
        for file, state in zip(files, before, strict=True)
        if state[:2] == (file.size, file.modified_ns)
        and state == _state(folder / file.name)
        and os.path.realpath(folder / file.name) not in being_written
    ]


def _state(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _open_for_writing() -> set[str]:
    """The files that this user can see to be open for writing. Only Linux tells how a file was opened."""
    import psutil

    return {
        file.path
        for process in psutil.process_iter(["open_files"])
        for file in process.info["open_files"] or ()
        if getattr(file, "mode", "w") != "r"
    }


def _as_text(name: str) -> str:
    """A name that is not UTF-8 must not hold up the files after it."""
    return os.fsencode(name).decode(errors="backslashreplace")
