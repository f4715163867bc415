"""Saves the executed copy, and shows the log and the current cell while the notebook runs."""

import json
import time
from pathlib import Path
from typing import Any

from jupyter_core.utils import ensure_event_loop

from axiom_nb.actions import live
from axiom_nb.actions.notebook.protocol import Request, write_whole
from axiom_nb.model.home import Home
from axiom_nb.model.logs import Log
from axiom_nb.secrets.storage import mask_of

_EVERY_S = 0.5


class ExecutedCopy:
    """It runs on the event loop that waits for the kernel, so the notebook cannot change during a save."""

    def __init__(self, request: Request, home: Home, log: Log) -> None:
        self._path, self._attempt, self._home, self._log = (
            Path(request["copy"]),
            request["job"]["id"],
            home,
            log,
        )
        self.notebook: Any = None
        self.cell: int | None = None
        self._is_saved = self._is_published = False
        self._publish_at = self._save_at = time.monotonic() + _EVERY_S
        self._timer = ensure_event_loop().call_later(_EVERY_S, self._tick)

    def changed(self) -> None:
        """Constant output keeps the loop's timers from running, so this checks the time too."""
        self._is_saved = self._is_published = False
        if time.monotonic() > self._publish_at + _EVERY_S:
            self._tick()

    def save(self) -> None:
        if self.notebook is not None:
            write_whole(self._path, json.dumps(mask_of(self._home).notebook(self.notebook)).encode())

    def close(self) -> None:
        self._timer.cancel()

    def _tick(self) -> None:
        self._timer.cancel()
        self._timer = ensure_event_loop().call_later(_EVERY_S, self._tick)
        began = time.monotonic()
        self._publish_at = began + _EVERY_S
        if not self._is_saved and began >= self._save_at:
            self.save()
            # Saving a very large notebook takes a fifth of the time at most.
            self._is_saved, self._save_at = True, began + 5 * (time.monotonic() - began)
        if not self._is_published:
            self._is_published, copy = True, str(self._path.relative_to(self._home.folder))
            parts = {"notebook": copy, "cell": self.cell, "log": self._log.text()}
            live.publish(self._home, self._attempt, **{name: part for name, part in parts.items() if part})
