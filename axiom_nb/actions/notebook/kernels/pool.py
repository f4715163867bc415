"""Keeps helper processes between jobs, bounded in number and in idle time."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from axiom_nb.platform import posix


class Pooled(Protocol):
    def is_usable(self) -> bool: ...

    def close(self) -> None: ...


P = TypeVar("P", bound=Pooled)


@dataclass(eq=False)
class _Entry(Generic[P]):
    key: object
    process: P
    users: int = 0
    idle_since: float = 0
    # It is closed as soon as its last user has finished.
    is_retired: bool = False


class Pool(Generic[P]):
    _entries: list[_Entry[P]]
    _lock: threading.Lock
    _timer: threading.Timer | None

    def __init__(self, most_idle: int, idle_s: float, *, shared: bool) -> None:
        """With `shared`, one process serves any number of jobs at once."""
        self._most_idle, self._idle_s, self._shared = most_idle, idle_s, shared
        self._reset()
        posix.after_fork(self._reset)

    @contextmanager
    def lease(self, key: object, start: Callable[[], P]) -> Iterator[P]:
        with self._lock:
            entry = self._find(key) or _Entry(key, start())
            entry.users += 1
            # The last one used comes first, so that the others can expire.
            self._entries = [entry, *(other for other in self._entries if other is not entry)]
        try:
            yield entry.process
        finally:
            with self._lock:
                entry.users, entry.idle_since = entry.users - 1, time.monotonic()
            self._trim()

    def close_idle(self) -> None:
        with self._lock:
            for entry in self._entries:
                entry.is_retired |= not entry.users
        self._trim()

    def _find(self, key: object) -> _Entry[P] | None:
        for entry in self._entries:
            if entry.key == key and not entry.is_retired and (self._shared or not entry.users):
                if entry.process.is_usable():
                    return entry
                entry.is_retired = True
        return None

    def _trim(self, is_timer: bool = False) -> None:
        with self._lock:
            now, idle = time.monotonic(), [entry for entry in self._entries if not entry.users]
            kept = [e for e in idle if not e.is_retired and now < e.idle_since + self._idle_s]
            kept = kept[: self._most_idle]
            going = [entry for entry in idle if entry not in kept]
            self._entries = [entry for entry in self._entries if entry not in going]
            if self._timer and (is_timer or not kept):
                self._timer.cancel()
                self._timer = None
            if kept and not self._timer:
                wait_s = min(entry.idle_since for entry in kept) + self._idle_s - now
                self._timer = threading.Timer(wait_s, self._trim, [True])
                self._timer.daemon = True
                self._timer.start()
        for entry in going:
            entry.process.close()

    def _reset(self) -> None:
        self._entries, self._lock, self._timer = [], threading.Lock(), None
