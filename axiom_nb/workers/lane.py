"""Threads for one definition's jobs, so that a slow action never holds up another."""

import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

_T = TypeVar("_T")
_IDLE_S = 5


class Lane(Generic[_T]):
    """Threads start as work queues up, and end when they have been idle for a while."""

    def __init__(self, name: str, work: Callable[[_T], None]) -> None:
        self._name, self._work = name, work
        self._queue: SimpleQueue[_T] = SimpleQueue()
        self._lock = threading.Lock()
        self._width = 1
        self._threads = self._unfinished = 0

    def put(self, item: _T) -> None:
        with self._lock:
            self._unfinished += 1
            self._queue.put(item)
            if self._threads < self._width:
                self._staff()

    def widen(self, width: int) -> None:
        if width != self._width:
            with self._lock:
                self._width = width
                self._staff()

    def _staff(self) -> None:
        while self._threads < min(self._unfinished, self._width):
            threading.Thread(target=self._run, name=f"axiom-{self._name}", daemon=True).start()
            self._threads += 1

    def _run(self) -> None:
        while True:
            try:
                item = self._queue.get(timeout=_IDLE_S)
            except Empty:
                with self._lock:
                    if self._unfinished < self._threads:
                        self._threads -= 1
                        return
            else:
                self._work(item)
                del item
                with self._lock:
                    self._unfinished -= 1
