"""Telling work that its result is no longer wanted."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class StopFlag:
    """Every job and request has one and few wait on it, so it is lighter than an `Event`."""

    __slots__ = ("_callbacks", "_stopped")

    def __init__(self) -> None:
        self._stopped = False
        self._callbacks: list[Callable[[], object]] = []

    def set(self) -> None:
        self._stopped = True
        for callback in self._callbacks.copy():
            callback()

    def is_set(self) -> bool:
        return self._stopped

    def wait(self, timeout: float | None = None) -> bool:
        stopped = threading.Event()
        with self.calling(stopped.set):
            return stopped.wait(timeout)

    @contextmanager
    def calling(self, callback: Callable[[], object]) -> Iterator[None]:
        """Calls `callback`, at least once and on any thread, if the flag is set before the block ends."""
        self._callbacks.append(callback)
        try:
            if self._stopped:
                callback()
            yield
        finally:
            self._callbacks.remove(callback)
