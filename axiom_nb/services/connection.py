"""Sends messages to the home's host, reads its named queries, and tells listeners of changes and closing."""

import os
import shutil
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, TypeVar

from axiom_nb.actions.current import in_action
from axiom_nb.host import Session
from axiom_nb.model.values import Json
from axiom_nb.protocol.host_requests import CountAttached, ReadNamed, WaitForRoom
from axiom_nb.protocol.messages import Message
from axiom_nb.protocol.work import JOB_VARIABLE
from axiom_nb.services.process.changes import Changes
from axiom_nb.services.read_models import Page, Window

if TYPE_CHECKING:
    from axiom_nb.host.clock import Clock

_T = TypeVar("_T")

# The engine's backlog is checked after this many events or starts.
_CHECK_BACKLOG_EVERY = 100
# A large value counts as one more event for each this many bytes.
_BYTES_PER_EVENT = 100_000


class Connection:
    def __init__(self, session: Session, clock: "Clock | None") -> None:
        self.session, self.clock, self.home = session, clock, session.home
        self.changes = Changes(session)
        # Whether the engine started this process, for a notebook or a script.
        self.is_in_job = JOB_VARIABLE in os.environ
        # Stores this process's edited functions, so that the next request sees them.
        self.before_request: Callable[[], None] = lambda: None
        self._close_listeners: dict[object, Callable[[], object]] = {}
        self._closing = threading.Lock()
        self._owns_folder = self.home.in_memory
        self._sent_since_check = 0

    def send(self, message: Message[_T]) -> _T:
        """Waits for the reply. A command is on disk by then."""
        self.before_request()
        return self.session.call(message)

    def read(self, query: str, /, **params: Json) -> list[Json]:
        """The rows of a query that is named in `store/sql/`."""
        return self.session.call(ReadNamed(query, params))

    def read_page(
        self, convert: Callable[[Json], _T], query: str, window: Window, /, **params: Json
    ) -> Page[_T]:
        """For a named query that takes `$size` and `$cursor`, and numbers its rows in the column `n`."""
        # The extra row shows whether there is a next page.
        rows = self.read(query, **params, size=window.limit + 1, cursor=window.cursor)
        shown = rows[: window.limit]
        return Page([convert(row) for row in shown], shown[-1]["n"] if len(rows) > len(shown) else None)

    def wait_for_room(self, count: int) -> None:
        """Call this before sending that many events or starts. It waits while the engine is far behind."""
        self._sent_since_check += count
        # An action is part of the engine's backlog, so it would wait for itself.
        if self._sent_since_check >= _CHECK_BACKLOG_EVERY and not in_action():
            self._sent_since_check = 0
            self.session.call(WaitForRoom())

    def count_bytes(self, size: int) -> None:
        """Notes a value that is about to be sent, so that large values bring the next check forward."""
        self._sent_since_check += size // _BYTES_PER_EVENT

    @property
    def is_hosting(self) -> bool:
        return self.session.hosting

    @property
    def is_closed(self) -> bool:
        """True from the moment that closing begins."""
        return self._closing.locked()

    def is_stale(self) -> bool:
        """Whether the home has been deleted, moved or replaced since it was opened."""
        return self.session.is_stale()

    def count_attached(self) -> int:
        """How many other processes are attached to the host."""
        return self.send(CountAttached())

    def watch(self, callback: Callable[[], object]) -> Callable[[], None]:
        """Calls back on another thread soon after each change. Returns a function that stops the calls."""
        return self.changes.watch(callback)

    def on_close(self, callback: Callable[[], object]) -> Callable[[], object]:
        """Calls back once the home is closed. Returns a function that withdraws the callback."""
        self._close_listeners[key := object()] = callback
        return lambda: self._close_listeners.pop(key, None)

    def begin_closing(self) -> bool:
        """False if another call has begun already."""
        return self._closing.acquire(blocking=False)

    def finish_closing(self) -> None:
        # The callbacks run from last to first, and each runs even if another fails.
        with ExitStack() as steps:
            if self._owns_folder:
                steps.callback(shutil.rmtree, self.home.folder, ignore_errors=True)
            for listener in reversed(list(self._close_listeners.values())):
                steps.callback(listener)
            steps.callback(self.changes.wait_for_end)
            steps.callback(self.session.close)

    def after_fork(self) -> None:
        self.session.after_fork()
        self.changes, self._owns_folder = Changes(self.session), False
