"""Answers the engine's requests for cache keys."""

import threading
from functools import cached_property
from typing import TYPE_CHECKING

from axiom_nb.actions.library import Library
from axiom_nb.actions.notebook.files import differs_from_file
from axiom_nb.executors.thread import DEFAULT_SIZE, ThreadPool
from axiom_nb.model.errors import AxiomError
from axiom_nb.model.home import Home
from axiom_nb.protocol.from_workers import FoundKey, ReportCacheKeys
from axiom_nb.protocol.link import Link
from axiom_nb.protocol.to_workers import ComputeCacheKey

if TYPE_CHECKING:
    from axiom_nb.actions.caching.keys import CacheKeys


class KeyRequests:
    """One report is on its way at a time. The keys that are found meanwhile go together in the next."""

    def __init__(self, home: Home, link: Link, library: Library) -> None:
        self._home, self._link, self._library = home, link, library
        # A large file takes long to read, and must not hold up the keys of other steps.
        self.pool: ThreadPool[ComputeCacheKey] = ThreadPool("cache", self._compute)
        self.pool.resize(DEFAULT_SIZE)
        self._lock = threading.RLock()
        self._found: list[FoundKey] = []
        self._is_sending = False

    def rejoin(self) -> None:
        """A report may have been lost with its host. The new host asks again for what it needs."""
        self._send()

    @cached_property
    def _keys(self) -> "CacheKeys":
        from axiom_nb.actions.caching.keys import CacheKeys

        return CacheKeys(self._home, self._library)

    def _compute(self, request: ComputeCacheKey) -> None:
        action, revision = request.action, request.revision
        try:
            key, warnings = self._keys.of_call(
                action, revision, request.arguments, request.inputs, request.subject, request.subject_id
            )
            if (notebook := self._library.action(action, revision).notebook) and differs_from_file(notebook):
                from axiom_nb.actions.notebook.runner import stale_warning

                warnings.append(stale_warning(notebook, "action", action))
        except Exception:  # The step runs instead, and so meets the same error where it can be reported.
            key, warnings = None, []
        with self._lock:
            self._found.append(FoundKey(request.step, request.id, key, warnings))
            if not self._is_sending:
                self._send()

    def _send(self, refusal: AxiomError | None = None) -> None:
        with self._lock:
            found, self._found = self._found, []
            self._is_sending = bool(found)
            if found:
                self._link.post(ReportCacheKeys(found), self._send)
