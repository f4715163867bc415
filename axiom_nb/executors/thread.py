"""Threads for one definition's jobs, so that a slow action never holds up another."""

import threading
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

_T = TypeVar("_T")
_IDLE_S = 5
USUAL_WIDTH = 32

# The threads of all the process's lanes, and the idle ones among them. Each is known by its lock.
_all_threads: set[threading.Lock] = set()
_all_idle: set[threading.Lock] = set()
_MOST_IDLE = 64
# With this many in all, no lane gets: a further thread, a first one, or one that it asked for by its width.
_FOR_MORE, _FOR_FIRST, _FOR_WIDE = 512, 1024, 4096


class Lane(Generic[_T]):
    """Threads are roused one at a time, each by the last, and end when they have been idle for a while.

    A roused thread gets to run when another blocks. So jobs that wait soon have a thread each, and jobs that
    do not are run in a row by one, with no contest for the interpreter.
    """

    def __init__(self, name: str, work: Callable[[_T], bool | None]) -> None:
        """`work` returns True if its thread has been abandoned, and so is to end."""
        self._name, self._work = name, work
        self._queue: deque[_T] = deque()
        self._lock = threading.Lock()
        # Each idle thread waits on a lock of its own.
        self._idle: list[threading.Lock] = []
        self._width, self._threads = 1, 0
        self._rousing = False

    @property
    def is_unused(self) -> bool:
        return not (self._threads or self._queue)

    def put(self, item: _T) -> None:
        self._queue.append(item)
        self.rouse()

    def abandon_thread(self) -> None:
        """Gives the place of a thread that does not return to a new one."""
        with self._lock:
            self._threads -= 1
        self.rouse()

    def widen(self, width: int) -> None:
        if width != self._width:
            self._width = width
            self.rouse()

    def rouse(self) -> None:
        """If no thread can be started, the jobs wait for one of the lane's own or for the next call."""
        # Busy threads that met at the lock would take turns at it, and at the interpreter, for every job.
        if self._rousing or not self._queue or not (self._idle or self._threads < self._width):
            return
        with self._lock:
            if self._idle:
                self._rousing = True
                self._idle.pop().release()
            elif self._threads < self._width and len(_all_threads) < self._most_in_all():
                self._start_thread()

    def _most_in_all(self) -> int:
        return _FOR_WIDE if self._width > USUAL_WIDTH else _FOR_MORE if self._threads else _FOR_FIRST

    def _start_thread(self) -> None:
        self._rousing, self._threads = True, self._threads + 1
        _all_threads.add(bell := threading.Lock())
        try:
            threading.Thread(target=self._run, args=[bell], name=f"axiom-{self._name}", daemon=True).start()
        except RuntimeError:
            _all_threads.remove(bell)
            self._rousing, self._threads = False, self._threads - 1

    def _run(self, bell: threading.Lock) -> None:
        bell.acquire()
        self._rousing = False
        while self._work_through() and self._wait(bell):
            pass
        _all_threads.remove(bell)

    def _work_through(self) -> bool:
        """False if the thread is to end."""
        while True:
            try:
                item = self._queue.popleft()
            except IndexError:
                return True
            self.rouse()
            if self._work(item):
                return False

    def _wait(self, bell: threading.Lock) -> bool:
        """False if the thread is to end."""
        # `rouse` looks without the lock. So a thread says that it is idle before it looks at the queue,
        # and one that ends gives up its place before it stops being idle.
        with self._lock:
            self._idle.append(bell)
            if self._queue:
                self._idle.pop()
                return True
        _all_idle.add(bell)
        is_roused = bell.acquire(timeout=_IDLE_S if len(_all_idle) <= _MOST_IDLE else 0)
        _all_idle.remove(bell)
        if not is_roused:
            with self._lock:
                if bell in self._idle:
                    self._threads -= 1
                    self._idle.remove(bell)
                    return False
            bell.acquire()
        self._rousing = False
        return True
