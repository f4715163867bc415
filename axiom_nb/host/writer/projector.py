"""Folds the journal in the background, so that queries and the next opening find little left to do."""

import threading
from contextlib import suppress

from axiom_nb.model.errors import HomeError
from axiom_nb.model.limits import MIB
from axiom_nb.store import Store

_QUIET_S = 0.25
_BACKLOG_BYTES = 16 * MIB


class Projector:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._written = threading.Event()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="axiom-projector", daemon=True)
        self._thread.start()

    def written(self) -> None:
        if not self._written.is_set():
            self._written.set()

    def close(self) -> None:
        self._closing.set()
        self._written.set()
        self._thread.join()

    def _run(self) -> None:
        store = self._store
        while self._written.wait():
            last = store.last
            if self._closing.wait(_QUIET_S):
                return
            if store.last == last or store.unfolded_bytes > _BACKLOG_BYTES:
                self._written.clear()
                with suppress(HomeError):  # The next query or commit meets the same error, and reports it.
                    store.fold()
                store.comment_views()
                if self._closing.is_set():
                    return
