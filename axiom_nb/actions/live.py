"""What an attempt shows while it runs. It is a small file in the home, and is never in the journal."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TypedDict, cast

import orjson
from msgspec import Struct

from axiom_nb.model.home import Home
from axiom_nb.model.logs import Log
from axiom_nb.model.values import Json
from axiom_nb.platform import folders, posix
from axiom_nb.secrets.storage import mask_of

_EVERY_S = 0.4
# The thread that writes the files ends after this many rounds with nothing to do.
_IDLE_ROUNDS = 10


class Snapshot(TypedDict, total=False):
    log: str
    # How much is done, and of how much.
    progress: list[float]
    # For a notebook: the running cell, counted from 1, and the executed copy's path within the home.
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
    with suppress(OSError):  # A failure to show progress must not fail the attempt.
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


class Tracker(Struct, eq=False):
    """Holds an attempt's log and progress, and publishes them until it ends.

    Most attempts have neither, so nothing is made or started before its first use.
    """

    home: Home
    attempt: int
    # How many streams had been diverted when the attempt began.
    streams: int = 0
    # If not, setting `has_ended` does all that `close` would.
    is_used: bool = False
    has_files: bool = False
    has_ended: bool = False
    _log: Log | None = None
    _progress: list[float] | None = None
    _shown: tuple[int, list[float] | None] = 0, None

    @property
    def log(self) -> Log:
        if self._log is None:
            with _making_log:  # The attempt's threads may all write their first line at once.
                self._log = self._log or Log(self.home.limits.log_bytes)
            self._start()
        return self._log

    def text(self) -> str:
        return self._log.text() if self._log else ""

    def show_progress(self, progress: list[float]) -> None:
        self._progress = progress
        self._start()

    def keep_folder(self) -> None:
        """The attempt's folder is then removed when it ends."""
        self.is_used = self.has_files = True

    def close(self) -> None:
        self.has_ended = True
        _trackers.discard(self)
        if self.has_files:
            remove(self.home, self.attempt)

    def publish(self) -> None:
        if self.has_ended:  # A thread that the attempt left behind has started it again.
            _trackers.discard(self)
        elif self._shown != (state := (self._log.written if self._log else 0, self._progress)):
            self._shown, self.has_files = state, True
            parts = {"log": self.text(), "progress": self._progress}
            publish(self.home, self.attempt, **{name: part for name, part in parts.items() if part})
            if self.has_ended:
                remove(self.home, self.attempt)

    def _start(self) -> None:
        self.is_used = True
        _trackers.add(self)
        if not _writing.locked() and _writing.acquire(blocking=False):
            try:
                threading.Thread(target=_keep_publishing, name="axiom-live", daemon=True).start()
            except RuntimeError:  # There is no room for another thread.
                _writing.release()


_trackers: set[Tracker] = set()
_writing, _making_log = threading.Lock(), threading.Lock()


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
    global _writing, _making_log
    _writing, _making_log = threading.Lock(), threading.Lock()
    _trackers.clear()


posix.after_fork(_after_fork)
