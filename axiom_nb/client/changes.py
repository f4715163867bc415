"""Tells views that the home has changed, at a pace that they can keep up with."""

import logging
import threading
import time
from collections.abc import Callable

from axiom_nb.host import Session
from axiom_nb.host.session import Reply
from axiom_nb.model.errors import HomeError

_LEAST_PAUSE_S = 0.05
# While changes never let up, the pause after a round of callbacks grows to this many times what they took.
_MOST_REST = 4
_REST_STEP = 0.25
_ENDING_PATIENCE_S = 2


class Changes:
    """Its thread, and its request to the host, last only as long as someone watches."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._callbacks: dict[object, Callable[[], object]] = {}
        self._lock = threading.RLock()
        self._unwanted = threading.Event()
        self._request: Reply | None = None
        self._threads: list[threading.Thread] = []

    def watch(self, callback: Callable[[], object]) -> Callable[[], None]:
        def unwatch() -> None:
            with self._lock:
                if self._callbacks.pop(key, None) and not self._callbacks:
                    self.close()

        with self._lock:
            if not self._callbacks:
                self._unwanted = threading.Event()
                thread = threading.Thread(
                    target=self._run, args=[self._unwanted], name="axiom-changes", daemon=True
                )
                thread.start()
                self._threads = [thread, *(other for other in self._threads if other.is_alive())]
            self._callbacks[key := object()] = callback
        return unwatch

    def close(self) -> None:
        with self._lock:
            self._callbacks.clear()
            self._unwanted.set()
            if self._request:
                self._request.give_up()

    def wait_for_end(self) -> None:
        """A thread that is still in DuckDB when Python exits aborts the process."""
        for thread in set(self._threads) - {threading.current_thread()}:
            thread.join(_ENDING_PATIENCE_S)

    def _run(self, unwanted: threading.Event) -> None:
        seen, rest = -1, 0.0
        while not unwanted.is_set():
            asked = time.monotonic()
            seen = self._next_change(seen, unwanted)
            started = time.monotonic()
            rest = min(rest + _REST_STEP, _MOST_REST) if started - asked < _LEAST_PAUSE_S else 0
            if not unwanted.is_set():
                self._call_back()
            unwanted.wait(max(_LEAST_PAUSE_S, rest * (time.monotonic() - started)))

    def _next_change(self, after: int, unwanted: threading.Event) -> int:
        try:
            with self._session.begin("change", {"after": after}) as reply:
                with self._lock:
                    if unwanted.is_set():
                        return after
                    self._request = reply
                reply.arrives(None)
                return reply.value or 0
        except HomeError:  # The callbacks meet it too, and can show it.
            return -1

    def _call_back(self) -> None:
        for callback in list(self._callbacks.values()):
            try:
                callback()
            except Exception:
                logging.getLogger("axiom_nb").exception("A view could not be brought up to date.")
