"""Keeps a view current for one front end, whatever carries the messages."""

import logging
import threading
import time
from collections.abc import Callable

from msgspec import to_builtins

from axiom_nb.model.errors import AxiomError, HomeError, InvalidAnswer
from axiom_nb.model.remedies import worded
from axiom_nb.model.values import JsonObject
from axiom_nb.services.origins import collected_warnings
from axiom_nb.widgets.view import View

_POLL_S = 0.5
_ENDING_PATIENCE_S = 2


class Feed:
    """The other end is `connect` in extensions/widgets/src/shared/transport.ts.

    `push` gets a snapshot, `{view, state, problem}`, whenever that differs from the last, on any thread.
    All methods block on queries, so a server calls them off its event loop.
    """

    def __init__(self, view: View, push: Callable[[JsonObject], object]) -> None:
        self._view: View | None = view
        self._push = push
        self._lock, self._watching = threading.RLock(), threading.Lock()
        self._unwatch: Callable[[], None] | None = None
        self._poller: threading.Thread | None = None
        self._unfollowed = threading.Event()
        # The read model that the snapshot was made from.
        self.state = view.state()
        self.snapshot: JsonObject = {"view": view.kind, "state": to_builtins(self.state), "problem": ""}

    @property
    def following(self) -> bool:
        return self._unwatch is not None

    def receive(self, message: JsonObject) -> JsonObject | None:
        """Gives the reply to `{id, command, args}`. `{presence}` has none; "visible" starts the pushes."""
        if "presence" in message:
            self.follow(visible := message["presence"] == "visible")
            if visible:
                self.refresh()
            return None
        with self._lock:
            with collected_warnings() as warnings:
                reply = self._perform(message["command"], message["args"])
            self.refresh()
        shown = [worded(warning, "screen") for warning in warnings]
        return {"id": message["id"], "refusal": None, "result": None, "warnings": shown} | reply

    def follow(self, wanted: bool) -> None:
        """Whether to refresh after each change to the home, and at intervals while the view is moving."""
        with self._watching:
            if wanted and (view := self._view):
                self._unwatch = self._unwatch or view.services.connection.watch(self.refresh)
                self._unfollowed.clear()
            elif self._unwatch:
                self._unwatch()
                self._unwatch = None
                self._unfollowed.set()
        self._poll_if_moving()

    def refresh(self, always: bool = False) -> None:
        with self._lock:
            if (view := self._view) is None:
                return
            try:
                self.state = view.state()
                snapshot = self.snapshot | {"state": to_builtins(self.state), "problem": ""}
            except AxiomError as error:
                snapshot = self.snapshot | {"problem": worded(f"This view is out of date. {error}", "screen")}
            if self._view and (always or snapshot != self.snapshot):
                self.snapshot = snapshot
                self._push(snapshot)
        self._poll_if_moving()

    def close(self) -> None:
        self._view = None
        self.follow(False)
        # A thread that is still in DuckDB when Python exits aborts the process.
        if (poller := self._poller) and poller is not threading.current_thread():
            poller.join(_ENDING_PATIENCE_S)

    def _needs_polling(self) -> bool:
        return self.following and (view := self._view) is not None and view.is_moving

    def _poll_if_moving(self) -> None:
        """A timer in the page would not do, because a busy kernel hears nothing from the page."""
        with self._watching:
            if self._needs_polling() and not self._poller:
                self._poller = threading.Thread(target=self._poll, name="axiom-view", daemon=True)
                self._poller.start()

    def _poll(self) -> None:
        took = 0.0
        try:
            while not self._unfollowed.wait(max(_POLL_S, took)) and self._needs_polling():
                started = time.monotonic()
                self.refresh()
                took = time.monotonic() - started
        finally:
            self._poller = None
        self._poll_if_moving()

    def _perform(self, command: str, arguments: JsonObject) -> JsonObject:
        try:
            if self._view is None:
                raise HomeError("This view is closed. Open it again.")
            return {"result": to_builtins(self._view.perform(command, arguments))}
        except AxiomError as error:
            faults = error.fields if isinstance(error, InvalidAnswer) else {}
            return {"refusal": {"message": worded(str(error), "screen"), "fields": faults}}
        except Exception as error:
            logging.getLogger("axiom_nb").exception("A view's command failed.")
            return {
                "refusal": {"message": f"That went wrong ({type(error).__name__}). The log has the cause."}
            }
