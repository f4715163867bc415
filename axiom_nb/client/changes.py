"""Tells widgets that the home has changed, at a pace that they can keep up with."""

import logging
import threading
import time
from collections.abc import Callable

from axiom_nb.model.errors import HomeError
from axiom_nb.server import Session

_LEAST_PAUSE_S = 0.1
# The pause after a round of callbacks is this many times as long as they took.
_REST = 4


class Changes:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._callbacks: dict[object, Callable[[], object]] = {}
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._running = False

    def watch(self, callback: Callable[[], object]) -> Callable[[], None]:
        def unwatch() -> None:
            self._callbacks.pop(unwatch, None)

        with self._lock:
            self._callbacks[unwatch] = callback
            if not self._running:
                self._running = True
                threading.Thread(target=self._run, name="axiom-changes", daemon=True).start()
        return unwatch

    def close(self) -> None:
        self._closing.set()
        self._callbacks.clear()

    def _run(self) -> None:
        seen = -1
        while self._is_wanted():
            try:
                seen = self._session.ask("change", after=seen)
            except HomeError:  # The callbacks meet it too, and can show it.
                seen = -1
            started = time.monotonic()
            self._call_back()
            self._closing.wait(max(_LEAST_PAUSE_S, _REST * (time.monotonic() - started)))

    def _is_wanted(self) -> bool:
        with self._lock:
            self._running = bool(self._callbacks)
            return self._running

    def _call_back(self) -> None:
        for callback in list(self._callbacks.values()):
            try:
                callback()
            except Exception:
                logging.getLogger("axiom_nb").exception("A view could not be brought up to date.")
