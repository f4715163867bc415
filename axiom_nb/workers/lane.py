"""Threads for one definition's jobs, so that a slow action never holds up another."""

import threading
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

_T = TypeVar("_T")
_IDLE_S = 5


class Lane(Generic[_T]):
    """Threads are roused one at a time, each by the last, and end when they have been idle for a while.

    A roused thread gets to run when another blocks. So jobs that wait soon have a thread each, and jobs that
    do not are run in a row by one, with no contest for the interpreter.
    """

    def __init__(self, name: str, work: Callable[[_T], None]) -> None:
        self._name, self._work = name, work
        self._queue: deque[_T] = deque()
        self._lock = threading.Lock()
        # Each idle thread waits on a lock of its own.
        self._idle: list[threading.Lock] = []
        self._width, self._threads = 1, 0
        self._rousing = False

    def put(self, item: _T) -> None:
        self._queue.append(item)
        self._rouse()

    def widen(self, width: int) -> None:
        if width != self._width:
            self._width = width
            self._rouse()

    def _rouse(self) -> None:
        # Busy threads that met at the lock would take turns at it, and at the interpreter, for every job.
        if self._rousing or not self._queue or not (self._idle or self._threads < self._width):
            return
        with self._lock:
            if self._idle:
                self._rousing = True
                self._idle.pop().release()
            elif self._threads < self._width:
                self._rousing, self._threads = True, self._threads + 1
                threading.Thread(target=self._run, name=f"axiom-{self._name}", daemon=True).start()

    def _run(self) -> None:
        bell = threading.Lock()
        bell.acquire()
        self._rousing = False
        while self._work_on_next() or self._wait(bell):
            pass

    def _work_on_next(self) -> bool:
        try:
            item = self._queue.popleft()
        except IndexError:
            return False
        self._rouse()
        self._work(item)
        return True

    def _wait(self, bell: threading.Lock) -> bool:
        """False if the thread is to end."""
        # `_rouse` looks without the lock. So a thread says that it is idle before it looks at the queue,
        # and one that ends gives up its place before it stops being idle.
        with self._lock:
            self._idle.append(bell)
            if self._queue:
                self._idle.pop()
                return True
        if not bell.acquire(timeout=_IDLE_S):
            with self._lock:
                if bell in self._idle:
                    self._threads -= 1
                    self._idle.remove(bell)
                    return False
            bell.acquire()
        self._rousing = False
        return True
