"""Threads for one definition's jobs, so that a slow action never holds up another."""

import threading
from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from typing import Generic, TypeVar

_T = TypeVar("_T")
_IDLE_S = 5
DEFAULT_SIZE = 32

# The threads of all the process's pools, and the idle ones among them. Each is known by its wake-up lock.
_all_threads: set[threading.Lock] = set()
_all_idle: set[threading.Lock] = set()
_MOST_IDLE = 64
# Limits on the threads of all pools together. Past the first, no pool gets a further thread. Past the second,
# no pool gets its first thread. Past the third, neither does a pool with a high `concurrency`.
_FOR_MORE, _FOR_FIRST, _FOR_LARGE = 512, 1024, 4096


class ThreadPool(Generic[_T]):
    """Each thread wakes the next, one at a time. A thread ends when it has been idle for a while.

    A woken thread gets to run when another blocks. So jobs that wait soon have a thread each, and jobs that
    do not are run in a row by one, with no contention for the GIL.
    """

    def __init__(self, name: str, work: Callable[[_T], bool | None]) -> None:
        """`work` returns True if its thread has been abandoned, and should therefore end."""
        self._name, self._work = name, work
        # A heap. Only its numbers are ever compared, so it is safe to use without the lock.
        self._queue: list[tuple[int, int, _T]] = []
        self._order = count()
        self._lock = threading.Lock()
        # Each idle thread waits on a lock of its own.
        self._idle: list[threading.Lock] = []
        self._size, self._threads = 1, 0
        self._waking = False

    @property
    def is_unused(self) -> bool:
        return not (self._threads or self._queue)

    def put(self, item: _T, priority: int = 0) -> None:
        heappush(self._queue, (-priority, next(self._order), item))
        self.wake()

    def abandon_thread(self) -> None:
        """Lets a new thread take the place of a thread that does not return."""
        with self._lock:
            self._threads -= 1
        self.wake()

    def resize(self, size: int) -> None:
        if size != self._size:
            self._size = size
            self.wake()

    def wake(self) -> None:
        """Wakes or starts a thread.

        If none can be started, the jobs wait for a busy thread or for the next call.
        """
        # This is checked without the lock. Otherwise busy threads would contend for it, and for the GIL, on
        # every job.
        if self._waking or not self._queue or not (self._idle or self._threads < self._size):
            return
        with self._lock:
            if self._idle:
                self._waking = True
                self._idle.pop().release()
            elif self._threads < self._size and len(_all_threads) < self._most_in_all():
                self._start_thread()

    def _most_in_all(self) -> int:
        return _FOR_LARGE if self._size > DEFAULT_SIZE else _FOR_MORE if self._threads else _FOR_FIRST

    def _start_thread(self) -> None:
        self._waking, self._threads = True, self._threads + 1
        _all_threads.add(wake_up := threading.Lock())
        try:
            threading.Thread(
                target=self._run, args=[wake_up], name=f"axiom-{self._name}", daemon=True
            ).start()
        except RuntimeError:
            _all_threads.remove(wake_up)
            self._waking, self._threads = False, self._threads - 1

    def _run(self, wake_up: threading.Lock) -> None:
        wake_up.acquire()
        self._waking = False
        while self._work_through() and self._wait(wake_up):
            pass
        _all_threads.remove(wake_up)

    def _work_through(self) -> bool:
        """Runs jobs until the queue is empty. Returns False if the thread should end."""
        while True:
            try:
                item = heappop(self._queue)[2]
            except IndexError:
                return True
            self.wake()
            if self._work(item):
                return False

    def _wait(self, wake_up: threading.Lock) -> bool:
        """Waits for more work. Returns False if the thread should end."""
        # `wake` checks without the lock. So a thread says that it is idle before it looks at the queue,
        # and one that ends gives up its place before it stops being idle.
        with self._lock:
            self._idle.append(wake_up)
            if self._queue:
                self._idle.pop()
                return True
        _all_idle.add(wake_up)
        is_woken = wake_up.acquire(timeout=_IDLE_S if len(_all_idle) <= _MOST_IDLE else 0)
        _all_idle.remove(wake_up)
        if not is_woken:
            with self._lock:
                if wake_up in self._idle:
                    self._threads -= 1
                    self._idle.remove(wake_up)
                    return False
            wake_up.acquire()
        self._waking = False
        return True
