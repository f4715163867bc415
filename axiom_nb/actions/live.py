"""What an attempt shows while it runs. It is a small file in the home, and is never in the journal."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TypedDict, cast

import orjson

from axiom_nb.model.home import Home
from axiom_nb.model.logs import Log
from axiom_nb.model.values import Json
from axiom_nb.platform import folders
from axiom_nb.secrets.storage import mask_of

_EVERY_S = 0.4
# The thread that writes the files ends after this many rounds with nothing to do.
_IDLE_ROUNDS = 10


class Snapshot(TypedDict, total=False):
    log: str
    # How much is done, and of how much.
    progress: list[float]
    # Of a notebook: the cell that is running, from 1, and the executed copy, relative to the home.
    cell: int
    notebook: str


def folder_of(home: Home, attempt: int) -> Path:
    """For the attempt's own files."""
    return home.attempts / str(attempt) / "files"


def dangling_path(output: Json, home: Home, attempt: int) -> str | None:
    """A warning, if the output has the path of something in the attempt's folder."""
    if orjson.dumps(f"{folder_of(home, attempt)}/")[1:-1] not in orjson.dumps(output):
        return None
    return (
        "The output has a path in current_step().folder, which was removed when the attempt ended. "
        "Return axiom_nb.File(path) to keep the file."
    )


def publish(home: Home, attempt: int, **parts: object) -> None:
    """Replaces those parts of the snapshot. Each is a file, so that several processes can write one each."""
    with suppress(OSError):  # The work matters more than the view of it.
        (folder := home.attempts / str(attempt)).mkdir(parents=True, exist_ok=True)
        for name, part in parts.items():
            shown = mask_of(home).unfinished(part) if name == "log" and isinstance(part, str) else part
            (draft := folder / f"{name}.{threading.get_ident()}.draft").write_bytes(orjson.dumps(shown))
            os.replace(draft, folder / f"{name}.json")


def read(home: Home, attempt: int) -> Snapshot:
    found = {}
    for name in Snapshot.__annotations__:
        with suppress(OSError, ValueError):
            found[name] = orjson.loads((home.attempts / str(attempt) / f"{name}.json").read_bytes())
    return cast(Snapshot, found)


def remove(home: Home, attempt: int) -> None:
    folders.remove(home.attempts / str(attempt))


class Tracker:
    """Publishes an attempt's log and progress until it ends. A quick attempt touches no file."""

    __slots__ = ("_attempt", "_home", "_log", "_shown", "has_files", "progress")

    def __init__(self, home: Home, attempt: int, log: Log) -> None:
        self._home, self._attempt, self._log = home, attempt, log
        self.progress: list[float] | None = None
        self.has_files = False
        self._shown: tuple[int, list[float] | None] = 0, None

    def __enter__(self) -> "Tracker":
        _trackers.add(self)
        if not _writing.locked() and _writing.acquire(blocking=False):
            try:
                threading.Thread(target=_keep_publishing, name="axiom-live", daemon=True).start()
            except RuntimeError:  # There is no room for another thread.
                _writing.release()
        return self

    def __exit__(self, *_: object) -> None:
        _trackers.discard(self)
        if self.has_files:
            remove(self._home, self._attempt)

    def publish(self) -> None:
        if self._shown != (state := (self._log.written, self.progress)):
            self._shown, self.has_files = state, True
            parts = {"log": self._log.text(), "progress": self.progress}
            publish(self._home, self._attempt, **{name: part for name, part in parts.items() if part})
            if self not in _trackers:  # It has ended meanwhile.
                remove(self._home, self._attempt)


_trackers: set[Tracker] = set()
_writing = threading.Lock()


def _keep_publishing() -> None:
    idle = 0
    while True:
        time.sleep(_EVERY_S)
        for tracker in (trackers := _trackers.copy()):
            with suppress(Exception):
                tracker.publish()
        if (idle := 0 if trackers else idle + 1) >= _IDLE_ROUNDS:
            _writing.release()
            # An attempt that began just now saw the lock held, and started no thread.
            if not (_trackers and _writing.acquire(blocking=False)):
                return


def _after_fork() -> None:
    global _writing
    _writing = threading.Lock()
    _trackers.clear()


os.register_at_fork(after_in_child=_after_fork)
