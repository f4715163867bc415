"""Ends a forked kernel as Python would, but leaves alone the modules that it shares with its parent.

Taking those apart would only copy their pages, and take longer than a short notebook does.
"""

from __future__ import annotations

import atexit
import ctypes
import gc
import io
import os
import sys
from contextlib import suppress

from .private_apis import STREAM

_CLOSING_ORDER: dict[type, int] = {
    io.TextIOWrapper: 0,
    io.BufferedWriter: 2,
    io.BufferedRandom: 2,
    io.FileIO: 3,
    io.BytesIO: 3,
}


class QuickExit:
    def __init__(self) -> None:
        c = ctypes.PyDLL(None)
        self._exit, self._flush = c.exit, c.fflush
        self._tested_libraries: int | None = None
        self._shared: set[str] = set()
        atexit.register(self._run)  # Before any other, so that it runs last.

    def note_modules(self, are_tested: bool) -> None:
        self._shared = set(sys.modules)
        self._tested_libraries = _compiled_libraries() if are_tested else None

    def _run(self) -> None:
        """The notebook's threads and exit handlers have run by now, and IPython has dropped its variables."""
        if not self._shared:
            return
        gc.collect()
        for name in sys.modules.keys() - self._shared:
            sys.modules.pop(name, None)
        gc.collect()
        files = [each for each in gc.get_objects() if issubclass(type(each), STREAM)]
        # One that wraps another, as a GzipFile does, writes to it as it closes.
        for file in sorted(files, key=lambda f: _CLOSING_ORDER.get(type(f), 1)):
            with suppress(Exception):
                file.close()
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        # The tested libraries' exit handlers only free memory. Any other's may have files to close.
        if _compiled_libraries() != self._tested_libraries:
            self._exit(0)
        self._flush(None)
        os._exit(0)


def _compiled_libraries() -> int:
    with open("/proc/self/maps", "rb") as maps:
        return maps.read().count(b" r-xp ")
