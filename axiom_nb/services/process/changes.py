"""Tells views that the home has changed, at a pace that they can keep up with."""

import logging
import threading
import time
from collections.abc import Callable

from axiom_nb.host import Session
from axiom_nb.host.session import Reply
from axiom_nb.model.errors import HomeError
from axiom_nb.protocol.host_requests import WaitForChange

_MIN_PAUSE_S = 0.05
# Under constant change, the pause after a round of callbacks grows to this many times their duration.
_MAX_BACKOFF = 4
_BACKOFF_STEP = 0.25
_JOIN_TIMEOUT_S = 2


class Changes:
    """The thread and its request to the host exist only while someone is watching."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._callbacks: dict[object, Callable[[], object]] = {}
        self._lock = threading.RLock()
        self._stopped = threading.Event()
        self._request: Reply[int] | None = None
        self._threads: list[threading.Thread] = []

    def watch(self, callback: Callable[[], object]) -> Callable[[], None]:
        def unwatch() -> None:
            with self._lock:
                if self._callbacks.pop(key, None) and not self._callbacks:
                    self.close()

        with self._lock:
            if not self._callbacks:
                self._stopped = threading.Event()
                thread = threading.Thread(
                    target=self._run, args=[self._stopped], name="axiom-changes", daemon=True
                )
                thread.start()
                self._threads = [thread, *(other for other in self._threads if other.is_alive())]
            self._callbacks[key := object()] = callback
        return unwatch

    def close(self) -> None:
        with self._lock:
            self._callbacks.clear()
            self._stopped.set()
            if self._request:
                self._request.give_up()

    def wait_for_end(self) -> None:
        """A thread that is still in DuckDB when Python exits aborts the process."""
        for thread in set(self._threads) - {threading.current_thread()}:
            thread.join(_JOIN_TIMEOUT_S)

    def _run(self, stopped: threading.Event) -> None:
        seen, backoff = -1, 0.0
        while not stopped.is_set():
            asked = time.monotonic()
            seen = self._next_change(seen, stopped)
            started = time.monotonic()
            backoff = min(backoff + _BACKOFF_STEP, _MAX_BACKOFF) if started - asked < _MIN_PAUSE_S else 0
            if not stopped.is_set():
                self._call_back()
            stopped.wait(max(_MIN_PAUSE_S, backoff * (time.monotonic() - started)))

    def _next_change(self, after: int, stopped: threading.Event) -> int:
        try:
            with self._session.begin(WaitForChange(after)) as reply:
                with self._lock:
                    if stopped.is_set():
                        return after
                    self._request = reply
                reply.arrives(None)
                return reply.value or 0
        except HomeError:  # The callbacks will get the same error, and can show it.
            return -1

    def _call_back(self) -> None:
        for callback in list(self._callbacks.values()):
            try:
                callback()
            except Exception:
                logging.getLogger("axiom_nb").exception("A view could not be brought up to date.")
